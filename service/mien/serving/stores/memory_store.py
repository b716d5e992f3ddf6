"""Sessions in this process's memory."""

import asyncio
import time
from dataclasses import dataclass

from mien.serving.stores.store import Stored, new_write_id, no_such_session, too_many_sessions


@dataclass(slots=True)
class _Entry:
    write_id: bytes
    record: bytes
    reply: bytes
    expiry: asyncio.TimerHandle
    expires_s: float

    def as_stored(self) -> Stored:
        ttl_ms = (self.expires_s - time.monotonic()) * 1000
        return Stored(self.write_id, self.record, self.reply, time.time() * 1000, ttl_ms)


class MemoryStore:
    def __init__(self, max_sessions: int) -> None:
        self._max_sessions = max_sessions
        self._entries: dict[str, _Entry] = {}

    async def create(self, session_id: str, record: bytes, ttl_ms: int) -> Stored:
        if len(self._entries) >= self._max_sessions:
            raise too_many_sessions(self._max_sessions)
        entry = _Entry(new_write_id(), record, b"", *self._expire_in(session_id, ttl_ms))
        self._entries[session_id] = entry
        return entry.as_stored()

    async def read(self, session_id: str) -> Stored:
        return self._entry(session_id).as_stored()

    async def write(
        self, session_id: str, expected: Stored, record: bytes, reply: bytes, ttl_ms: int | None
    ) -> tuple[bool, Stored]:
        entry = self._entry(session_id)
        if entry.write_id != expected.write_id:
            return False, entry.as_stored()
        entry.write_id, entry.record, entry.reply = new_write_id(), record, reply
        if ttl_ms is not None:
            entry.expiry.cancel()
            entry.expiry, entry.expires_s = self._expire_in(session_id, ttl_ms)
        return True, entry.as_stored()

    async def delete(self, session_id: str) -> None:
        self._entry(session_id).expiry.cancel()
        del self._entries[session_id]

    async def check(self) -> None:
        """Memory is always at hand."""

    async def close(self) -> None:
        for session_id in list(self._entries):
            await self.delete(session_id)

    def _entry(self, session_id: str) -> _Entry:
        if session_id not in self._entries:
            raise no_such_session()
        return self._entries[session_id]

    def _expire_in(self, session_id: str, ttl_ms: int) -> tuple[asyncio.TimerHandle, float]:
        timer = asyncio.get_running_loop().call_later(ttl_ms / 1000, self._entries.pop, session_id)
        return timer, time.monotonic() + ttl_ms / 1000
