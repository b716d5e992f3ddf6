"""Stretches the action levels, so that a real face's clear pose reads about 0.7."""

import torch
from torch import nn

from mien.actions import ACTIONS

STRETCH = {
    "inner_brow_raise": 1.15,
}
"""Real units differ from drawn ones, and the network reads them weaker. Set on the tuning half of CK+."""
_AT_REST = -3.5
"""The log-odds of a level of 0.03, which stays where it is."""


@torch.no_grad()
def stretch_levels(layer: nn.Linear) -> None:
    """Scale the log-odds that `layer` gives. No face changes places with another."""
    stretch = layer.bias.new_tensor([STRETCH.get(name, 1) for name in ACTIONS])
    layer.weight *= stretch[:, None]
    layer.bias.copy_(_AT_REST + stretch * (layer.bias - _AT_REST))
