"""Sessions in Redis: one hash each, changed only by a compare-and-set script."""

import asyncio
import hashlib
from importlib import resources
from typing import Any
from weakref import WeakValueDictionary

from redis.exceptions import NoScriptError
from zstandard import ZstdError

from mien.serving.stores.differences import Base
from mien.serving.stores.redis_link import RedisLink, Send
from mien.serving.stores.store import (
    WRITE_ID_BYTES,
    Stored,
    from_later_release,
    new_write_id,
    no_such_session,
    too_many_sessions,
    unavailable,
)

_SCRIPT = resources.files(__package__).joinpath("session.lua").read_text("utf-8")
_SCRIPT_SHA = hashlib.sha1(_SCRIPT.encode(), usedforsecurity=False).hexdigest()
_WRITTEN, _FORGOTTEN = 1, -1
_NOTHING = Stored(write_id=b"", record=b"", reply=b"", now_ms=0, ttl_ms=0)
WRITES_TO_A_BASE = 48
"""With fewer, the bases cost more bytes than they save; with more, the differences and the list of ids do."""

_INDEX = "mien:sessions"
"""Every session by the time it was last known to expire. Frames leave it alone, so they touch one key."""
_SWEEP = 64
_PROBE = "mien:ready"


class RedisStore:
    def __init__(self, url: str, max_sessions: int) -> None:
        self._link, self._max_sessions = RedisLink(url), max_sessions
        self._bases: WeakValueDictionary[str, Base] = WeakValueDictionary()
        """Setting zstd up for a base costs more than using it, so one that a caller still holds is reused."""

    async def create(self, session_id: str, record: bytes, ttl_ms: int) -> Stored:
        _, stored = await self.write(session_id, _NOTHING, record, b"", ttl_ms)
        count, _ = await self._link.call(lambda send: _enter_in_index(send, session_id, stored))
        if count > self._max_sessions:
            await self.delete(session_id)
            raise too_many_sessions(self._max_sessions)
        return stored

    async def read(self, session_id: str) -> Stored:
        (_, *answer), _ = await self._run_script(session_id)
        return self._latest(session_id, *answer)

    async def write(
        self, session_id: str, expected: Stored, record: bytes, reply: bytes, ttl_ms: int | None
    ) -> tuple[bool, Stored]:
        write_id, base, since_base = new_write_id(), expected.base, expected.writes_since_base + 1
        # Before its first reply, a session has too little in common with what follows.
        if base and expected.reply and since_base < WRITES_TO_A_BASE:
            version = [base.difference_to(record, reply)]
        else:
            version, base, since_base = [b"", record, reply], Base(record, reply), 0
            self._bases[session_id] = base
        (outcome, seconds, micros, ttl_left, *newer), repeated = await self._run_script(
            session_id, write_id, expected.write_id, ttl_ms or b"", *version
        )
        if outcome == _WRITTEN:
            now_ms = _milliseconds(seconds, micros)
            return True, Stored(write_id, record, reply, now_ms, ttl_left, base, since_base)
        if outcome == _FORGOTTEN and repeated:
            # So many writes have followed that the first attempt's id would have left the list.
            raise unavailable("lost a reply")
        return False, self._latest(session_id, seconds, micros, ttl_left, *newer)

    async def delete(self, session_id: str) -> None:
        deleted, repeated = await self._link.call(lambda send: send("DEL", _key(session_id)))
        await self._link.call(lambda send: send("ZREM", _INDEX, session_id))
        if not (deleted or repeated):
            raise no_such_session()

    async def check(self) -> None:
        # A write, because a full or read-only Redis still answers PING.
        await self._link.call(lambda send: send("SET", _PROBE, 1, "PX", 1000))

    async def close(self) -> None:
        await self._link.close()

    def _latest(
        self,
        session_id: str,
        seconds: bytes,
        micros: bytes,
        ttl_ms: int,
        writes: bytes,
        record: bytes,
        reply: bytes,
        difference: bytes | None,
    ) -> Stored:
        base = self._bases.get(session_id)
        if base is None or (base.record, base.reply) != (record, reply):
            base = self._bases[session_id] = Base(record, reply)
        try:
            record, reply = base.changed_by(difference) if difference else (record, reply)
        except ZstdError:
            raise from_later_release() from None
        return Stored(
            write_id=writes[:WRITE_ID_BYTES],
            record=record,
            reply=reply,
            now_ms=_milliseconds(seconds, micros),
            ttl_ms=ttl_ms,
            # A release that knows no differences wrote this. It would take its own record for the latest
            # version, so the next write replaces that with one that it refuses.
            base=None if difference is None else base,
            writes_since_base=len(writes) // WRITE_ID_BYTES - 1,
        )

    async def _run_script(self, session_id: str, *arguments: bytes | int) -> tuple[list[Any], bool]:
        async def run(send: Send) -> Any:
            try:
                return await send("EVALSHA", _SCRIPT_SHA, 1, _key(session_id), *arguments)
            except NoScriptError:
                # EVAL loads it on just the node that needs it; SCRIPT LOAD would need the whole cluster up.
                return await send("EVAL", _SCRIPT, 1, _key(session_id), *arguments)

        answer, repeated = await self._link.call(run)
        if answer is None:
            raise no_such_session()
        return answer, repeated


async def _enter_in_index(send: Send, session_id: str, stored: Stored) -> int:
    """Add a session, correct some entries that have fallen due, and count the rest."""
    due, index_ttl_ms = await asyncio.gather(
        send("ZRANGEBYSCORE", _INDEX, 0, stored.now_ms, "LIMIT", 0, _SWEEP), send("PTTL", _INDEX)
    )
    ttls_ms = await asyncio.gather(*(send("PTTL", _key(other.decode())) for other in due))
    entries = dict(zip(due, ttls_ms, strict=True)) | {session_id: stored.ttl_ms}
    await asyncio.gather(
        *(
            send("ZREM", _INDEX, other) if ttl_ms < 0 else send("ZADD", _INDEX, stored.now_ms + ttl_ms, other)
            for other, ttl_ms in entries.items()
        )
    )
    longest_ms = int(max(*entries.values(), index_ttl_ms, 1))
    _, count = await asyncio.gather(send("PEXPIRE", _INDEX, longest_ms), send("ZCARD", _INDEX))
    return int(count)


def _key(session_id: str) -> str:
    return f"mien:session:{session_id}"


def _milliseconds(seconds: bytes, micros: bytes) -> float:
    return int(seconds) * 1000 + int(micros) / 1000
