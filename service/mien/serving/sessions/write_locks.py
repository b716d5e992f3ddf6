"""One worker's writes to a session take turns, so that each has one rival from every other worker at most."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary

from mien.errors import StoreUnavailableError
from mien.serving.stores.store import unavailable

_TURN_S = 1.8
"""So that a caller hears of an outage within two seconds."""


class _Line(asyncio.Lock):
    outages, cause = 0, ""


class WriteLocks:
    def __init__(self) -> None:
        self._lines: WeakValueDictionary[str, _Line] = WeakValueDictionary()

    @asynccontextmanager
    async def on(self, session_id: str) -> AsyncIterator[None]:
        """Waits for the session's earlier writes. If the store fails one, all that waited fail at once."""
        line = self._lines.setdefault(session_id, _Line())
        earlier = line.outages
        async with line:
            if line.outages > earlier:
                raise StoreUnavailableError(line.cause)
            try:
                async with asyncio.timeout(_TURN_S):
                    yield
            except (TimeoutError, StoreUnavailableError) as error:
                outage = unavailable("did not answer") if isinstance(error, TimeoutError) else error
                line.outages, line.cause = line.outages + 1, str(outage)
                raise outage from None
