"""Every rule for numbering, timing and sampling a sequence's frames."""

from dataclasses import dataclass, field
from statistics import median_low

from mien.core.temporal.filter import FRAME_S
from mien.errors import OutOfOrderError

_KEPT_INTERVALS = 3
"""The pace is their median, so one stall leaves it alone and a lasting change of rate soon moves it."""
_STALL = 2.5
"""In paces. A camera that drops one frame has not stalled."""
_LONGEST_PAUSE_S = 3.0
_ROUNDING_MS = 1
"""Containers round times to the millisecond, which can put a frame just short of its turn."""


@dataclass(slots=True)
class Timing:
    """What is known of when a frame was taken. Any of it may be missing."""

    seq: int | None = None
    timestamp_ms: float | None = None
    arrived_ms: float = 0.0
    """On any clock that all the sequence's frames share."""
    dropped: int = 0
    """Frames that a stream skipped just before it."""
    frame_index: int | None = None
    """Its number in its file."""


@dataclass(slots=True)
class Step:
    """The way from the frame before to this one."""

    seq: int
    timestamp_ms: float
    now_s: float
    """The filter's time. It outruns the timestamps when untimed frames come faster than a camera's."""
    interval_s: float
    interval_ms: float
    """By the timestamps."""
    follows_stall: bool
    sets_pace: bool
    """It ends the first interval, which shows how long the first frame lasted."""

    @property
    def own_s(self) -> float:
        """The time that the frame stands for by itself. It cannot claim a stall."""
        return FRAME_S if self.follows_stall or not self.now_s else self.interval_s

    @property
    def own_ms(self) -> float:
        return min(self.interval_ms, 1000 * FRAME_S) if self.follows_stall else self.interval_ms

    def credit(self, *, looks_the_same: bool) -> tuple[float, float]:
        """The seconds and milliseconds that the frame brings to its label.

        A stall belongs to a label only if the face looked the same on both sides of it.
        """
        return (self.interval_s, self.interval_ms) if looks_the_same else (self.own_s, self.own_ms)

    @property
    def follows_pause(self) -> bool:
        """So long a stall that whoever is in view now may be someone else."""
        return self.follows_stall and self.interval_s > _LONGEST_PAUSE_S


@dataclass(slots=True)
class Clock:
    """Where a sequence has got to."""

    seq: int | None = None
    timestamp_ms: float | None = None
    arrived_ms: float = 0.0
    now_s: float = 0.0
    intervals_s: list[float] = field(default_factory=list)

    @property
    def pace_s(self) -> float:
        return median_low(self.intervals_s) if self.intervals_s else FRAME_S

    def is_repeat(self, seq: int | None) -> bool:
        return seq is not None and seq == self.seq

    def is_past(self, seq: int | None, timestamp_ms: float | None) -> bool:
        pairs = (seq, self.seq), (timestamp_ms, self.timestamp_ms)
        return any(given is not None and last is not None and given < last for given, last in pairs)

    def step_to(self, timing: Timing, fps: float | None) -> Step:
        """A frame's time is its timestamp; failing that 1/`fps` after the last; failing that its arrival."""
        if self.is_past(timing.seq, timing.timestamp_ms):
            raise OutOfOrderError(
                f"The session is already at seq {self.seq} and {self.timestamp_ms} ms. "
                "Send numbered frames one at a time, in order.",
                self.seq,
                self.timestamp_ms,
            )
        last, timestamp, shortest_s = self.timestamp_ms, timing.timestamp_ms, 0.0
        if timestamp is None and fps:
            timestamp = (last or 0.0) + (timing.dropped + (last is not None)) * 1000 / fps
        elif timestamp is None:
            waited = round(max(timing.arrived_ms - self.arrived_ms, 0.0), 3)
            timestamp = 0.0 if last is None else last + waited
            # A folder that is sent at full speed gets the verdict that it would get live.
            shortest_s = 0.0 if last is None else FRAME_S * (timing.dropped + 1)
        interval_ms = 0.0 if last is None else timestamp - last
        interval_s, earlier = max(interval_ms / 1000, shortest_s), self.intervals_s
        return Step(
            seq=timing.seq if timing.seq is not None else 0 if self.seq is None else self.seq + 1,
            timestamp_ms=timestamp,
            now_s=self.now_s + interval_s,
            interval_s=interval_s,
            interval_ms=interval_ms,
            follows_stall=bool(earlier) and interval_s > _STALL * max(self.pace_s, FRAME_S),
            sets_pace=not earlier and interval_s > 0,
        )

    def advance(self, step: Step, timing: Timing) -> None:
        self.seq, self.timestamp_ms, self.now_s = step.seq, step.timestamp_ms, step.now_s
        self.arrived_ms = max(timing.arrived_ms, self.arrived_ms)
        if step.interval_s:
            self.intervals_s = [*self.intervals_s, round(step.interval_s, 6)][-_KEPT_INTERVALS:]


class Sampler:
    """Takes the first frame of each 1/`sample_fps`; without a rate, every frame."""

    def __init__(self, sample_fps: float | None) -> None:
        self._sample_fps, self._last_turn = sample_fps, -1
        self._first_ms: float | None = None

    def takes(self, timestamp_ms: float) -> bool:
        if self._sample_fps is None:
            return True
        if self._first_ms is None:
            self._first_ms = timestamp_ms
        turn = int((timestamp_ms - self._first_ms + _ROUNDING_MS) * self._sample_fps / 1000)
        is_due, self._last_turn = turn > self._last_turn, turn
        return is_due
