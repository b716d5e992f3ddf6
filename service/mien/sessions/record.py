"""All that is kept of a session, and the rules for numbering and timing its frames."""

from contextlib import suppress
from dataclasses import dataclass, field

from pydantic import ValidationError

from mien.errors import ModelChangedError, OutOfOrderError
from mien.jsonable import Jsonable
from mien.model import Model
from mien.options import SessionOptions, Stamp
from mien.pipeline.observe import Plan, Sighting
from mien.pipeline.track import Moment
from mien.pipeline.update import State, plan, summarize, update
from mien.results import FrameResult, Summary
from mien.temporal.filter import FRAME_S

FORMAT_VERSION = 1


@dataclass(slots=True)
class Arrival:
    stamp: Stamp
    clock_ms: float = 0.0
    """When the frame came, on any clock that the whole session shares."""
    dropped: int = 0
    """Frames skipped just before it."""


@dataclass(slots=True)
class Record(Jsonable):
    options: SessionOptions
    model_version: str
    format_version: int = FORMAT_VERSION
    last_seq: int | None = None
    last_timestamp_ms: float | None = None
    last_arrival_ms: float = 0.0
    state: State = field(default_factory=State)

    @classmethod
    def read(cls, stored: bytes) -> "Record":
        with suppress(ValidationError):
            if (record := cls.from_json(stored)).format_version == FORMAT_VERSION:
                return record
        raise ModelChangedError("Another release of mien began this session. Create a new one.")

    def is_repeat(self, stamp: Stamp) -> bool:
        return stamp.seq is not None and stamp.seq == self.last_seq

    def is_older(self, stamp: Stamp) -> bool:
        pairs = (stamp.seq, self.last_seq), (stamp.timestamp_ms, self.last_timestamp_ms)
        return any(given is not None and last is not None and given < last for given, last in pairs)

    def plan(self, arrival: Arrival) -> Plan:
        return plan(self.state, self.options, self._moment(arrival))

    def apply(self, model: Model, sighting: Sighting, arrival: Arrival) -> FrameResult:
        moment, seq = self._moment(arrival), arrival.stamp.seq
        if seq is None:
            seq = 0 if self.last_seq is None else self.last_seq + 1
        result = update(self.state, model, self.options, sighting, moment, seq)
        result.dropped = arrival.dropped
        self.last_seq, self.last_timestamp_ms = seq, moment.timestamp_ms
        self.last_arrival_ms = max(arrival.clock_ms, self.last_arrival_ms)
        return result

    def trim(self) -> None:
        self.state.history.trim(self.state.tracks)

    def summarize(self, model: Model) -> Summary:
        return summarize(self.state, model, self.options)

    def _moment(self, arrival: Arrival) -> Moment:
        if self.is_older(arrival.stamp):
            raise OutOfOrderError(
                f"The session is already at seq {self.last_seq} and {self.last_timestamp_ms} ms. "
                "Send numbered frames one at a time, in order.",
                self.last_seq,
                self.last_timestamp_ms,
            )
        last, timestamp, shortest_s = self.last_timestamp_ms, arrival.stamp.timestamp_ms, 0.0
        if timestamp is None and self.options.fps:
            timestamp = (last or 0.0) + (arrival.dropped + (last is not None)) * 1000 / self.options.fps
        elif timestamp is None:
            waited = round(max(arrival.clock_ms - self.last_arrival_ms, 0.0), 3)
            timestamp = 0.0 if last is None else last + waited
            shortest_s = FRAME_S * (arrival.dropped + 1)
        elapsed_ms = 0.0 if last is None else timestamp - last
        duration_s = max(elapsed_ms / 1000, shortest_s)
        return Moment(timestamp, elapsed_ms, self.state.clock_s + duration_s, duration_s)
