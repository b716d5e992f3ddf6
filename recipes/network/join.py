"""Joins two quantised networks into one file.

Networks that were trained differently err on different faces, so the mean of their logits beats either.
"""

import numpy as np
import onnx
from onnx import TensorProto, compose, helper, numpy_helper
from onnx.utils import Extractor

_OUTPUTS = ("features", "logits", "actions", "covered")


def join(first: onnx.ModelProto, second: onnx.ModelProto) -> onnx.ModelProto:
    """Both networks' features, the mean of their logits, and the actions and cover of the first."""
    # Both standardise the patch alike, so the second begins where the first has done so.
    layers = Extractor(onnx.shape_inference.infer_shapes(second))
    second = layers.extract_model([_standardised(second.graph)], ["features", "logits"])
    one = compose.add_prefix_graph(first.graph, "1/", rename_inputs=False)
    two = compose.add_prefix_graph(second.graph, "2/")
    shared = helper.make_node("Identity", [_standardised(one)], [_standardised(two)])
    nodes = [
        helper.make_node("Concat", ["1/features", "2/features"], ["features"], axis=1),
        helper.make_node("Add", ["1/logits", "2/logits"], ["summed"]),
        helper.make_node("Mul", ["summed", "half"], ["logits"]),
        helper.make_node("Identity", ["1/actions"], ["actions"]),
        helper.make_node("Identity", ["1/covered"], ["covered"]),
    ]
    graph = helper.make_graph(
        [*one.node, shared, *two.node, *nodes],
        "joined",
        inputs=one.input,
        outputs=[helper.make_tensor_value_info(name, TensorProto.FLOAT, (1, None)) for name in _OUTPUTS],
        initializer=[*one.initializer, *two.initializer, numpy_helper.from_array(np.float32(0.5), "half")],
    )
    joined = helper.make_model(graph, opset_imports=first.opset_import, ir_version=first.ir_version)
    onnx.checker.check_model(joined)
    return onnx.shape_inference.infer_shapes(joined)


def _standardised(graph: onnx.GraphProto) -> str:
    """The name of the patch as the first layer takes it."""
    return next(node.input[0] for node in graph.node if node.op_type == "QuantizeLinear")
