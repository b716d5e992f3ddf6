"""A Redis Cluster, through the library's own client, which follows keys as they move between shards."""

import asyncio
from collections import defaultdict
from contextlib import suppress
from time import monotonic
from typing import Any

from redis.asyncio import RedisCluster
from redis.exceptions import RedisClusterException

from mien.serving.stores.shared_connection import Word

_FIRST_WIDTH, _FULL_WIDTH = 8, 256
_WIDEN_EVERY_S = 0.02


class Cluster:
    def __init__(self, url: str, timeout_s: float, options: dict[str, Any]) -> None:
        # Only a timeout of its own makes the library ask the other nodes who has taken a silent one's place.
        timeouts = {"socket_timeout": 0.75 * timeout_s, "socket_connect_timeout": 0.75 * timeout_s}
        # The gates limit connections by waiting. The pool would raise, by default at 100.
        self._client = RedisCluster.from_url(
            url,
            max_connections=10_000,
            require_full_coverage=False,
            # The URL's own node stays known, so that the cluster is found again if every address changes.
            dynamic_startup_nodes=False,
            **options | timeouts,
        )
        self._timeout_s = timeout_s
        self._gates: defaultdict[str, _Gate] = defaultdict(_Gate)

    async def send(self, *command: Word) -> Any:
        key = command[3 if command[0] in ("EVAL", "EVALSHA") else 1]
        async with asyncio.timeout(self._timeout_s), self._gate_for(str(key)):
            return await self._client.execute_command(*command)

    async def memory(self) -> list[dict[str, Any]]:
        """`INFO memory` of each primary. One that is down must not stop the other shards' sessions."""
        async with asyncio.timeout(self._timeout_s):
            await self._client.initialize()
            asked = (self._client.info("memory", target_nodes=node) for node in self._client.get_primaries())
            answers = await asyncio.gather(*asked, return_exceptions=True)
        return [answer for answer in answers if isinstance(answer, dict)]

    async def close(self) -> None:
        await self._client.aclose()

    def _gate_for(self, key: str) -> _Gate:
        """Each shard has its own, or a silent one would keep the others' commands waiting."""
        node = None
        with suppress(RedisClusterException):
            node = self._client.get_node_from_key(key)
        return self._gates[node.name if node else ""]


class _Gate:
    """Limits the commands in flight: few at first, and more while they succeed and others are waiting.

    Without it, a burst opens a connection for each request. Under TLS those handshakes hold each other up
    until every one has died with its request, and the next burst finds the pool as cold as before.
    """

    def __init__(self) -> None:
        self._places = asyncio.Semaphore(_FIRST_WIDTH)
        self._width, self._widened_s = _FIRST_WIDTH, 0.0

    async def __aenter__(self) -> None:
        await self._places.acquire()

    async def __aexit__(self, _: object, error: BaseException | None, __: object) -> None:
        if error and self._width > _FIRST_WIDTH:
            # The connection has gone with the command, and so does its place.
            self._width -= 1
            return
        is_needed = not error and self._places.locked() and self._width < _FULL_WIDTH
        if is_needed and monotonic() > self._widened_s + _WIDEN_EVERY_S:
            self._width, self._widened_s = self._width + 1, monotonic()
            self._places.release()
        self._places.release()
