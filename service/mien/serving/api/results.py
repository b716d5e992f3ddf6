"""Routes for what a session has kept: its events, and with `record` its frames' results."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import suppress
from time import monotonic
from typing import Annotated

from fastapi import APIRouter, Header, Query, Request, Response
from starlette.responses import StreamingResponse

from mien import routes
from mien.core.resources import EventPage
from mien.errors import MienError, StoreUnavailableError
from mien.serving.api.answers import EVENT_STREAM, UntilSent, accepts, compressed_json, frames_answer
from mien.serving.api.problems import problem
from mien.serving.api.requests import caller_of, check_query, worker_of
from mien.serving.api.schema import FRAMES_ANSWER, IN_SESSION, After, refusals, text_answer

_PAGE = 1000
_LOOK_EVERY_S = 0.04
"""Asking the store needs no channel to be allowed or kept open, and every follower asks in one round trip."""
_READ_EVERY_S = 5.0
"""A quiet stream gets a comment, so that no proxy takes it for dead, and its token is checked again."""

router = APIRouter(tags=["sessions"])


@router.get(
    routes.EVENTS, response_model=EventPage, responses=refusals(*IN_SESSION) | text_answer(EVENT_STREAM)
)
async def read_events(
    request: Request,
    id: str,
    resources: UntilSent,
    after: After = 0,
    limit: Annotated[int, Query(ge=1, le=_PAGE, description="The most events on a page.")] = _PAGE,
    last_event_id: Annotated[int | None, Header(ge=0, le=2**53, description="In place of `after`.")] = None,
) -> Response:
    """The session's events, in pages.

    With `Accept: text/event-stream` they come as they happen, each with its number as its `id`, until the
    session is deleted or expires. The last is then an event of the type `error`.
    """
    check_query(request, "after", "limit")
    worker, caller = worker_of(request), caller_of(request)
    page = await worker.sessions.events(id, caller, after if last_event_id is None else last_event_id, limit)
    if not accepts(request, EVENT_STREAM):
        return compressed_json(page.to_json())
    resources.enter_context(worker.limits.stream(caller))
    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingResponse(_follow(request, id, page), headers=headers, media_type=EVENT_STREAM)


@router.get(
    routes.FRAMES, response_class=Response, responses=refusals(*IN_SESSION, "not_recorded") | FRAMES_ANSWER
)
async def read_frames(request: Request, id: str, after: After = 0) -> Response:
    """The results of a session that has `record`: a line each, or with `Accept: text/csv` the frame table."""
    check_query(request, "after")
    sessions = worker_of(request).sessions
    session = await sessions.open_recorded(id, caller_of(request))
    return await frames_answer(request, sessions.recorded_frames(session, after), session.record.options)


async def _follow(request: Request, session_id: str, page: EventPage) -> AsyncIterator[bytes]:
    """It ends when the server begins to stop, and the client goes on elsewhere with `Last-Event-ID`."""
    worker, read_s = worker_of(request), monotonic()
    yield b"retry: 500\n" + _as_messages(page)
    try:
        while not worker.is_draining:
            await asyncio.sleep(_LOOK_EVERY_S - monotonic() % _LOOK_EVERY_S)
            with suppress(StoreUnavailableError):
                is_due = monotonic() > read_s + _READ_EVERY_S
                if is_due or await worker.sessions.has_news(session_id, page.next):
                    page = await worker.sessions.events(session_id, caller_of(request), page.next, _PAGE)
                    read_s = monotonic()
                    yield _as_messages(page)
    except MienError as error:
        yield b"event: error\ndata: %s\n\n" % json.dumps(problem(request, error)).encode()


def _as_messages(page: EventPage) -> bytes:
    numbered = enumerate(page.events, start=page.next - len(page.events) + 1)
    return (
        b"".join(b"id: %d\ndata: %s\n\n" % (number, event.to_json()) for number, event in numbered)
        or b":\n\n"
    )
