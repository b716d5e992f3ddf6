"""Stretches the action levels, so that a real face's clear pose reads about 0.7."""

import torch
from torch import nn

from mien.core.actions import ACTIONS

STRETCH = {
    "inner_brow_raise": 1.15,
    "outer_brow_raise": 1.15,
    "brow_lower": 1.3,
    "eye_widen": 1.2,
    "cheek_raise": 1.2,
    "lid_tighten": 1.6,
    "nose_wrinkle": 1.5,
    "upper_lip_raise": 1.5,
    "lip_corner_depress": 1.7,
    "chin_raise": 1.85,
    "pucker": 1.5,
    "lip_stretch": 1.25,
    "lip_press": 1.8,
}
"""Real units differ from drawn ones, and the network reads them weaker. Set on the tuning half of CK+."""
_EYES = [ACTIONS.index("left_eye_close"), ACTIONS.index("right_eye_close")]
_EYE_CONTRAST = 0.15
"""Real faces teach only that both eyes shut together, so a wink leaks into the open eye's level. With more
contrast, uneven blinks read as winks."""
_AT_REST = -3.5
"""The log-odds of a level of 0.03, which stays where it is."""


@torch.no_grad()
def stretch_levels(layer: nn.Linear) -> None:
    """Scale the log-odds that `layer` gives, and widen the difference between the eyes."""
    stretch = layer.bias.new_tensor([STRETCH.get(name, 1) for name in ACTIONS])
    layer.weight *= stretch[:, None]
    layer.bias.copy_(_AT_REST + stretch * (layer.bias - _AT_REST))
    for part in (layer.weight, layer.bias):
        part[_EYES] += _EYE_CONTRAST * (part[_EYES] - part[_EYES[::-1]])
