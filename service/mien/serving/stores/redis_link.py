"""The link to Redis, Valkey or a cluster: short deadlines, and one retry that callers know about."""

import logging
from collections.abc import Awaitable, Callable
from typing import Any

from redis import RedisError
from redis.asyncio import ConnectionPool
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import OutOfMemoryError, RedisClusterException

from mien.serving.stores.cluster import Cluster
from mien.serving.stores.shared_connection import SharedConnection
from mien.serving.stores.store import unavailable

Send = Callable[..., Awaitable[Any]]
"""Takes the words of one command, and gives its reply."""

_ATTEMPT_S = 0.8
_OPTIONS: dict[str, Any] = {
    # The library's own retries would repeat a script unseen, and its socket timeouts cost a task a command.
    "retry": Retry(NoBackoff(), 0),
    "socket_timeout": None,
    "socket_connect_timeout": _ATTEMPT_S,
    "protocol": 2,
}
_logger = logging.getLogger(__name__)


class RedisLink:
    def __init__(self, url: str) -> None:
        self._url = url
        self._named_server: SharedConnection | None = None
        self._route: SharedConnection | Cluster | None = None
        self._outage: str | None = None

    async def call(self, commands: Callable[[Send], Awaitable[Any]]) -> tuple[Any, bool]:
        """What `commands` gives, and whether it was tried twice."""
        for repeated in (False, True):
            try:
                reply = await commands((self._route or await self._find_route()).send)
            except (RedisError, RedisClusterException, OSError) as error:
                # The type alone: a server's message may quote the command, and so a password or a record.
                failure = type(error)
            else:
                self._outage = None
                return reply, repeated
        if failure.__name__ != self._outage:
            _logger.warning("Redis is unavailable", extra={"cause": failure.__name__})
        self._outage = failure.__name__
        raise unavailable("is full" if failure is OutOfMemoryError else "did not answer")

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
