"""The Muon optimiser (Jordan et al. 2024), for weights of any shape; PyTorch's own takes no convolutions."""

from collections.abc import Iterable

import torch
from torch import Tensor

_MOMENTUM = 0.95
_POLYNOMIAL, _ROUNDS = (3.4445, -4.7750, 2.0315), 5
"""A Newton-Schulz iteration, which takes every singular value of a matrix to about 1."""
_ADAM_STEP = 0.2
"""The typical size of Adam's update, so that both can share a learning rate."""


class Muon(torch.optim.Optimizer):
    """Steps equally far in every direction that the gradient has, so that rare ones are learned early too."""

    def __init__(self, weights: Iterable[Tensor], weight_decay: float) -> None:
        super().__init__(weights, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:
        (group,) = self.param_groups
        for weights in group["params"]:
            if not self.state[weights]:
                self.state[weights]["momentum"] = torch.zeros_like(weights)
            momentum = self.state[weights]["momentum"].lerp_(weights.grad, 1 - _MOMENTUM)
            direction = _orthogonal(weights.grad.lerp(momentum, _MOMENTUM).flatten(1))
            update = _ADAM_STEP * max(direction.shape) ** 0.5 * direction.view(weights.shape)
            weights -= group["lr"] * (update + group["weight_decay"] * weights)


def _orthogonal(matrix: Tensor) -> Tensor:
    linear, cubic, quintic = _POLYNOMIAL
    matrix = (matrix / (matrix.norm() + 1e-7)).bfloat16()
    for _ in range(_ROUNDS):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear)
    return matrix.float()
