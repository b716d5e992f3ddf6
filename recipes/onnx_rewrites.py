"""Exact rewrites that let onnxruntime keep a converted graph in its fast, channel-blocked layout."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

CHANNEL_BLOCK = 16


class Graph:
    """An ONNX graph as a list of nodes and a dict of weights, which is easier to edit."""

    def __init__(self, model: onnx.ModelProto) -> None:
        inferred = onnx.shape_inference.infer_shapes(model).graph
        self.nodes = list(model.graph.node)
        self.weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
        self.shapes = {
            value.name: [dim.dim_value for dim in value.type.tensor_type.shape.dim]
            for value in inferred.value_info
        }

    def constant(self, value: np.ndarray) -> str:
        name = f"constant_{len(self.weights)}"
        self.weights[name] = value
        return name

    def convolutions(self) -> list[onnx.NodeProto]:
        return [node for node in self.nodes if node.op_type == "Conv"]

    def export(self, input_shape: list[int | str], outputs: dict[str, str]) -> onnx.ModelProto:
        """Build a model whose `outputs` (public name: tensor) are all that it computes."""
        nodes = self.nodes + [
            helper.make_node("Identity", [source], [name]) for name, source in outputs.items()
        ]
        needed, kept = set(outputs), []
        for node in reversed(nodes):
            if needed & set(node.output):
                needed |= set(node.input)
                kept.insert(0, node)
        short = {name: f"t{index}" for index, name in enumerate(sorted(needed - {"", "image", *outputs}))}
        for node in kept:
            node.name = ""
            node.input[:] = [short.get(name, name) for name in node.input]
            node.output[:] = [short.get(name, name) for name in node.output]
        graph = helper.make_graph(
            kept,
            "face",
            [helper.make_tensor_value_info("image", TensorProto.UINT8, input_shape)],
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, [None] * 4) for name in outputs],
            [
                numpy_helper.from_array(value, short[name])
                for name, value in self.weights.items()
                if name in short
            ],
        )
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)


def take_grey_bytes(graph: Graph, low: float, high: float) -> None:
    """Feed one uint8 channel in place of three equal float channels scaled to [low, high]."""
    transpose, first = graph.nodes[:2]
    graph.weights[first.input[1]] = graph.weights[first.input[1]].sum(axis=1, keepdims=True)
    scale, offset = (graph.constant(np.float32(value)) for value in ((high - low) / 255, low))
    graph.nodes[:1] = [
        helper.make_node("Cast", ["image"], ["as_float"], to=TensorProto.FLOAT),
        helper.make_node("Mul", ["as_float", scale], ["scaled"]),
        helper.make_node("Add", ["scaled", offset], transpose.output),
    ]


def accept_any_size(graph: Graph) -> None:
    """Upsample by a factor of two, not to a fixed size, so that any multiple of 32 pixels runs."""
    doubling = graph.constant(np.array([1, 1, 2, 2], np.float32))
    for node in graph.nodes:
        if node.op_type == "Resize":
            node.input[1:] = ["", doubling]


def pad_by_convolution(graph: Graph) -> None:
    """Append zero channels with a 1×1 identity convolution: Pad forces two changes of layout."""
    for index, node in enumerate(graph.nodes):
        if node.op_type == "Pad":
            before, after = graph.shapes[node.input[0]][1], graph.shapes[node.output[0]][1]
            identity = graph.constant(np.eye(after, before, dtype=np.float32)[:, :, None, None])
            graph.nodes[index] = helper.make_node("Conv", [node.input[0], identity], node.output)


def prelu_by_convolution(graph: Graph) -> None:
    """Write PRelu(x) as a·x + (1−a)·relu(x), in depthwise 1×1 convolutions."""
    nodes = []
    for node in graph.nodes:
        if node.op_type != "PRelu":
            nodes.append(node)
            continue
        source, target = node.input[0], node.output[0]
        slope = graph.weights[node.input[1]].reshape(-1, 1, 1, 1)
        linear, positive, scaled = (f"{target}_{part}" for part in ("linear", "positive", "scaled"))
        nodes += [
            helper.make_node("Relu", [source], [positive]),
            helper.make_node("Conv", [source, graph.constant(slope)], [linear], group=len(slope)),
            helper.make_node("Conv", [positive, graph.constant(1 - slope)], [scaled], group=len(slope)),
            helper.make_node("Add", [linear, scaled], [target]),
        ]
    graph.nodes = nodes


def fill_channel_blocks(graph: Graph) -> None:
    """Widen narrow layers with zero channels to a whole block; otherwise they run unvectorised."""
    for node in graph.convolutions()[1:]:
        kernel = graph.weights[node.input[1]]
        extra_out, extra_in = (-size % CHANNEL_BLOCK for size in kernel.shape[:2])
        if kernel.shape[1] == 1:  # depthwise
            extra_in = 0
            next(item for item in node.attribute if item.name == "group").i += extra_out
        node.input[1] = graph.constant(np.pad(kernel, ((0, extra_out), (0, extra_in), (0, 0), (0, 0))))
        if len(node.input) > 2:
            node.input[2] = graph.constant(np.pad(graph.weights[node.input[2]], (0, extra_out)))
