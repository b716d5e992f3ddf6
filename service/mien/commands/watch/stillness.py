"""Notices that nothing moves. A search for faces costs several times as much as following one."""

import cv2
import numpy as np

from mien.core.arrays import Grey

_CELLS = (80, 45)
"""A cell is smaller than the smallest face that can be found, and large enough to average noise away."""
_MOVED_LEVELS = 6
"""An encoder that refines a still picture changes no cell by this much."""
_SEARCH_MS = 1000
"""After any movement: time for two of a session's thorough searches."""
_LONGEST_REST_MS = 30_000
"""In case a face came too faintly to be noticed."""


def cells_of(grey: Grey) -> Grey:
    return np.asarray(cv2.resize(grey, _CELLS, interpolation=cv2.INTER_AREA), np.uint8)


def has_moved(before: Grey, after: Grey) -> bool:
    return cv2.norm(before, after, cv2.NORM_INF) > _MOVED_LEVELS


class EmptyScene:
    """Is shown the frames while no face is in view."""

    def __init__(self) -> None:
        self._cells: Grey | None = None
        self._moved_ms = self._looked_ms = 0.0

    def wake(self) -> None:
        self._cells = None

    def needs_a_look(self, grey: Grey, timestamp_ms: float) -> bool:
        cells = cells_of(grey)
        is_overdue = timestamp_ms - self._looked_ms > _LONGEST_REST_MS
        if self._cells is None or is_overdue or has_moved(self._cells, cells):
            self._cells, self._moved_ms = cells, timestamp_ms
        elif self._looked_ms - self._moved_ms >= _SEARCH_MS:
            return False
        self._looked_ms = timestamp_ms
        return True
