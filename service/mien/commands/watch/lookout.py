"""Looks for a face in a scene that shows none, at about the cost of following one.

A session searches the whole picture. This remembers the frame before, and searches only what has changed.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from mien.core.areas import Area
from mien.core.arrays import Grey
from mien.core.face.detector import Proposal
from mien.core.face.finder import shared_finder
from mien.core.face.views import all_views

_CELLS = (80, 45)
"""A cell is smaller than the smallest face that can be found, and large enough to average noise away."""
_MOVED_LEVELS = 6
"""An encoder that refines a still picture changes no cell by this much."""
_PIXELS_A_SECOND = (50_000, 160_000, 55_000, 55_000)
"""What the detector may read of each view, coarsest first. The second finds most faces, so it gets most."""
_PIXELS_A_SEARCH = 15_000
"""Each search counts for so many more, or a curtain at the edge would be searched in every frame."""
_MARGIN = 24
"""Pixels of a view round what has changed: half of the largest face that a coarser view would miss."""
_LONGEST_REST_MS = 30_000
"""In case a face came too faintly to be noticed."""
_HANDING_OVER_MS = 500
"""A session searches thoroughly at least once in this time, and so finds the face too."""
_AFTER_A_FALSE_ALARM_MS = 1000


def cells_of(grey: Grey) -> Grey:
    """The mean brightness of each of 80×45 parts of the picture."""
    # OpenCV halves a picture several times as quickly as it shrinks one by any other factor.
    while grey.shape[1] >= 2 * _CELLS[0] and grey.shape[0] >= 2 * _CELLS[1]:
        grey = np.asarray(cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.uint8)
    return np.asarray(cv2.resize(grey, _CELLS, interpolation=cv2.INTER_AREA), np.uint8)


def moved_cells(before: Grey, after: Grey) -> Grey:
    """1 for each cell that has changed, and otherwise 0."""
    return np.asarray(cv2.absdiff(before, after) > _MOVED_LEVELS, np.uint8)


@dataclass(slots=True)
class _Search:
    """The latest one at one view."""

    cells: Grey | None = None
    whole_ms: float = -math.inf
    """When all of the picture was last searched."""
    due_ms: float = -math.inf


class Lookout:
    """Is shown the frames while no face is in view."""

    def __init__(self, area: Area | None = None) -> None:
        self._finder, self._area = shared_finder(), area
        self._found_ms = -math.inf
        self.reset()

    def reset(self) -> None:
        """The next frame is searched whole."""
        self._searches = [_Search() for _ in _PIXELS_A_SECOND]

    def sees_a_face(self, grey: Grey, timestamp_ms: float) -> bool:
        """Whether the frame is worth analysing."""
        if timestamp_ms - self._found_ms <= _HANDING_OVER_MS:
            return True
        cells = None
        for search, view, rate in zip(self._searches, all_views(*grey.shape), _PIXELS_A_SECOND, strict=False):
            if timestamp_ms < search.due_ms:
                continue
            cells = cells_of(grey) if cells is None else cells
            if search.cells is None or timestamp_ms - search.whole_ms > _LONGEST_REST_MS:
                search.whole_ms, moved = timestamp_ms, np.ones_like(cells)
            elif not (moved := moved_cells(search.cells, cells)).any():
                continue
            proposals, pixels = self._propose(grey, view, moved)
            search.cells, search.due_ms = cells, timestamp_ms + 1000 * (pixels + _PIXELS_A_SEARCH) / rate
            if self._finder.confirm(grey, proposals, 1, quickly=True, area=self._area)[0]:
                self._found_ms, due_ms = (
                    timestamp_ms,
                    timestamp_ms + _HANDING_OVER_MS + _AFTER_A_FALSE_ALARM_MS,
                )
                for each in self._searches:
                    each.due_ms = max(each.due_ms, due_ms)
                return True
        return False

    def _propose(self, grey: Grey, view: int, moved: Grey) -> tuple[list[Proposal], float]:
        """Where faces may be among the cells that moved, and how many pixels the detector read."""
        (height, width), scale = grey.shape, max(grey.shape) / view
        x, y, columns, rows = cv2.boundingRect(moved)
        across, down, margin = width / _CELLS[0], height / _CELLS[1], _MARGIN * scale
        left, top = max(int(x * across - margin), 0), max(int(y * down - margin), 0)
        part = grey[
            top : math.ceil((y + rows) * down + margin), left : math.ceil((x + columns) * across + margin)
        ]
        proposals = self._finder.detector.detect(part, math.ceil(max(part.shape) / scale))
        placed = [
            Proposal(region._replace(x=region.x + left, y=region.y + top), log_odds)
            for region, log_odds in proposals
        ]
        return placed, part.size / scale**2
