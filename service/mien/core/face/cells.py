"""The brightness of a face in 8×8 cells: cheap to take and to compare, and too coarse to show anyone."""

from typing import cast

import cv2
import numpy as np

from mien.core.arrays import Floats, Grey
from mien.core.face.alignment import warp
from mien.core.face.geometry import Face

CELLS = 8
_SIDE = 4 * CELLS
"""A fixed number of samples makes a large face as cheap as a small one."""


def window(width: float, top: float, bottom: float) -> Floats:
    """A part of the face's plane, in eye spans from between the eyes, as the 3×3 map from its samples."""
    across, down = width / _SIDE, (bottom - top) / _SIDE
    return np.array([[across, 0, (across - width) / 2], [0, down, top + down / 2], [0, 0, 1]])


def cells_in(image: Grey, face: Face, window: Floats) -> Grey:
    samples = warp(image, face.plane @ window, (_SIDE, _SIDE))
    return cast(Grey, cv2.resize(samples, (CELLS, CELLS), interpolation=cv2.INTER_AREA))
