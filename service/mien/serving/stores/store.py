"""What sessions, jobs and webhooks ask of a store."""

import asyncio
import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from mien.errors import ModelChangedError, SessionNotFoundError, StoreUnavailableError
from mien.serving.stores.differences import Base

WRITE_ID_BYTES = 8
OUTBOX_LENGTH, OUTBOX_TTL_MS = 100_000, 86_400_000
"""For a receiver that stays away: the newest so many messages are kept, for a day after the last."""


class Stored(NamedTuple):
    """One version of a record."""

    write_id: bytes
    """Names the write that made this version. Unlike a counter, it cannot recur after a failover."""
    record: bytes
    reply: bytes
    """The answer to a session's latest frame."""
    now_ms: float
    """The store's clock when it answered, as Unix time."""
    ttl_ms: float
    base: Base | None = None
    """What the next version may be stored as a difference from."""
    writes_since_base: int = 0


NOTHING = Stored(write_id=b"", record=b"", reply=b"", now_ms=0, ttl_ms=0)
"""The version that a write expects if it is to create the record."""


class Attachments(NamedTuple):
    """What is written in the same atomic step as a record."""

    fields: Mapping[str, bytes] = {}
    """They last as long as the record. An empty value removes the field."""
    messages: Sequence[bytes] = ()
    """They join the record's outbox, which outlives it."""


NO_ATTACHMENTS = Attachments()


class Records(Protocol):
    """Records by name, such as `session:<id>`. One that is absent raises SessionNotFoundError."""

    async def read(self, name: str) -> Stored: ...

    async def write(
        self,
        name: str,
        expected: Stored,
        record: bytes,
        reply: bytes,
        ttl_ms: int | None,
        attached: Attachments = NO_ATTACHMENTS,
    ) -> tuple[bool, Stored]:
        """Compare and set: (True, what was written) if `expected` is the latest version, else (False, that
        version). With no `ttl_ms`, the expiry stays as it is."""

    async def fields(self, name: str, fields: Sequence[str]) -> list[bytes | None]: ...

    async def time_left_ms(self, name: str) -> float | None:
        """None if there is no such record."""

    async def delete(self, name: str) -> None: ...

    async def next_message(self, name: str, sender: str, lease_ms: int, sent: bytes = b"") -> bytes | None:
        """The head of the outbox, once `sent` is taken off it. None if it is empty or another sender has it.

        Each call that returns a message keeps other senders away for `lease_ms`.
        """

    async def has_messages(self, name: str) -> bool: ...


class Sets(Protocol):
    """Named sets whose members each have a time, in Unix milliseconds by the store's clock."""

    async def add(self, name: str, member: str, in_ms: float = 0) -> int:
        """Gives the member this time from now, and returns how many members there are."""

    async def remove(self, name: str, member: str) -> None: ...

    async def count(self, name: str) -> int: ...

    async def after(self, name: str, time_ms: float, limit: int) -> list[tuple[str, float]]:
        """The members whose times are later, in order."""

    async def claim_due(self, name: str, lease_ms: int, limit: int) -> tuple[list[str], float]:
        """Members whose time has come, and the time that they have instead, `lease_ms` from now."""

    async def settle(self, name: str, member: str, claimed_ms: float, in_ms: float | None) -> None:
        """Gives a claimed member a new time, or with None removes it, unless it has been added since."""


class Store(Protocol):
    """Every call may raise StoreUnavailableError."""

    @property
    def records(self) -> Records: ...

    @property
    def sets(self) -> Sets: ...

    async def increment(self, name: str, counter: str, amount: float) -> None: ...

    async def counters(self, name: str, counters: Sequence[str]) -> list[float]: ...

    async def check(self) -> None:
        """Raise unless a new session could be written now."""

    async def memory_share(self) -> float | None:
        """How full it is, if it has a limit and tells."""

    async def close(self) -> None: ...


async def let_frames_pass() -> None:
    """Between the steps of long work on a store. One in memory never waits, and so would hold the loop."""
    await asyncio.sleep(0)


def new_write_id() -> bytes:
    return os.urandom(WRITE_ID_BYTES)


def no_such_session() -> SessionNotFoundError:
    return SessionNotFoundError("There is no such session; it may have expired. Create a new one.")


def damaged() -> ModelChangedError:
    return ModelChangedError("What the store holds of this session is damaged. Create a new one.")


def unavailable(reason: str) -> StoreUnavailableError:
    return StoreUnavailableError(
        f"The session store {reason}. Try again shortly; a frame may have been applied, so keep its seq."
    )
