"""Routes that begin, feed, sum up and end sessions."""

from time import monotonic
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from mien import routes
from mien.core.options import ServedOptions, SessionInfo, checked
from mien.core.resources import EventPage, SessionPage, SessionSummary, Usage
from mien.core.results import BaselineResult, FrameResult
from mien.serving.api.access import check_may_list, new_session_identity
from mien.serving.api.answers import compressed_json
from mien.serving.api.bodies import read_image, read_options
from mien.serving.api.messages import FrameQuery
from mien.serving.api.requests import (
    caller_of,
    check_query,
    read_query,
    tenant_of,
    while_connected,
    worker_of,
)
from mien.serving.api.schema import (
    FRAME_PARAMETERS,
    GUARDED,
    IMAGE_BODY,
    IN_SESSION,
    OPTIONS_BODY,
    WITH_BODY,
    refusals,
)
from mien.serving.sessions.session import Frame

router = APIRouter(tags=["sessions"])


@router.post(
    routes.FRAMES,
    response_model=FrameResult,
    openapi_extra=IMAGE_BODY | FRAME_PARAMETERS,
    responses=refusals(*IN_SESSION, *WITH_BODY, "invalid_image", "out_of_order", "whole_frame_needed"),
)
async def send_frame(request: Request) -> Response:
    """One frame in, its result out. Repeating the last `seq` returns its result again and applies nothing."""
    given = read_query(request, FrameQuery)
    # A frame that is cut off may have been applied, so the end of a drain must not call it `overloaded`.
    async with read_image(request, given) as body, while_connected(request, until_drained=False):
        frame = Frame(body.image, body.stamp, monotonic(), caller_of(request).is_token)
        reply = await worker_of(request).frames.submit_single(
            request.path_params["id"], frame, caller_of(request)
        )
    return Response(reply, media_type="application/json")


@router.post(
    routes.SESSIONS,
    status_code=201,
    openapi_extra=OPTIONS_BODY,
    responses=refusals(*GUARDED, *WITH_BODY, "model_not_found", "store_unavailable"),
)
async def create_session(request: Request) -> SessionInfo:
    """Begin a sequence. Send its frames here or on the WebSocket at `/v1/sessions/{id}/stream`."""
    check_query(request)
    worker = worker_of(request)
    options = checked(ServedOptions, await read_options(request))
    worker.check_limits(options)
    session_id, token = new_session_identity()
    created = await worker.sessions.create(session_id, options, tenant_of(request))
    return created.model_copy(update={"token": token}) if worker.settings.has_keys else created


@router.get(
    routes.SESSIONS, responses=refusals(*GUARDED, "invalid_request", "overloaded", "store_unavailable")
)
async def list_sessions(
    request: Request,
    after: Annotated[
        str, Query(pattern=r"^\d{1,16}(\.\d{1,9})?$", description="The page before's `next`.")
    ] = "0",
    limit: Annotated[int, Query(ge=1, le=1000, description="The most sessions on a page.")] = 100,
) -> SessionPage:
    """Your sessions, oldest first. A page may be short, or even empty, without being the last."""
    check_query(request, "after", "limit")
    check_may_list(request)
    return await worker_of(request).sessions.list_of(tenant_of(request), float(after), limit)


@router.get(routes.USAGE, responses=refusals(*GUARDED, "invalid_request", "store_unavailable"))
async def read_usage(request: Request) -> Usage:
    """Your totals. They only grow, so a period's usage is the difference between two readings."""
    check_query(request)
    return await worker_of(request).usage.totals(tenant_of(request).name)


@router.get(routes.SESSION, response_model=SessionSummary, responses=refusals(*IN_SESSION))
async def read_session(request: Request, id: str) -> Response:
    """The summary so far, and where to resume."""
    check_query(request)
    return compressed_json((await worker_of(request).sessions.summarize(id, caller_of(request))).to_json())


@router.post(routes.FINISH, responses=refusals(*IN_SESSION))
async def finish_session(request: Request, id: str) -> EventPage:
    """End whatever is under way, and get the events that say so. The results stay."""
    check_query(request)
    return await worker_of(request).sessions.finish(id, caller_of(request))


@router.delete(routes.SESSION, status_code=204, responses=refusals(*IN_SESSION))
async def delete_session(request: Request, id: str) -> None:
    """Erase the session, its events and its frames, and close its streams."""
    check_query(request)
    await worker_of(request).sessions.delete(id, caller_of(request))


@router.post(
    routes.BASELINE,
    openapi_extra=IMAGE_BODY,
    responses=refusals(*IN_SESSION, *WITH_BODY, "invalid_image", "no_face"),
)
async def set_baseline(request: Request, id: str) -> BaselineResult:
    """One face at rest becomes the baseline of the track there; with `max_faces` 1, of the session."""
    check_query(request)
    async with read_image(request) as body, while_connected(request, until_drained=False):
        return await worker_of(request).sessions.set_baseline(id, body.image, caller_of(request))


@router.delete(routes.BASELINE, status_code=204, responses=refusals(*IN_SESSION))
async def forget_baseline(request: Request, id: str, face_id: int | None = None) -> None:
    """Forget every baseline that was given, or with `face_id` only the one that this face has."""
    check_query(request, "face_id")
    await worker_of(request).sessions.forget_baseline(id, face_id, caller_of(request))
