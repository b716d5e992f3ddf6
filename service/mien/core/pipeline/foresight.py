"""Looks ahead through a recording, so that its results do not depend on where it starts.

A scout follows the faces some way in front, and each frame waits, already observed, for the sequence whose
results are reported. A new face then begins with the baseline that the scout has found for it meanwhile.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from mien.core.pipeline.clock import Timing
from mien.core.pipeline.observe import ObservedFrame, Plan
from mien.core.pipeline.sequence import Sequence, State
from mien.core.results import FrameResult
from mien.core.temporal.baseline import Foreseen

HORIZON_MS = 30_000
_MOST_WAITING_BYTES = 16_000_000
"""A crowd, a high frame rate or long features shorten the horizon, in place of taking more memory."""
_BYTES_PER_FRAME, _BYTES_PER_FACE = 1500, 2000
"""About what Python's objects take, without the features."""


@dataclass(slots=True)
class _Waiting:
    frame: ObservedFrame
    timing: Timing
    timestamp_ms: float

    @property
    def size(self) -> int:
        return _BYTES_PER_FRAME + sum(_BYTES_PER_FACE + face.features.nbytes for face in self.frame.faces)


@dataclass(slots=True)
class Lookahead:
    """All that a `Foresight` remembers."""

    scout: State = field(default_factory=State)
    waiting: deque[_Waiting] = field(default_factory=deque)


class Foresight:
    """It takes a sequence's `plan` and `apply`, but results come later: the last of them from `flush`."""

    def __init__(self, sequence: Sequence, lookahead: Lookahead | None = None) -> None:
        self._sequence, options, lookahead = sequence, sequence.options, lookahead or Lookahead()
        seeks_baselines = options.baseline == "auto" and sequence.model.neutral is not None
        self._scout = (
            Sequence(sequence.model, options.model_copy(update={"gestures": []}), lookahead.scout)
            if seeks_baselines
            else None
        )
        self._waiting, self._waiting_bytes = lookahead.waiting, sum(each.size for each in lookahead.waiting)

    def plan(self, timing: Timing) -> Plan:
        return (self._scout or self._sequence).plan(timing)

    def apply(self, frame: ObservedFrame, timing: Timing) -> Iterator[FrameResult]:
        """The results of the frames that have waited long enough."""
        if self._scout is None:
            yield self._sequence.apply(frame, timing)
            return
        timestamp_ms = self._look_ahead(self._scout, frame, timing)
        self._waiting.append(_Waiting(frame, timing, timestamp_ms))
        self._waiting_bytes += self._waiting[-1].size
        while self._waiting and (
            timestamp_ms - self._waiting[0].timestamp_ms >= HORIZON_MS
            or self._waiting_bytes > _MOST_WAITING_BYTES
        ):
            yield self._next_result()

    def flush(self) -> Iterator[FrameResult]:
        while self._waiting:
            yield self._next_result()

    def _look_ahead(self, scout: Sequence, frame: ObservedFrame, timing: Timing) -> float:
        """Returns the frame's time."""
        step, pairs = scout.scout(frame, timing)
        for track, face in pairs:
            face.foreseen = Foreseen(track.found, track.usual, track.attention)
        for face in frame.faces:
            if face.fit.mesh is not None:
                face.fit = replace(face.fit, mesh=None)
        return step.timestamp_ms

    def _next_result(self) -> FrameResult:
        waiting = self._waiting.popleft()
        self._waiting_bytes -= waiting.size
        return self._sequence.apply(waiting.frame, waiting.timing)
