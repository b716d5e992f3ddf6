"""Stops work that nobody is waiting for."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.requests import ClientDisconnect, Request

from mien.serving.api.worker import worker_of

_LOOK_EVERY_S = 0.04


@asynccontextmanager
async def while_connected(request: Request, *, until_drained: bool = True) -> AsyncIterator[None]:
    """Ends the block if the client goes, or with `until_drained` if the server stops. Read the body first."""
    worker, loop = worker_of(request), asyncio.get_running_loop()
    watchers: list[asyncio.Task[None]] = []

    async def watch() -> None:
        while not (await request.is_disconnected() or (until_drained and worker.has_drained)):  # noqa: ASYNC110
            await asyncio.sleep(_LOOK_EVERY_S)
        interruption.reschedule(0)

    # Most requests are over before the first look, and so never pay for a task.
    first_look = loop.call_later(_LOOK_EVERY_S, lambda: watchers.append(loop.create_task(watch())))
    try:
        async with asyncio.timeout(None) as interruption:
            yield
    except TimeoutError:
        if not interruption.expired():
            raise
        if until_drained:
            worker.check_running()
        raise ClientDisconnect from None
    finally:
        first_look.cancel()
        for watcher in watchers:
            watcher.cancel()
