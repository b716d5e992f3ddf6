"""Lets a face that has not changed keep its last reading for a frame or two. Only its eyes are read anew.

The reading is part of the sequence's state, so every worker and interface reuses the same frames.
"""

import operator
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from mien.core.arrays import Grey
from mien.core.face.cells import cells_in, window
from mien.core.face.geometry import Face
from mien.core.results import BaselineStatus, Flaw

_LONGEST_GAP_S = 0.105
"""Between two readings. Speech can be told at ten a second."""
_BROWS_TO_CHIN = window(1.7, -0.5, 1.6)
_TOLERANCE = 0.7
"""Of the cells' spread. Under it, a new reading would differ no more than those of any two frames do."""


def may_reuse(age_s: float, interval_s: float) -> bool:
    """Whether the frame after this one would still come soon enough to be read in its place."""
    return interval_s > 0 and age_s + interval_s <= _LONGEST_GAP_S


def _cells(image: Grey, face: Face) -> Grey:
    """In half as many levels, most of which are stored with two digits."""
    return cells_in(image, face, _BROWS_TO_CHIN) // 2


@dataclass(slots=True)
class Shading:
    """The 8×8 cells from a face's brows to its chin, and by how much each may differ."""

    cells: list[int]
    tolerance: int

    @classmethod
    def of(cls, image: Grey, face: Face) -> Shading:
        cells = _cells(image, face)
        return cls(list(cells.tobytes()), round(_TOLERANCE * cv2.meanStdDev(cells)[1].item()))

    def is_still_in(self, image: Grey, face: Face) -> bool:
        cells = _cells(image, face).tobytes()
        change: int = max(map(abs, map(operator.sub, self.cells, cells, strict=False)))
        return change < self.tolerance


@dataclass
class Reading:
    """What the tracker and the expression network made of a face, in the last frame that they saw."""

    taken_s: float
    picture: tuple[int, int]
    """Its width and height."""
    points: list[float]
    shading: Shading
    quality: list[Flaw]
    embedding: list[float]
    actions: list[float]

    @cached_property
    def fit(self) -> Face:
        return Face.from_points(np.array(self.points).reshape(-1, 3))


@dataclass(slots=True)
class Evidence:
    """What a reading came to against the face's baseline, which is all that the filter needs of it."""

    embedding: list[float]
    likelihood: list[float]
    baseline: BaselineStatus
    reused_s: float = 0.0
    """The time of the frames that have reused it. Baselines are told of that with the next reading."""
