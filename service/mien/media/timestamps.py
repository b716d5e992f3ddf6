"""A recording's timestamps as times that never run backwards."""

_USUAL_FRAME_MS = 40.0
"""FFmpeg's own guess, where a file gives neither times nor a rate."""
_RESTART_MS = 500.0
"""A smaller step back is a muxer's slip in the order of frames."""
_LEAP_MS = 60_000.0
"""A longer step forward in a broadcast is a join, and a shorter one a gap in the recording."""


class Timestamps:
    def __init__(self, *, is_arbitrary: bool = False) -> None:
        """`is_arbitrary` is for broadcast formats, whose clocks start anywhere and may leap at a join."""
        self._is_arbitrary = is_arbitrary
        self.now_ms = 0.0
        self._next_ms = self._offset_ms = 0.0
        self._first_stamp_ms: float | None = None

    def advance(self, stamp_ms: float | None, length_ms: float = 0.0) -> float:
        """The time of the next frame, from the stamp and the length that it carries, if any."""
        before_ms = self.now_ms
        self.now_ms = self._next_ms if stamp_ms is None else max(self._place(stamp_ms), before_ms)
        self._next_ms = self.now_ms + (length_ms or min(self.now_ms - before_ms, 1000) or _USUAL_FRAME_MS)
        return self.now_ms

    def _place(self, stamp_ms: float) -> float:
        step_ms = stamp_ms + self._offset_ms - self.now_ms
        if self._first_stamp_ms is None:
            begins_anew = self._is_arbitrary or step_ms < 0
            self._first_stamp_ms = stamp_ms
        else:
            restarts = step_ms < -_RESTART_MS or (step_ms < 0 and stamp_ms <= self._first_stamp_ms)
            begins_anew = restarts or (self._is_arbitrary and step_ms > _LEAP_MS)
        if begins_anew:
            self._offset_ms = self._next_ms - stamp_ms
        return stamp_ms + self._offset_ms
