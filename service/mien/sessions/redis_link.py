"""The connection to Redis, Valkey or a cluster: short deadlines, and one retry that callers know about."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import Any

from redis import RedisError
from redis.asyncio import Redis, RedisCluster
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import OutOfMemoryError, RedisClusterException

from mien.sessions.store import unavailable

AnyRedis = Redis | RedisCluster

_ATTEMPT_S = 0.8
_OPTIONS: dict[str, Any] = {
    # The library's own retries would repeat a script unseen, and its socket timeouts cost a task a command.
    "retry": Retry(NoBackoff(), 0),
    "socket_timeout": None,
    "socket_connect_timeout": _ATTEMPT_S / 2,
    # Each request holds at most one connection; the default pool raises at 100.
    "max_connections": 10_000,
    "protocol": 2,
}
_logger = logging.getLogger(__name__)


class RedisLink:
    def __init__(self, url: str) -> None:
        self._url = url
        self._client: AnyRedis | None = None
        self._failing = False

    async def call(self, command: Callable[[AnyRedis], Awaitable[Any]]) -> tuple[Any, bool]:
        """The reply, and whether the command was sent twice."""
        for repeated in (False, True):
            try:
                async with asyncio.timeout(_ATTEMPT_S):
                    reply = await command(self._client or await self._connect())
            except (RedisError, RedisClusterException, OSError) as error:
                failure = error
                await self._forget_connections(error)
            else:
                self._failing = False
                return reply, repeated
        if not self._failing:
            # The type alone: a server's message may quote the command, and so a password or a record.
            _logger.warning("Redis is unavailable", extra={"cause": type(failure).__name__})
        self._failing = True
        raise unavailable("is full" if isinstance(failure, OutOfMemoryError) else "did not answer")

    async def close(self) -> None:
        if self._client:
            await self._client.aclose()

    async def _connect(self) -> AnyRedis:
        async with Redis.from_url(self._url, **_OPTIONS) as probe:
            clustered = (await probe.info("cluster")).get("cluster_enabled")
        if self._client is None:
            kind = RedisCluster if clustered else Redis
            self._client = kind.from_url(self._url, **_OPTIONS)
        return self._client

    async def _forget_connections(self, error: Exception) -> None:
        """After a restart every idle connection is dead; after a silence the cluster's map may be stale."""
        if isinstance(self._client, Redis):
            await self._client.connection_pool.disconnect(inuse_connections=False)
        elif self._client and isinstance(error, TimeoutError):
            await self._client.aclose()
