"""What every route asks of its request: the worker, the caller, the query, and whether anyone still waits."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from pydantic import BaseModel
from starlette.requests import ClientDisconnect, HTTPConnection, Request

from mien.core.options import checked, explain
from mien.errors import InvalidRequestError
from mien.serving.admission.callers import Caller
from mien.serving.tenants import Tenant
from mien.serving.worker import Worker

CALLER = "mien.caller"
"""The key under which the access rules leave the caller in a request's scope."""
_LOOK_EVERY_S = 0.04


def worker_of(connection: HTTPConnection) -> Worker:
    worker: Worker = connection.app.state.worker
    return worker


def caller_of(connection: HTTPConnection) -> Caller:
    caller: Caller = connection.scope[CALLER]
    return caller


def tenant_of(connection: HTTPConnection) -> Tenant:
    """On a route that tokens do not open."""
    tenant = caller_of(connection).tenant
    assert tenant
    return tenant


def read_query[Query: BaseModel](connection: HTTPConnection, kind: type[Query]) -> Query:
    """`gestures` may be repeated."""
    query = connection.query_params
    return checked(kind, {name: query.getlist(name) if name == "gestures" else query[name] for name in query})


def check_query(connection: HTTPConnection, *known: str) -> None:
    """FastAPI would ignore the parameters that a route does not take."""
    if unknown := [name for name in connection.query_params if name not in known]:
        raise InvalidRequestError(explain({"type": "extra_forbidden", "loc": [name]} for name in unknown))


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
