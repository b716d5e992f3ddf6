"""What the session rules ask of a store."""

import os
from typing import NamedTuple, Protocol

from mien.errors import ModelChangedError, OverloadedError, SessionNotFoundError, StoreUnavailableError
from mien.serving.stores.differences import Base

WRITE_ID_BYTES = 8


class Stored(NamedTuple):
    write_id: bytes
    """Names the write that made this version. Unlike a counter, it cannot recur after a failover."""
    record: bytes
    reply: bytes
    """The answer to the latest frame."""
    now_ms: float
    """The store's clock when it answered, as Unix time."""
    ttl_ms: float
    base: Base | None = None
    """What the next version may be stored as a difference from."""
    writes_since_base: int = 0


class Store(Protocol):
    """Each method may raise StoreUnavailableError; `read`, `write` and `delete` SessionNotFoundError too."""

    async def create(self, session_id: str, record: bytes, ttl_ms: int) -> Stored: ...

    async def read(self, session_id: str) -> Stored: ...

    async def write(
        self, session_id: str, expected: Stored, record: bytes, reply: bytes, ttl_ms: int | None
    ) -> tuple[bool, Stored]:
        """Compare and set: (True, what was written) if `expected` is the latest version, else (False, that
        version). With no `ttl_ms`, the expiry stays as it is."""

    async def delete(self, session_id: str) -> None: ...

    async def check(self) -> None:
        """Raise unless a write would succeed now."""

    async def close(self) -> None: ...


def new_write_id() -> bytes:
    return os.urandom(WRITE_ID_BYTES)


def no_such_session() -> SessionNotFoundError:
    return SessionNotFoundError("There is no such session; it may have expired. Create a new one.")


def from_later_release() -> ModelChangedError:
    return ModelChangedError("A later release of mien wrote this session. Create a new one.")


def too_many_sessions(limit: int) -> OverloadedError:
    return OverloadedError(f"There are already {limit:,} sessions. Delete finished ones, or try again later.")


def unavailable(reason: str) -> StoreUnavailableError:
    return StoreUnavailableError(
        f"The session store {reason}. Try again shortly; a frame may have been applied, so keep its seq."
    )
