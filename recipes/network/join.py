"""Joins two networks into one file: python -m recipes.network.join FIRST SECOND

Networks that were trained differently err on different faces, so the mean of their logits beats either.
"""

from pathlib import Path

import numpy as np
import onnx
import typer
from onnx import TensorProto, compose, helper, numpy_helper

_OUTPUTS = ("features", "logits", "actions", "covered")


def join(first: onnx.ModelProto, second: onnx.ModelProto) -> onnx.ModelProto:
    """Both networks' features, the mean of their logits, and the actions and cover of the first."""
    one, two = (
        compose.add_prefix_graph(model.graph, prefix, rename_inputs=False)
        for model, prefix in ((first, "1/"), (second, "2/"))
    )
    nodes = [
        helper.make_node("Concat", ["1/features", "2/features"], ["features"], axis=1),
        helper.make_node("Add", ["1/logits", "2/logits"], ["summed"]),
        helper.make_node("Mul", ["summed", "half"], ["logits"]),
        helper.make_node("Identity", ["1/actions"], ["actions"]),
        helper.make_node("Identity", ["1/covered"], ["covered"]),
    ]
    graph = helper.make_graph(
        [*one.node, *two.node, *nodes],
        "joined",
        inputs=one.input,
        outputs=[helper.make_tensor_value_info(name, TensorProto.FLOAT, (1, None)) for name in _OUTPUTS],
        initializer=[*one.initializer, *two.initializer, numpy_helper.from_array(np.float32(0.5), "half")],
    )
    joined = helper.make_model(graph, opset_imports=first.opset_import, ir_version=first.ir_version)
    onnx.checker.check_model(joined)
    return onnx.shape_inference.infer_shapes(joined)


def main(first: Path, second: Path, out: Path = Path("model_store/default/network.onnx")) -> None:
    """The manifold of `default` must be refitted afterwards."""
    onnx.save(join(onnx.load(first), onnx.load(second)), out)


if __name__ == "__main__":
    typer.run(main)
