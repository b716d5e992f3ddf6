"""Tells a cut to another shot from a change of expression or of light, by what lies round the faces."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from mien.core.arrays import Grey
from mien.core.face.geometry import Region
from mien.core.results import Box

_COLUMNS, _ROWS = 8, 6
"""Too coarse to show anyone, so it may be stored with a session."""
_SAMPLES = 6
SMALLEST_OVERVIEW = (4 * _COLUMNS, 4 * _ROWS)
"""A picture that is scaled to this, whatever its shape, still gives its thumbnail."""
_CHANGED_LEVELS = 20
_CHANGED_SHARE = 0.3
_CHANGED_AT_A_SIDE = 0.15
"""Someone who steps into view changes the middle of the picture, or one side of it, but not both sides.
Waving hands change both, but not the top."""
_CHANGED_AT_THE_TOP = 7
"""In levels. Two rooms' ceilings are often alike, while one that stays differs by a camera's noise alone."""
_FEWEST_CELLS = 10
"""With fewer clear of the faces, as in a tight crop, nothing can be said."""
_HEAD = 0.55
"""How far hair and chin reach from a region's centre, in sides of it."""
_ABOVE_USUAL = 2.5
"""A moving camera changes much of every picture, and a cut must stand out from that."""
_USUAL_MEMORY = 0.75
_X, _Y = np.meshgrid((np.arange(_COLUMNS) + 0.5) / _COLUMNS, (np.arange(_ROWS) + 0.5) / _ROWS)
_SIDES = (_X < 0.25, _X > 0.75)
_DIM_ROW = 50
"""A row with no cell brighter may be mostly a letterbox's bar, so the top then takes in the next."""


@dataclass(slots=True)
class Thumbnail:
    cells: list[int]
    """The mean brightness of each of 8×6 parts of the picture, row by row."""
    face: float
    """That of the first face."""


@dataclass(slots=True)
class Shot:
    """The latest picture that showed a face, and how much such pictures usually differ."""

    thumbnail: Thumbnail | None = None
    usual_change: float = 0.0

    def ends_at(self, thumbnail: Thumbnail, faces: Sequence[Region], aspect: float) -> bool:
        """Move on to this picture, and say whether it begins another shot. `aspect` is height over width."""
        before, self.thumbnail = self.thumbnail, thumbnail
        change = changed_share(before, thumbnail, faces, aspect) if before else 0.0
        is_cut = change > max(_CHANGED_SHARE, _ABOVE_USUAL * self.usual_change)
        self.usual_change = round(_USUAL_MEMORY * self.usual_change + (1 - _USUAL_MEMORY) * change, 3)
        return is_cut


def thumbnail_of(picture: Grey, image: Grey, face: Box) -> Thumbnail:
    """Of the whole `picture`, at any scale, and of the face in this box of `image`."""
    samples = cv2.resize(picture, (_COLUMNS * _SAMPLES, _ROWS * _SAMPLES), interpolation=cv2.INTER_NEAREST)
    cells = cv2.resize(samples, (_COLUMNS, _ROWS), interpolation=cv2.INTER_AREA)
    skin = cv2.resize(image[face.y : face.y + face.height, face.x : face.x + face.width], (_SAMPLES * 2,) * 2)
    return Thumbnail(list(cells.tobytes()), round(cv2.mean(skin)[0], 1))


def changed_share(before: Thumbnail, after: Thumbnail, faces: Sequence[Region], aspect: float) -> float:
    """The part of the surroundings whose change is not explained by the light, which the face shares."""
    if max(map(abs, map(operator.sub, before.cells, after.cells, strict=False))) <= _CHANGED_LEVELS:
        return 0.0
    is_clear = np.ones((_ROWS, _COLUMNS), bool)
    for face in faces:
        is_clear &= np.maximum(abs(_X - face.x), abs(_Y * aspect - face.y)) > _HEAD * face.size
    old, new = (np.array(picture.cells)[is_clear.ravel()] for picture in (before, after))
    if len(old) < _FEWEST_CELLS:
        return 0.0
    gain = (after.face + 1) / (before.face + 1)
    # A wall that was too bright to record can come out at any level up to white when the light falls.
    was_white = (old > 250) & (new >= old * gain) & (gain < 0.9)
    relit = np.clip([old, old * gain, old + after.face - before.face], 0, 255)
    levels = min(abs(relit - new) * ~was_white, key=lambda each: np.count_nonzero(each > _CHANGED_LEVELS))
    changed = levels > _CHANGED_LEVELS
    has_bar = max(before.cells[:_COLUMNS] + after.cells[:_COLUMNS]) < _DIM_ROW
    top = (2 if has_bar else 1) / _ROWS > _Y
    at_sides = [changed[side[is_clear]] for side in _SIDES] + [levels[top[is_clear]] > _CHANGED_AT_THE_TOP]
    if any(len(cells) and cells.mean() < _CHANGED_AT_A_SIDE for cells in at_sides):
        return 0.0
    return float(changed.mean())
