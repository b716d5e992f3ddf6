"""Rewrites a quantised network's first layer so that it gives the same numbers in a third of the time.

The processor multiplies bytes four channels at a time, and a grey patch has one. So each 2×2 block of pixels
becomes four channels, and the 5×5 kernel with a stride of two becomes a 3×3 kernel over those blocks.
"""

import numpy as np
import onnx
from onnx import helper, numpy_helper


def with_blocked_stem(model: onnx.ModelProto) -> onnx.ModelProto:
    graph = model.graph
    kinds = [node.op_type for node in graph.node]
    if "SpaceToDepth" in kinds:
        return model
    stem = graph.node[kinds.index("Conv")]
    dequantise = next(node for node in graph.node if stem.input[1] in node.output)
    kernel = next(tensor for tensor in graph.initializer if tensor.name == dequantise.input[0])
    padded = np.pad(numpy_helper.to_array(kernel)[:, 0], ((0, 0), (0, 1), (0, 1)))
    blocked = padded.reshape(-1, 3, 2, 3, 2).transpose(0, 2, 4, 1, 3).reshape(-1, 4, 3, 3)
    kernel.CopyFrom(numpy_helper.from_array(blocked, kernel.name))
    del stem.attribute[:]
    stem.attribute.append(helper.make_attribute("pads", [1] * 4))

    place = kinds.index("QuantizeLinear")
    patch, graph.node[place].input[0] = graph.node[place].input[0], "blocks"
    graph.node.insert(place, helper.make_node("SpaceToDepth", [patch], ["blocks"], blocksize=2))
    del graph.value_info[:]
    return model
