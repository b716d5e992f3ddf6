"""The aligned patch that the expression network reads."""

import numpy as np

from mien.arrays import Floats, Grey
from mien.face.alignment import warp_smoothly
from mien.face.geometry import Face

PATCH_SIZE = (48, 56)
EYE_SPAN = 22
"""Patch pixels between the centres of the eyes."""
BETWEEN_EYES = 23.5 + 16.5j

# Eye corners, nose, brow and cheeks. The mouth and chin are left out, since an expression moves them.
_STEADY = np.array([0, 1, 2, 3, 8, 9, 10, 12, 13])
_TEMPLATE = BETWEEN_EYES + EYE_SPAN * np.array(
    [
        -0.72 - 0.02j,
        -0.28 + 0.02j,
        0.28 + 0.02j,
        0.72 - 0.02j,
        0.63j,
        0.73j,
        -0.85j,
        -1.07 + 0.26j,
        1.07 + 0.26j,
    ]
)
_LEAST_SQUARES = np.linalg.pinv(np.column_stack([_TEMPLATE, np.ones_like(_TEMPLATE)]))


def patch_map(face: Face) -> Floats:
    """The 2×3 similarity from patch pixels to image pixels that best fits the face's steady points."""
    turn, shift = (_LEAST_SQUARES @ (face.points[_STEADY] @ (1, 1j, 0))).tolist()
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])


def network_patch(image: Grey, face: Face) -> Grey:
    return warp_smoothly(image, patch_map(face), PATCH_SIZE)
