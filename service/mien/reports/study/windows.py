"""The parts of a recording that are summed up, and whether they lie within it."""

import bisect
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mien.columns import table_ms
from mien.reports.csv_text import csv_cells

_OVERRUN_MS = 250
"""A recording of "one minute" is often a few frames short of it."""


@dataclass(frozen=True)
class Extent:
    """From a recording's first frame to the end of its last."""

    start_ms: float
    end_ms: float

    @classmethod
    def between(cls, first_ms: float, last_ms: float, steps: int) -> Extent:
        """The last frame, which is `steps` after the first, lasts as long as the others did."""
        return cls(table_ms(first_ms), table_ms(last_ms + (last_ms - first_ms) / max(steps, 1)))

    @classmethod
    def of_frames(cls, timestamps_ms: Iterator[float]) -> Extent:
        first_ms = next(timestamps_ms)
        steps, last_ms = max(enumerate(timestamps_ms, start=1), default=(0, first_ms))
        return cls.between(first_ms, last_ms, steps)


@dataclass(frozen=True)
class Window:
    """The frames from `start_ms` up to, but not including, `end_ms`. Results are filed under its `str`."""

    start_ms: float = -math.inf
    end_ms: float = math.inf

    @property
    def is_whole(self) -> bool:
        return math.isinf(self.start_ms) and math.isinf(self.end_ms)

    def origin_ms(self, first_frame_ms: float) -> float:
        """What onsets and time courses are counted from."""
        return first_frame_ms if math.isinf(self.start_ms) else self.start_ms

    def within(self, extent: Extent) -> Extent:
        return Extent(max(self.start_ms, extent.start_ms), min(self.end_ms, extent.end_ms))

    def overlaps(self, start_ms: float, end_ms: float) -> bool:
        return self.start_ms <= start_ms < self.end_ms or start_ms < self.start_ms < end_ms

    def fault(self, extent: Extent) -> str | None:
        """Why it is not a part of this recording, if it is not."""
        inside = self.within(extent)
        starts_early = -math.inf < self.start_ms < extent.start_ms - _OVERRUN_MS
        ends_late = extent.end_ms + _OVERRUN_MS < self.end_ms < math.inf
        if self.is_whole or not (starts_early or ends_late or inside.start_ms >= inside.end_ms):
            return None
        where = "partly outside" if inside.start_ms < inside.end_ms else "outside"
        return (
            f"the window {self} lies {where} the recording, "
            f"which runs from {extent.start_ms:.0f} to {extent.end_ms:.0f} ms."
        )

    def __str__(self) -> str:
        start = "the start" if math.isinf(self.start_ms) else f"{csv_cells([self.start_ms])} ms"
        end = "the end" if math.isinf(self.end_ms) else f"{csv_cells([self.end_ms])} ms"
        return f"from {start} to {end}"


class WindowFinder:
    """Finds the windows of each frame in turn, without going through thousands of trials every time."""

    def __init__(self, windows: Sequence[Window]) -> None:
        self._windows = windows
        self._coming = sorted(range(len(windows)), key=lambda index: windows[index].start_ms, reverse=True)
        self._open: list[int] = []

    def at(self, timestamp_ms: float) -> list[int]:
        """The indices of the windows that hold this time, in order. Timestamps must not go back."""
        while self._coming and self._windows[self._coming[-1]].start_ms <= timestamp_ms:
            bisect.insort(self._open, self._coming.pop())
        self._open = [index for index in self._open if timestamp_ms < self._windows[index].end_ms]
        return self._open
