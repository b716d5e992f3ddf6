"""One version of a session, and the changes to it that the next write will store. Nothing here waits."""

import math
from dataclasses import dataclass, field
from datetime import UTC, datetime
from time import monotonic

from mien.core.options import Stamp
from mien.core.pipeline.clock import Timing
from mien.core.pipeline.observe import ObservedFrame
from mien.core.pipeline.regions import regions_after
from mien.core.pipeline.sequence import Sequence
from mien.core.results import Event
from mien.core.text import rfc_3339
from mien.errors import OutOfOrderError
from mien.serving.sessions.logs import ARCHIVE, EVENTS, FRAMES, UNANSWERED, compressed
from mien.serving.sessions.record import Record
from mien.serving.stores.store import Stored
from mien.serving.tenants import Tenant
from mien.serving.webhooks import message_of

_GRACE_MS = 3_600_000
"""Long enough for every worker to be restarted, and one of them to find that the session was abandoned."""
_LAST_CALL_MS = 1000
"""A session that has expired with something under way stays this long, for those who follow its events."""
_PACES_TO_IDLE = 2.5
"""A camera that sends a frame a minute has not been abandoned after ten seconds."""
_MOST_FRAMES_AHEAD = 16


@dataclass(slots=True)
class Frame:
    """A frame that is waiting its turn."""

    image: bytes
    stamp: Stamp
    arrived_s: float
    """By `time.monotonic`."""
    by_token: bool = False
    dropped: int = 0
    is_final: bool = False
    """Work on it has begun, or it has been answered."""

    def give_way_to(self, newer: Frame) -> bool:
        """Hand its place in the queue to a newer frame, so that a long wait gives no stale answer."""
        seq, newer_seq = self.stamp.seq, newer.stamp.seq
        if self.is_final or (newer_seq is not None and (seq is None or newer_seq <= seq)):
            return False
        self.image, self.stamp, self.arrived_s = newer.image, newer.stamp, newer.arrived_s
        self.dropped += 1
        return True


@dataclass(slots=True)
class Changes:
    replies: list[bytes] = field(default_factory=list)
    """One for each frame that was applied."""
    events: list[Event] = field(default_factory=list)
    fields: dict[str, bytes] = field(default_factory=dict)
    messages: list[bytes] = field(default_factory=list)
    is_rolled_back: bool = False


@dataclass(slots=True)
class OpenSession:
    id: str
    stored: Stored
    record: Record
    sequence: Sequence
    """It works on the record's state."""
    tenant: Tenant
    replaced_id: bytes = b""
    """If this worker wrote it, the write id of the version before."""
    seen_s: float = field(default_factory=monotonic)
    stored_frames: int = field(init=False)
    is_spent: bool = False
    """Its record may have moved on from `stored`, so no further frame can use it."""
    changes: Changes = field(default_factory=Changes)

    def __post_init__(self) -> None:
        self.stored_frames = self.record.state.frame_count

    @property
    def name(self) -> str:
        return name_of(self.id)

    @property
    def reply(self) -> bytes:
        return self.changes.replies[-1] if self.changes.replies else self.stored.reply

    def timing(self, frame: Frame) -> Timing:
        return Timing(frame.stamp.seq, frame.stamp.timestamp_ms, self.now_ms(frame.arrived_s), frame.dropped)

    def now_ms(self, at_s: float | None = None) -> float:
        """On the store's clock, the one clock that all workers share."""
        return self.stored.now_ms + ((at_s or monotonic()) - self.seen_s) * 1000

    def has(self, frame: Frame) -> bool:
        """Whether it is the latest frame, sent again."""
        return self.record.state.clock.is_repeat(frame.stamp.seq)

    def takes(self, frame: Frame) -> bool:
        """Whether it plainly comes next."""
        clock, stamp = self.record.state.clock, frame.stamp
        is_behind = self.has(frame) or clock.is_past(stamp.seq, stamp.timestamp_ms)
        return not (is_behind or self.lacks(stamp.after) or self.lacks(stamp.ack))

    def lacks(self, seq: int | None) -> bool:
        latest = self.record.state.clock.seq
        return seq is not None and (latest is None or latest < seq)

    def check_follows(self, frame: Frame) -> None:
        if self.lacks(frame.stamp.after):
            clock = self.record.state.clock
            raise OutOfOrderError(
                f"Frame {frame.stamp.after} is not in. Send it again, and then this one.",
                clock.seq,
                clock.timestamp_ms,
            )

    def apply(self, observed: ObservedFrame, frame: Frame, lost_ends: list[Event] | None = None) -> None:
        """With `lost_ends`, the store has fallen back: they end what the client knows to be under way."""
        record, changes, stamp = self.record, self.changes, frame.stamp
        self.check_follows(frame)
        record.is_fed_by_token = frame.by_token
        if is_rolled_back := lost_ends is not None or self.lacks(stamp.ack):
            changes.is_rolled_back = True
            self.interrupt()
        if stamp.after is not None and self.reply:
            changes.fields[UNANSWERED[record.state.frame_count % len(UNANSWERED)]] = compressed(self.reply)
        result = self.sequence.apply(observed, self.timing(frame))
        self._log(result.events)
        if record.untold or is_rolled_back:
            result.events = (record.untold if lost_ends is None else lost_ends) + result.events
            record.untold, result.rolled_back = [], is_rolled_back
        if stamp.regions is not None:
            # The client will use them for the frame that it sends when it hears this answer.
            ahead = 1 if stamp.ack is None else min(max(result.seq - stamp.ack, 1), _MOST_FRAMES_AHEAD)
            plan = self.sequence.next_plan(ahead)
            result.next_regions = regions_after(self.sequence.model.extractor, observed, plan)
        changes.replies.append(result.to_json())
        if record.options.record:
            record.logs.frames = FRAMES.append(changes.fields, record.logs.frames, compressed(self.reply))

    def finish(self, *, by_token: bool = False) -> None:
        self._log(ends := self.sequence.finish())
        if self.record.is_fed_by_token and not by_token:
            # A backend has ended what its browser takes to be under way.
            self.record.untold += ends

    def interrupt(self) -> None:
        self._log(ends := self.sequence.interrupt())
        self.record.untold += ends

    def idle_in_ms(self) -> float | None:
        """How soon it counts as abandoned, or None if nothing would then have to be ended."""
        options, clock = self.record.options, self.record.state.clock
        if options.idle_s is None or not self.record.state.people.tracks:
            return None
        idle_s = min(max(options.idle_s, _PACES_TO_IDLE * clock.pace_s), options.ttl_s)
        return clock.arrived_ms + 1000 * idle_s - self.stored.now_ms

    def next_ttl_ms(self) -> int | None:
        """For the next write, with the record's grace set to match. None keeps the expiry."""
        record, left_ms = self.record, self.stored.ttl_ms - self.record.grace_ms
        earlier_ms, record.grace_ms = record.grace_ms, 0 if self.idle_in_ms() is None else _GRACE_MS
        if self.changes.replies:
            return math.ceil(record.options.ttl_s * 1000) + record.grace_ms
        return (
            None
            if earlier_ms == record.grace_ms
            else max(math.ceil(left_ms), _LAST_CALL_MS) + record.grace_ms
        )

    def _log(self, events: list[Event]) -> None:
        logs, changes, archive = self.record.logs, self.changes, self.sequence.archive
        changes.events += events
        for event in events:
            logs.events = EVENTS.append(changes.fields, logs.events, event.to_json())
            if self.tenant.webhook_url:
                body = event.to_dict() | {"session_id": self.id, "metadata": self.record.options.metadata}
                changes.messages.append(message_of(body, logs.events, self.now_ms()))
        while archive:
            logs.archive = ARCHIVE.append(changes.fields, logs.archive, archive.popleft().to_json())


def name_of(session_id: str) -> str:
    """In the store."""
    return f"session:{session_id}"


def expiry_of(stored: Stored, grace_ms: float = 0) -> str:
    return date_of(stored.now_ms + stored.ttl_ms - grace_ms)


def date_of(unix_ms: float) -> str:
    return rfc_3339(datetime.fromtimestamp(unix_ms / 1000, UTC))
