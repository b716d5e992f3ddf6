"""The eye network: each lid's closure, whether something hides the eyes, and where they point."""

import math
from typing import NamedTuple

import numpy as np

from mien.core.arrays import Floats, Grey
from mien.core.face.alignment import warp_smoothly
from mien.core.face.geometry import Face
from mien.core.features.network import BETWEEN_EYES, EYE_SPAN, patch_map
from mien.core.runtime import Network

STRIP_SIZE = (56, 24)
STRIP_SPAN = 32
"""Pixels between the centres of the eyes, which makes an eye fourteen wide."""
STRIP_ORIGIN = 27.5 + 9.5j
"""Between the eyes."""
_ZOOM = EYE_SPAN / STRIP_SPAN
_CORNER = BETWEEN_EYES - _ZOOM * STRIP_ORIGIN
_TO_PATCH = np.array([[_ZOOM, 0, _CORNER.real], [0, _ZOOM, _CORNER.imag], [0, 0, 1]])
_SHUT = 0.6
"""The closure from which no iris shows."""
_LEVEL_PITCH, _BOWED_PITCH, _DOUBT_FROM_ABOVE = -13, -21, 0.37
"""Seen from above, lids that look down cannot be told from shut ones, so their level stops short of shut."""
_WINK = 3.8
"""In log-odds. Light and glasses set two low lids this far apart in one frame of fifty."""


class Eyes(NamedTuple):
    closures: tuple[float, float]
    """From 0 to 1, of the person's own left eye and their right."""
    are_hidden: bool
    """One or both, as by sunglasses, glare or a patch."""
    turn: tuple[float, float] | None
    """Degrees of yaw and pitch within the head; None while they are shut or hidden."""


class EyeNetwork:
    def __init__(self, onnx: bytes) -> None:
        self._network = Network(onnx)

    def __call__(self, image: Grey, face: Face) -> Eyes:
        (rows,) = self._network(warp_smoothly(image, strip_map(face), STRIP_SIZE))
        (left, left_hidden, *left_turn), (right, right_hidden, *right_turn) = rows[0].tolist()
        if max(left_hidden, right_hidden) >= 0:
            return Eyes((_level(left) * (left_hidden < 0), _level(right) * (right_hidden < 0)), True, None)
        left, right = _coupled(left, right)
        bowed = min(max((_LEVEL_PITCH - face.pose()[1]) / (_LEVEL_PITCH - _BOWED_PITCH), 0), 1)
        closures = left * (1 - _DOUBT_FROM_ABOVE * bowed), right * (1 - _DOUBT_FROM_ABOVE * bowed)
        if min(left, right) >= _SHUT:
            return Eyes(closures, False, None)
        # The more open eye shows more of its iris.
        part = (1 - left) / (2 - left - right)
        yaw, pitch = (
            part * one + (1 - part) * other for one, other in zip(left_turn, right_turn, strict=True)
        )
        return Eyes(closures, False, (yaw, pitch))


def _coupled(left: float, right: float) -> tuple[float, float]:
    """Levels from log-odds. Lids move together except in a wink, so a small difference is taken for noise."""
    middle, apart = (left + right) / 2, (left - right) * _level(2 * (abs(left - right) - _WINK))
    return _level(middle + apart / 2), _level(middle - apart / 2)


def _level(log_odds: float) -> float:
    return (1 + math.tanh(log_odds / 2)) / 2


def strip_map(face: Face) -> Floats:
    """The 2×3 map from the strip that holds both eyes to the image."""
    to_image: Floats = patch_map(face) @ _TO_PATCH
    return to_image
