"""The connection to Redis, Valkey or a cluster: short deadlines, and one retry that callers know about."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from redis import RedisError
from redis.asyncio import Redis, RedisCluster
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import OutOfMemoryError, ReadOnlyError, RedisClusterException

from mien.stores.gate import Gate
from mien.stores.store import unavailable

AnyRedis = Redis | RedisCluster

_ATTEMPT_S = 0.8
_OPTIONS: dict[str, Any] = {
    # The library's own retries would repeat a script unseen, and its socket timeouts cost a task a command.
    "retry": Retry(NoBackoff(), 0),
    "socket_timeout": None,
    "socket_connect_timeout": _ATTEMPT_S,
    # The gates limit connections by waiting. The pool would raise, by default at 100.
    "max_connections": 10_000,
    "protocol": 2,
}
_CLUSTER_OPTIONS = _OPTIONS | {
    # Only a timeout of its own makes the library ask the other nodes who has taken a silent one's place.
    "socket_timeout": 0.75 * _ATTEMPT_S,
    "socket_connect_timeout": 0.75 * _ATTEMPT_S,
    "require_full_coverage": False,
}
_logger = logging.getLogger(__name__)


class RedisLink:
    def __init__(self, url: str) -> None:
        self._url = url
        self._client: AnyRedis | None = None
        self._outage: str | None = None
        self._gates: defaultdict[str, Gate] = defaultdict(Gate)

    async def call(self, key: str, command: Callable[[AnyRedis], Awaitable[Any]]) -> tuple[Any, bool]:
        """The reply to a command on `key`, and whether the command was sent twice."""
        failure: type[Exception] | None = None
        for repeated in (False, True):
            try:
                async with asyncio.timeout(_ATTEMPT_S), self._gate_for(key):
                    if failure is ReadOnlyError and isinstance(self._client, Redis):
                        # The server has been demoted, and its name may lead to the new primary by now.
                        await self._client.connection_pool.disconnect(inuse_connections=False)
                    reply = await command(self._client or await self._connect())
            except (RedisError, RedisClusterException, OSError) as error:
                # The type alone: a server's message may quote the command, and so a password or a record.
                failure = type(error)
                cause = failure.__name__
            else:
                self._outage = None
                return reply, repeated
        if cause != self._outage:
            _logger.warning("Redis is unavailable", extra={"cause": cause})
        self._outage = cause
        raise unavailable("is full" if failure is OutOfMemoryError else "did not answer")

    async def close(self) -> None:
        if self._client:
            await self._client.aclose()

    def _gate_for(self, key: str) -> Gate:
        """Each shard has its own, or a silent one would keep the others' commands waiting."""
        node = None
        if isinstance(self._client, RedisCluster):
            with suppress(RedisClusterException):
                node = self._client.get_node_from_key(key)
        return self._gates[node.name if node else ""]

    async def _connect(self) -> AnyRedis:
        async with Redis.from_url(self._url, **_OPTIONS) as probe:
            # Unlike INFO, HELLO is allowed to every user.
            greeting = await probe.execute_command("HELLO", 2)  # type: ignore[no-untyped-call]
        if self._client is None:
            self._client = (
                RedisCluster.from_url(self._url, **_CLUSTER_OPTIONS)
                if b"cluster" in greeting
                else Redis.from_url(self._url, **_OPTIONS)
            )
        return self._client
