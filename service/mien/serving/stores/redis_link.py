"""The link to Redis, Valkey or a cluster: short deadlines, and one retry that callers know about."""

import logging
import ssl
from collections.abc import Awaitable, Callable
from time import monotonic
from typing import Any, NamedTuple

from redis import RedisError
from redis.asyncio import ConnectionPool
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import OutOfMemoryError, RedisClusterException, ResponseError

from mien.serving.stores.cluster import Cluster
from mien.serving.stores.shared_connection import SharedConnection, Word
from mien.serving.stores.store import unavailable

Send = Callable[..., Awaitable[Any]]
"""Takes the words of one command, and gives its reply."""

_ATTEMPT_S = 0.8
_LOG_AGAIN_S = 60
"""A Redis that is full fails only some commands, so an outage has no clear end."""
_OPTIONS: dict[str, Any] = {
    # The library's own retries would repeat a script unseen, and its socket timeouts cost a task a command.
    "retry": Retry(NoBackoff(), 0),
    "socket_timeout": None,
    "socket_connect_timeout": _ATTEMPT_S,
    "protocol": 2,
}
_logger = logging.getLogger(__name__)


class NodeMemory(NamedTuple):
    used: int
    limit: int
    policy: str


class RedisLink:
    def __init__(self, url: str) -> None:
        self._url = url
        self._named_server: SharedConnection | None = None
        self._route: SharedConnection | Cluster | None = None
        self._logged_cause, self._logged_s = "", 0.0

    async def call(self, commands: Callable[[Send], Awaitable[Any]]) -> tuple[Any, bool]:
        """What `commands` gives, and whether it was tried twice."""
        for repeated in (False, True):
            try:
                reply = await commands((self._route or await self._find_route()).send)
            except (RedisError, RedisClusterException, OSError) as error:
                cause = _cause_of(error)
            else:
                return reply, repeated
        if cause != self._logged_cause or monotonic() > self._logged_s + _LOG_AGAIN_S:
            _logger.warning("Redis is unavailable", extra={"cause": cause})
            self._logged_cause, self._logged_s = cause, monotonic()
        raise unavailable("is full" if cause == OutOfMemoryError.__name__ else "did not answer")

    async def ask(self, *command: Word) -> Any:
        return (await self.call(lambda send: send(*command)))[0]

    async def is_cluster(self) -> bool:
        await self.ask("EXISTS", "mien:ready")
        return isinstance(self._route, Cluster)

    async def memory(self) -> list[NodeMemory]:
        """Of each primary that answers. Empty if this user may not ask."""

        async def ask(send: Send) -> list[dict[str, Any]]:
            try:
                if isinstance(self._route, Cluster):
                    return await self._route.memory()
                lines = (await send("INFO", "memory")).decode().splitlines()
            except ResponseError:
                return []
            return [dict(line.split(":", 1) for line in lines if ":" in line)]

        return [
            NodeMemory(
                # Redis leaves its buffers for replicas and the append-only file out of the limit.
                int(node["used_memory"]) - int(node.get("mem_not_counted_for_evict", 0)),
                int(node.get("maxmemory", 0)),
                node.get("maxmemory_policy", "noeviction"),
            )
            for node in (await self.call(ask))[0]
        ]

    async def close(self) -> None:
        for route in {self._route, self._named_server}:
            if route:
                await route.close()

    async def _find_route(self) -> SharedConnection | Cluster:
        if self._named_server is None:
            pool = ConnectionPool.from_url(self._url, **_OPTIONS)
            self._named_server = SharedConnection(pool.make_connection(), _ATTEMPT_S)  # type: ignore[no-untyped-call]
        # Unlike INFO, HELLO is allowed to every user.
        is_cluster = b"cluster" in await self._named_server.send("HELLO", 2)
        if self._route is None:
            self._route = Cluster(self._url, _ATTEMPT_S, _OPTIONS) if is_cluster else self._named_server
        return self._route


def _cause_of(error: BaseException) -> str:
    """Never the server's own words: they may quote the command, and so a password or a record."""
    reason: BaseException | None = error
    while reason:
        if isinstance(reason, ssl.SSLCertVerificationError):
            return (
                f"Its certificate was refused: {reason.verify_message} "
                "A cluster's nodes must announce the names or addresses that their certificates have."
            )
        reason = reason.__cause__ or reason.__context__
    # Redis 6 wraps whatever stops a script in an error of its own.
    if isinstance(error, ResponseError) and "OOM command not allowed" in str(error):
        return OutOfMemoryError.__name__
    if isinstance(error, ResponseError) and str(error).startswith("unknown command"):
        return "It lacks a command. mien needs Redis 6.2 or later, or Valkey."
    return type(error).__name__
