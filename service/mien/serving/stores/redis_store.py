"""A store in Redis. A record is one hash, which only a compare-and-set script changes."""

import hashlib
import itertools
import logging
from collections.abc import Sequence
from importlib import resources
from string import Template
from typing import Any
from weakref import WeakValueDictionary

from redis.exceptions import NoScriptError
from zstandard import ZstdError

from mien.serving.stores.differences import Base
from mien.serving.stores.redis_link import RedisLink, Send
from mien.serving.stores.shared_connection import Word
from mien.serving.stores.store import (
    NO_ATTACHMENTS,
    OUTBOX_LENGTH,
    OUTBOX_TTL_MS,
    WRITE_ID_BYTES,
    Attachments,
    Stored,
    damaged,
    new_write_id,
    no_such_session,
    unavailable,
)

WRITES_TO_A_BASE = 48
"""With fewer, the bases cost more bytes than they save; with more, the differences and the list of ids do."""
_WRITTEN, _FORGOTTEN = 1, -1
_FULL_FOR_SESSIONS, _FULL_FOR_FRAMES = 0.75, 0.9
"""Of `maxmemory`, where Redis would evict. The gap is room for the sessions that exist to grow."""
_logger = logging.getLogger(__name__)


class RedisStore:
    def __init__(self, url: str) -> None:
        self.link = RedisLink(url)
        self.records, self.sets = RedisRecords(self.link), RedisSets(self.link)
        self._evicting_share, self._warning = 0.0, ""

    async def increment(self, name: str, counter: str, amount: float) -> None:
        await self.link.ask("HINCRBYFLOAT", _key(name), counter, amount)

    async def counters(self, name: str, counters: Sequence[str]) -> list[float]:
        return [float(value or 0) for value in await self.link.ask("HMGET", _key(name), *counters)]

    async def check(self) -> None:
        # A write, because a full or read-only Redis still answers PING.
        await self.link.ask("SET", _key("ready"), 1, "PX", 1000)
        await self.memory_share()
        if self._evicting_share > _FULL_FOR_SESSIONS:
            raise unavailable("is nearly full, and its maxmemory-policy would then evict live sessions")

    async def memory_share(self) -> float | None:
        """Of the fullest node. A Redis that would evict is treated as full before it does."""
        nodes = await self.link.memory()
        limited = [node for node in nodes if node.limit]
        evicting = [node for node in limited if node.policy != "noeviction"]
        self._evicting_share = max((node.used / node.limit for node in evicting), default=0)
        self.records.is_full = self._evicting_share > _FULL_FOR_FRAMES
        if not nodes:
            self._warn("Redis refuses INFO, so evictions cannot be foreseen. Allow this user +info.")
        elif self._evicting_share > _FULL_FOR_SESSIONS:
            self._warn("Redis is nearly full and would evict live sessions, so new ones are refused.")
        elif evicting:
            self._warn(
                f"Redis's maxmemory-policy is {evicting[0].policy}. Set noeviction to use all its memory."
            )
        return max((node.used / node.limit for node in limited), default=None)

    async def close(self) -> None:
        await self.link.close()

    def _warn(self, words: str) -> None:
        if words != self._warning:
            _logger.warning(words)
        self._warning = words


class _Script:
    def __init__(self, file: str) -> None:
        text = Template(resources.files(__package__).joinpath(file).read_text("utf-8"))
        self._text = text.substitute(OUTBOX_LENGTH=OUTBOX_LENGTH, OUTBOX_TTL_MS=OUTBOX_TTL_MS)
        self.sha = hashlib.sha1(self._text.encode(), usedforsecurity=False).hexdigest()

    async def run(self, link: RedisLink, keys: list[str], *arguments: Word) -> tuple[Any, bool]:
        """Its answer, and whether it was tried twice."""

        async def run(send: Send) -> Any:
            try:
                return await send("EVALSHA", self.sha, len(keys), *keys, *arguments)
            except NoScriptError:
                # EVAL loads it on just the node that needs it; SCRIPT LOAD would need the whole cluster up.
                return await send("EVAL", self._text, len(keys), *keys, *arguments)

        return await link.call(run)


RECORD_SCRIPT, _OUTBOX_SCRIPT, _SETS_SCRIPT = (
    _Script("record.lua"),
    _Script("outbox.lua"),
    _Script("sets.lua"),
)


class RedisRecords:
    def __init__(self, link: RedisLink) -> None:
        self._link, self.is_full = link, False
        self._bases: WeakValueDictionary[str, Base] = WeakValueDictionary()
        """Setting zstd up for a base costs more than using it, so one that a caller still holds is reused."""

    async def read(self, name: str) -> Stored:
        answer, _ = await RECORD_SCRIPT.run(self._link, [_key(name)])
        if answer is None:
            raise no_such_session()
        return self._latest(name, *answer[1:])

    async def write(
        self,
        name: str,
        expected: Stored,
        record: bytes,
        reply: bytes,
        ttl_ms: int | None,
        attached: Attachments = NO_ATTACHMENTS,
    ) -> tuple[bool, Stored]:
        if self.is_full:
            raise unavailable("is full")
        write_id, base, since_base = new_write_id(), expected.base, expected.writes_since_base + 1
        # Before its first reply, a session has too little in common with what follows.
        if base and expected.reply and since_base < WRITES_TO_A_BASE:
            words: list[Word] = [base.difference_to(record, reply)]
        else:
            words, base, since_base = [b"", record, reply], Base(record, reply), 0
            self._bases[name] = base
        keys = [_key(name), _key_beside(name, "outbox")] if attached.messages else [_key(name)]
        if attached.fields or attached.messages:
            pairs = (*attached.fields.items(), *(("", message) for message in attached.messages))
            words += [b""] * (3 - len(words))
            for field, value in pairs:
                words += (field, value)
        answer, repeated = await RECORD_SCRIPT.run(
            self._link, keys, write_id, expected.write_id, ttl_ms or b"", *words
        )
        if answer is None:
            raise no_such_session()
        outcome, seconds, micros, ttl_left, *newer = answer
        if outcome == _WRITTEN:
            now_ms = _milliseconds(seconds, micros)
            return True, Stored(write_id, record, reply, now_ms, ttl_left, base, since_base)
        if outcome == _FORGOTTEN and repeated:
            # So many writes have followed that the first attempt's id would have left the list.
            raise unavailable("lost a reply")
        return False, self._latest(name, seconds, micros, ttl_left, *newer)

    async def fields(self, name: str, fields: Sequence[str]) -> list[bytes | None]:
        exists, *values = await self._link.ask("HMGET", _key(name), "writes", *fields)
        if not exists:
            raise no_such_session()
        return list(values)

    async def time_left_ms(self, name: str) -> float | None:
        left_ms: int = await self._link.ask("PTTL", _key(name))
        return left_ms if left_ms >= 0 else None

    async def delete(self, name: str) -> None:
        # Unlike DEL, it frees a recorded hour without holding other sessions up.
        deleted, repeated = await self._link.call(lambda send: send("UNLINK", _key(name)))
        if not (deleted or repeated):
            raise no_such_session()

    async def next_message(self, name: str, sender: str, lease_ms: int, sent: bytes = b"") -> bytes | None:
        keys = [_key_beside(name, "outbox"), _key_beside(name, "sender")]
        message: bytes | None = (await _OUTBOX_SCRIPT.run(self._link, keys, sender, lease_ms, sent))[0]
        return message

    async def has_messages(self, name: str) -> bool:
        return bool(await self._link.ask("LLEN", _key_beside(name, "outbox")))

    def _latest(
        self,
        name: str,
        seconds: bytes,
        micros: bytes,
        ttl_ms: int,
        writes: bytes,
        record: bytes,
        reply: bytes,
        difference: bytes | None,
    ) -> Stored:
        base = self._bases.get(name)
        if base is None or (base.record, base.reply) != (record, reply):
            base = self._bases[name] = Base(record, reply)
        try:
            record, reply = base.changed_by(difference) if difference else (record, reply)
        except ZstdError:
            raise damaged() from None
        return Stored(
            write_id=writes[:WRITE_ID_BYTES],
            record=record,
            reply=reply,
            now_ms=_milliseconds(seconds, micros),
            ttl_ms=ttl_ms,
            # Release 0.1.0 knows no differences. It would take its own record for the latest version,
            # so the next write replaces that with one that it refuses.
            base=None if difference is None else base,
            writes_since_base=len(writes) // WRITE_ID_BYTES - 1,
        )


class RedisSets:
    def __init__(self, link: RedisLink) -> None:
        self._link = link

    async def add(self, name: str, member: str, in_ms: float = 0) -> int:
        return int(await self._run(name, "add", member, in_ms))

    async def remove(self, name: str, member: str) -> None:
        await self._link.ask("ZREM", _key(name), member)

    async def count(self, name: str) -> int:
        return int(await self._link.ask("ZCARD", _key(name)))

    async def after(self, name: str, time_ms: float, limit: int) -> list[tuple[str, float]]:
        pairs = itertools.batched(await self._run(name, "after", time_ms, limit), 2, strict=True)
        return [(member.decode(), float(score)) for member, score in pairs]

    async def claim_due(self, name: str, lease_ms: int, limit: int) -> tuple[list[str], float]:
        claimed_ms, due = await self._run(name, "claim_due", lease_ms, limit)
        return [member.decode() for member in due], float(claimed_ms)

    async def settle(self, name: str, member: str, claimed_ms: float, in_ms: float | None) -> None:
        await self._run(name, "settle", member, claimed_ms, "" if in_ms is None else in_ms)

    async def _run(self, name: str, *arguments: Word) -> Any:
        return (await _SETS_SCRIPT.run(self._link, [_key(name)], *arguments))[0]


def _key(name: str) -> str:
    return f"mien:{name}"


def _key_beside(name: str, what: str) -> str:
    """A cluster hashes only what is in the braces, so this key is on the record's own shard."""
    return f"mien:{what}:{{{_key(name)}}}"


def _milliseconds(seconds: bytes, micros: bytes) -> float:
    return int(seconds) * 1000 + int(micros) / 1000
