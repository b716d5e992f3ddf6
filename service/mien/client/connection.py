"""A client's way to its server, and how it keeps trying."""

import asyncio
import time
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing
from typing import Any

import httpx
from websockets.exceptions import WebSocketException

from mien.client.backoff import Backoff
from mien.client.wire import content_of
from mien.errors import OverloadedError, StoreUnavailableError, UnreachableError

BUSY = (OverloadedError, StoreUnavailableError)
LOST = (httpx.HTTPError, WebSocketException, OSError)
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.05, 2
"""A replica's place is taken at once, and a camera should not stay away much longer than its server."""


class Connection:
    def __init__(self, url: str, api_key: str | None, patience_s: float) -> None:
        self.url, self.patience_s = url.rstrip("/"), patience_s
        self.headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
        self.http = httpx.AsyncClient(
            base_url=self.url, headers=self.headers, timeout=httpx.Timeout(60, connect=5)
        )
        self._has_answered = False

    async def request(self, method: str, path: str, **arguments: Any) -> bytes:
        async def attempt() -> bytes:
            return content_of(await self.http.request(method, path, **arguments))

        return await self.persist(attempt)

    def lines(
        self, path: str, query: Callable[[], dict[str, Any]], accept: str
    ) -> AsyncGenerator[list[bytes]]:
        """An answer's lines as they arrive. If it breaks off, it is asked for with a new `query`."""
        headers = {"Accept": accept}
        return self.resuming(
            lambda: self.lines_once(self.http.build_request("GET", path, params=query(), headers=headers))
        )

    async def lines_once(self, request: httpx.Request) -> AsyncGenerator[list[bytes]]:
        """Whole lines, as many at a time as have come."""
        async with aclosing(await self.http.send(request, stream=True)) as response:
            if not response.is_success:
                await response.aread()
                content_of(response)
            unfinished = b""
            async for chunk in response.aiter_bytes():
                *lines, unfinished = (unfinished + chunk).split(b"\n")
                if lines:
                    yield lines

    async def resuming[Item](self, read: Callable[[], AsyncGenerator[Item]]) -> AsyncGenerator[Item]:
        """What `read` yields. After a fault that passes it is called again, to go on from where it was."""
        reading = read()

        async def next_item() -> Item | None:
            nonlocal reading
            try:
                return await anext(reading, None)
            except Exception:
                reading = read()
                raise

        try:
            while (item := await self.persist(next_item)) is not None:
                yield item
        finally:
            await reading.aclose()

    async def persist[Reply](self, attempt: Callable[[], Awaitable[Reply]]) -> Reply:
        """Repeat `attempt` through faults that pass, waiting longer each time."""
        backoff, deadline = Backoff(_FIRST_PAUSE_S, _LONGEST_PAUSE_S), None
        while True:
            try:
                reply = await attempt()
            except (*BUSY, *LOST) as fault:
                deadline, pause_s = deadline or time.monotonic() + self.patience_s, backoff.next_s()
                if not self._may_pass(fault) or time.monotonic() + pause_s > deadline:
                    if isinstance(fault, BUSY):
                        raise
                    raise UnreachableError(f"No mien server answers at {self.url}: {fault!r}") from fault
            else:
                self._has_answered = True
                return reply
            await asyncio.sleep(pause_s)

    def _may_pass(self, fault: Exception) -> bool:
        if isinstance(fault, httpx.HTTPStatusError):
            return fault.response.status_code in (502, 503, 504)
        # Silence from the start is more likely a wrong address than a restart.
        return isinstance(fault, BUSY) or self._has_answered
