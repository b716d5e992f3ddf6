"""When a source's frames were taken."""

import time
from datetime import UTC, datetime, timedelta

_PULL = 0.02
"""The part of its lag that a camera's clock makes up with each frame: all of its drift, and little jitter."""
_LONGEST_LAG_MS = 2000
"""Past this, the camera's clock has leapt or stopped."""


class SourceClock:
    """Milliseconds since watching began, or for a file its own time. Setting the date does not move it."""

    def __init__(self) -> None:
        self.set_now(0)

    def set_now(self, timestamp_ms: float) -> None:
        self._origin_s = time.monotonic() - timestamp_ms / 1000

    def now_ms(self) -> float:
        return round(1000 * (time.monotonic() - self._origin_s), 3)

    def date_of(self, timestamp_ms: float) -> datetime:
        return datetime.now(UTC) - timedelta(milliseconds=self.now_ms() - timestamp_ms)


class CaptureClock:
    """Times frames by the camera's own stamps, so that a network's bursts do not bunch them up."""

    def __init__(self) -> None:
        self._last_ms, self._offset_ms = 0.0, float("inf")

    def time_of(self, stamp_ms: float | None, *, arrived_ms: float) -> float:
        """The frame's time on the `SourceClock`: never after its arrival, nor before the last frame's."""
        if stamp_ms is None:
            self._last_ms = arrived_ms
            return arrived_ms
        lag_ms = arrived_ms - (stamp_ms + self._offset_ms)
        kept_ms = (1 - _PULL) * lag_ms if 0 < lag_ms < _LONGEST_LAG_MS else 0
        self._offset_ms = arrived_ms - kept_ms - stamp_ms
        self._last_ms = max(self._last_ms, round(arrived_ms - kept_ms, 3))
        return self._last_ms
