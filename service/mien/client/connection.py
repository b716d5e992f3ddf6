"""A client's way to its server, and how it keeps trying."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from typing import Any

import httpx
from websockets.exceptions import WebSocketException

from mien.client.backoff import Backoff
from mien.client.wire import content_of, lines_of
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

    async def lines(
        self, path: str, query: Callable[[], dict[str, Any]], accept: str
    ) -> AsyncGenerator[list[bytes]]:
        """An answer's lines as they arrive. If it breaks off, it is asked for with a new `query`."""
        answer: tuple[httpx.Response, AsyncIterator[list[bytes]]] | None = None

        async def close() -> None:
            nonlocal answer
            if answer:
                await answer[0].aclose()
            answer = None

        async def next_lines() -> list[bytes] | None:
            nonlocal answer
            try:
                if answer is None:
                    request = self.http.build_request("GET", path, params=query(), headers={"Accept": accept})
                    response = await self.http.send(request, stream=True)
                    answer = response, lines_of(response)
                return await anext(answer[1], None)
            except Exception:
                await close()
                raise

        try:
            while lines := await self.persist(next_lines):
                yield lines
        finally:
            await close()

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
