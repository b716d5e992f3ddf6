"""Starts a network from the weights of a quantised one, so that earlier training is not repeated."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn

from recipes.network.layers import ExpressionNetwork

_WEIGHT_SIZE = 0.05
"""Under batch normalisation the size of the weights sets only how fast they learn."""


@torch.no_grad()
def start_from(network: ExpressionNetwork, path: Path, views: Tensor) -> None:
    """Copy the layers that the file has; further layers and features keep their random start.

    The file's convolutions have their batch normalisation folded in. `views` are patches to unfold it on.
    """
    (stem, *convolutions), (dense, classifier, *_), (scale, shift, mean, variance) = _read_layers(path)
    network.stem.load_state_dict(dict(zip(("weight", "bias"), stem, strict=True)))
    # The first layer's edge filters are as good as they will get, and training them takes a third of a step.
    network.stem.requires_grad_(False)
    gain = scale / (variance + 1e-5).sqrt()
    folded = [*convolutions, (dense[0] * gain[:, None], (dense[1] - mean) * gain + shift)]
    layers = [layer for layer in network.body.modules() if isinstance(layer, nn.Conv2d | nn.Linear)]
    norms = [layer for layer in network.body.modules() if isinstance(layer, nn.BatchNorm2d | nn.BatchNorm1d)]
    hooks = []
    for index, (weight, bias) in zip([*range(len(convolutions)), -1], folded, strict=True):
        size = weight.flatten(1).square().mean(1).sqrt().clamp(min=1e-6) / _WEIGHT_SIZE
        layers[index].weight[: len(weight)] = weight / size.view(-1, *[1] * (weight.ndim - 1))
        hooks.append(norms[index].register_forward_pre_hook(_unfold(size, bias)))
    network.body[-3].bias.zero_()
    network.classifier.weight.zero_()[:, : classifier[0].shape[1]] = classifier[0]
    network.classifier.bias.copy_(classifier[1])
    network.train()(views)
    for hook in hooks:
        hook.remove()


def _unfold(gain: Tensor, bias: Tensor) -> Callable[[nn.Module, tuple[Tensor]], None]:
    """A hook that sets a batch normalisation to give `gain` × its input + `bias` on the next batch."""

    def hook(norm: nn.Module, inputs: tuple[Tensor]) -> None:
        variance, mean = torch.var_mean(inputs[0].transpose(0, 1)[: len(gain)].flatten(1), dim=1)
        norm.weight[: len(gain)] = gain * (variance + norm.eps).sqrt()
        norm.bias[: len(gain)] = gain * mean + bias

    return hook


def _read_layers(path: Path) -> tuple[list[list[Tensor]], list[list[Tensor]], list[Tensor]]:
    """The parameters, in floating point, of the convolutions, dense layers and last normalisation."""
    graph = onnx.load(path).graph
    values = {tensor.name: numpy_helper.to_array(tensor).astype(np.float32) for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type == "DequantizeLinear" and node.input[0] in values:
            steps, step_size, zero = (values[name] for name in node.input)
            values[node.output[0]] = ((steps.T - zero) * step_size).T

    def parameters(kind: str) -> list[list[Tensor]]:
        nodes = (node for node in graph.node if node.op_type == kind)
        return [[torch.tensor(values[name]) for name in node.input[1:]] for node in nodes]

    return parameters("Conv"), parameters("Gemm"), parameters("BatchNormalization")[-1]
