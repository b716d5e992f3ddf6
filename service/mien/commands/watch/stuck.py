"""Tells a camera that repeats one picture from one that looks at a still scene.

A sensor's noise makes each picture differ from the last. A video encoder hides that noise between key frames,
but not from one key frame to the next. So only key frames that are equal in every pixel count as repeats.
"""

import cv2

from mien.commands.watch.lookout import cells_of, moved_cells
from mien.core.arrays import Grey

_BLANK = 10
"""A standard deviation in grey levels. Darkness or a covered lens can leave no noise to see."""


class StuckPicture:
    def __init__(self, after_s: float) -> None:
        """With `after_s` 0, no picture is ever stuck."""
        self._after_ms = 1000 * after_s
        self._key: Grey | None = None
        self._since_ms = self._repeated_ms = 0.0

    @property
    def for_ms(self) -> float:
        """From the first of the equal key frames to the latest."""
        return self._repeated_ms - self._since_ms

    @property
    def is_stuck(self) -> bool:
        return 0 < self._after_ms <= self.for_ms

    def see(self, grey: Grey, timestamp_ms: float, *, is_key: bool) -> None:
        if not self._after_ms:
            return
        if is_key and self._is_repeat(grey):
            self._repeated_ms = timestamp_ms
        elif is_key or (self.for_ms and self._has_moved(grey)):
            self._key, self._since_ms, self._repeated_ms = grey, timestamp_ms, timestamp_ms

    def interrupt(self) -> None:
        """Time without a connection does not count towards being stuck."""
        if not self.is_stuck:
            self._key, self._since_ms = None, self._repeated_ms

    def _is_repeat(self, grey: Grey) -> bool:
        key = self._key
        is_equal = key is not None and key.shape == grey.shape and not cv2.norm(key, grey, cv2.NORM_INF)
        return is_equal and cv2.meanStdDev(grey)[1].item() > _BLANK

    def _has_moved(self, grey: Grey) -> bool:
        return self._key is None or bool(moved_cells(cells_of(self._key), cells_of(grey)).any())
