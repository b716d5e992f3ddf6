"""Tells one person from another who takes their place, by 64 grey levels of the upper head.

Hair, glasses and the fall of the light count for more in these than the face does. That is enough for
neighbours in front of one camera, and is no template of anyone's face.
"""

import operator
from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np

from mien.core.arrays import Floats, Grey
from mien.core.face.cells import CELLS, cells_in, window
from mien.core.face.geometry import Face

_UPPER_HEAD = window(2.6, -1.15, 0.8)
"""It ends above the mouth, which an expression changes most."""
_LOGS = np.log(np.arange(256, dtype=np.float32) + 12)
"""Light multiplies, and the offset keeps the noise of dark cells small."""
_LESS_COLUMN_MEANS = np.eye(CELLS, dtype=np.float32) - 1 / CELLS
_LEAST_CONTRAST = 0.05
_STEPS = 20
"""Whole numbers to a standard deviation."""
_OTHER = 9.5
"""The mean difference that one person's look hardly ever changes by."""
_ABOVE_USUAL, _USUAL_MEMORY = 3.0, 0.8
"""A hand or a quick turn changes the look in frame after frame, and another face must stand out from that."""
_SAME_POSE_DEGREES = 15.0
_MOST_YAW, _LOWEST_PITCH = 30.0, -18.0
"""Further round, the fit slips about on the head, and the look with it."""

Look = list[int]


def look_of(image: Grey, face: Face) -> Look:
    cells = cast(Floats, cv2.LUT(cells_in(image, face, _UPPER_HEAD), _LOGS))
    # Light from one side brightens whole columns.
    cells = (_LESS_COLUMN_MEANS @ cells).ravel()
    contrast = float(cells @ cells / len(cells)) ** 0.5 + _LEAST_CONTRAST
    look: Look = np.rint(cells * (_STEPS / contrast)).astype(int).tolist()
    return look


@dataclass(slots=True)
class Sight:
    """A look, and the conditions that another must share to be compared with it."""

    look: Look
    turn: tuple[float, float]
    eyes_hidden: bool

    def difference(self, other: Sight) -> float | None:
        """The mean difference of the looks' cells, or None if they cannot be compared."""
        (yaw, pitch), (other_yaw, other_pitch) = self.turn, other.turn
        is_turned = max(abs(yaw - other_yaw), abs(pitch - other_pitch)) > _SAME_POSE_DEGREES
        is_aside = max(abs(yaw), abs(other_yaw)) > _MOST_YAW or min(pitch, other_pitch) < _LOWEST_PITCH
        if is_turned or is_aside or self.eyes_hidden != other.eyes_hidden:
            return None
        return sum(map(abs, map(operator.sub, self.look, other.look, strict=False))) / len(self.look)


@dataclass(slots=True)
class Appearance:
    """How one followed face last looked, and how much its look usually changes from frame to frame."""

    latest: Sight | None = None
    usual_change: float = 0.0

    def rules_out(self, sight: Sight | None) -> bool:
        """Whether that is plainly someone else. In doubt it is not."""
        difference = self.latest.difference(sight) if self.latest and sight else None
        return difference is not None and difference > max(_OTHER, _ABOVE_USUAL * self.usual_change)

    def follow(self, sight: Sight | None) -> None:
        if sight is None:
            return
        if self.latest and (difference := self.latest.difference(sight)) is not None:
            self.usual_change = round(_USUAL_MEMORY * self.usual_change + (1 - _USUAL_MEMORY) * difference, 2)
        self.latest = sight
