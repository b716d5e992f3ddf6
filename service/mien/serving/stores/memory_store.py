"""A store in this process's memory, for a server that has no Redis."""

import asyncio
import heapq
import time
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from mien.serving.stores.store import (
    NO_ATTACHMENTS,
    NOTHING,
    OUTBOX_LENGTH,
    OUTBOX_TTL_MS,
    Attachments,
    Stored,
    new_write_id,
    no_such_session,
    unavailable,
)

_ROOM_BYTES = 2**28
"""For events, recorded frames and undelivered webhooks together: about four recorded hours."""
_BYTES_PER_FIELD = 130
"""Python's objects for its name and value, and its place in the dictionary."""


class MemoryStore:
    def __init__(self) -> None:
        self.records, self.sets = MemoryRecords(), MemorySets()
        self._counters = defaultdict[tuple[str, str], float](float)

    async def increment(self, name: str, counter: str, amount: float) -> None:
        self._counters[name, counter] += amount

    async def counters(self, name: str, counters: Sequence[str]) -> list[float]:
        return [self._counters[name, counter] for counter in counters]

    async def check(self) -> None:
        self.records.check_room()

    async def memory_share(self) -> float:
        return self.records.attached_bytes / _ROOM_BYTES

    async def close(self) -> None:
        """There is no connection, and the timers end with the loop."""


@dataclass(slots=True)
class _Entry:
    write_id: bytes = b""
    record: bytes = b""
    reply: bytes = b""
    expires_s: float = 0.0
    expiry: asyncio.TimerHandle | None = None
    fields: dict[str, bytes] = field(default_factory=dict)

    @property
    def ttl_ms(self) -> float:
        return (self.expires_s - time.monotonic()) * 1000

    def as_stored(self) -> Stored:
        return Stored(self.write_id, self.record, self.reply, _now_ms(), self.ttl_ms)


class MemoryRecords:
    def __init__(self) -> None:
        self._entries: dict[str, _Entry] = {}
        self._outboxes: dict[str, deque[bytes]] = {}
        self._outbox_ends_ms: dict[str, float] = {}
        self.attached_bytes = 0

    def check_room(self) -> None:
        if self.attached_bytes > _ROOM_BYTES:
            raise unavailable("is full")

    async def read(self, name: str) -> Stored:
        return self._entry(name).as_stored()

    async def write(
        self,
        name: str,
        expected: Stored,
        record: bytes,
        reply: bytes,
        ttl_ms: int | None,
        attached: Attachments = NO_ATTACHMENTS,
    ) -> tuple[bool, Stored]:
        entry = self._entries.setdefault(name, _Entry()) if expected is NOTHING else self._entry(name)
        if entry.write_id != expected.write_id:
            return False, entry.as_stored()
        if attached.fields or attached.messages:
            self._attach(name, entry, attached)
        entry.write_id, entry.record, entry.reply = new_write_id(), record, reply
        if ttl_ms is not None:
            earlier_s, entry.expires_s = entry.expires_s, time.monotonic() + ttl_ms / 1000
            # A timer that comes too early is set again then, which costs less than a new one for each frame.
            if entry.expiry is None or entry.expires_s < earlier_s:
                self._expire(name)
        return True, entry.as_stored()

    async def fields(self, name: str, fields: Sequence[str]) -> list[bytes | None]:
        return list(map(self._entry(name).fields.get, fields))

    async def time_left_ms(self, name: str) -> float | None:
        return self._entries[name].ttl_ms if name in self._entries else None

    async def delete(self, name: str) -> None:
        self._entry(name).expires_s = 0
        self._expire(name)

    async def next_message(self, name: str, sender: str, lease_ms: int, sent: bytes = b"") -> bytes | None:
        """One process has one sender, so there is nobody to keep away."""
        outbox = self._outboxes.get(name, deque())
        while outbox and self._outbox_ends_ms[name] < _now_ms():
            self.attached_bytes -= _size(outbox.popleft())
        if outbox and outbox[0] == sent:
            self.attached_bytes -= _size(outbox.popleft())
        if not outbox:
            self._outboxes.pop(name, None)
            self._outbox_ends_ms.pop(name, None)
        return outbox[0] if outbox else None

    async def has_messages(self, name: str) -> bool:
        return name in self._outboxes

    def _entry(self, name: str) -> _Entry:
        if name not in self._entries:
            raise no_such_session()
        return self._entries[name]

    def _attach(self, name: str, entry: _Entry, attached: Attachments) -> None:
        self.check_room()
        for key, value in attached.fields.items():
            self.attached_bytes += _size(value) - _size(entry.fields.pop(key, b""))
            if value:
                entry.fields[key] = value
        for message in attached.messages:
            self._outbox_ends_ms[name] = _now_ms() + OUTBOX_TTL_MS
            (outbox := self._outboxes.setdefault(name, deque())).append(message)
            self.attached_bytes += _size(message) - _size(
                outbox.popleft() if len(outbox) > OUTBOX_LENGTH else b""
            )

    def _expire(self, name: str) -> None:
        """Now, or when its time comes."""
        entry = self._entries[name]
        if entry.expiry:
            entry.expiry.cancel()
        if entry.ttl_ms > 0:
            entry.expiry = asyncio.get_running_loop().call_later(entry.ttl_ms / 1000, self._expire, name)
        else:
            self.attached_bytes -= sum(map(_size, self._entries.pop(name).fields.values()))


class MemorySets:
    def __init__(self) -> None:
        self._sets = defaultdict[str, dict[str, float]](dict)

    async def add(self, name: str, member: str, in_ms: float = 0) -> int:
        self._sets[name][member] = _now_ms() + in_ms
        return len(self._sets[name])

    async def remove(self, name: str, member: str) -> None:
        self._sets[name].pop(member, None)

    async def count(self, name: str) -> int:
        return len(self._sets[name])

    async def after(self, name: str, time_ms: float, limit: int) -> list[tuple[str, float]]:
        later = (each for each in self._sets[name].items() if each[1] > time_ms)
        return heapq.nsmallest(limit, later, key=lambda each: each[1])

    async def claim_due(self, name: str, lease_ms: int, limit: int) -> tuple[list[str], float]:
        times, now_ms = self._sets[name], _now_ms()
        due = [member for member, time_ms in times.items() if time_ms <= now_ms][:limit]
        times.update(dict.fromkeys(due, now_ms + lease_ms))
        return due, now_ms + lease_ms

    async def settle(self, name: str, member: str, claimed_ms: float, in_ms: float | None) -> None:
        if self._sets[name].get(member) == claimed_ms:
            await (self.remove(name, member) if in_ms is None else self.add(name, member, in_ms))


def _now_ms() -> float:
    return time.time() * 1000


def _size(value: bytes) -> int:
    return len(value) and len(value) + _BYTES_PER_FIELD
