"""Limits the commands in flight to one Redis server, and so how fast connections to it are opened."""

import asyncio
from time import monotonic

_FIRST_WIDTH, _FULL_WIDTH = 8, 256
_WIDEN_EVERY_S = 0.02


class Gate:
    """Narrow at first, and wider while commands succeed and others are waiting.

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
