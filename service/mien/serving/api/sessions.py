"""Routes under /v1/sessions."""

from time import monotonic

from fastapi import APIRouter, Request, Response

from mien import routes
from mien.core.options import SessionInfo, SessionOptions, checked
from mien.core.results import BaselineResult, FrameResult, SessionSummary
from mien.serving.api.access import new_session_identity
from mien.serving.api.bodies import read_image, read_options
from mien.serving.api.messages import FrameQuery
from mien.serving.api.presence import while_connected
from mien.serving.api.queries import check_query
from mien.serving.api.schema import (
    FRAME_PARAMETERS,
    GUARDED,
    IMAGE_BODY,
    IN_SESSION,
    OPTIONS_BODY,
    WITH_BODY,
    refusals,
)
from mien.serving.api.worker import worker_of
from mien.serving.sessions.frame import Frame

router = APIRouter(tags=["sessions"])


@router.post(
    routes.FRAMES,
    response_model=FrameResult,
    openapi_extra=IMAGE_BODY | FRAME_PARAMETERS,
    responses=refusals(*IN_SESSION, *WITH_BODY, "invalid_image", "out_of_order", "whole_frame_needed"),
)
async def send_frame(request: Request) -> Response:
    """One frame in, its result out. Repeating the last `seq` returns its result again and applies nothing."""
    given = checked(FrameQuery, dict(request.query_params))
    # A frame that is cut off may have been applied, so the end of a drain must not call it `overloaded`.
    async with read_image(request, given) as body, while_connected(request, until_drained=False):
        frame = Frame(body.image, body.stamp, monotonic())
        reply = await worker_of(request).sessions.submit_single(request.path_params["id"], frame)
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
    options = checked(SessionOptions, await read_options(request))
    worker.check_limits(options)
    session_id, token = new_session_identity()
    created = await worker.sessions.create(session_id, options)
    return created.model_copy(update={"token": token}) if worker.settings.api_keys else created


@router.get(routes.SESSION, responses=refusals(*IN_SESSION))
async def read_session(request: Request, id: str) -> SessionSummary:
    """The summary so far, and where to resume."""
    check_query(request)
    return await worker_of(request).sessions.summarize(id)


@router.delete(routes.SESSION, status_code=204, responses=refusals(*IN_SESSION))
async def delete_session(request: Request, id: str) -> None:
    """Forget the session and close its streams."""
    check_query(request)
    await worker_of(request).sessions.delete(id)


@router.post(
    routes.BASELINE,
    openapi_extra=IMAGE_BODY,
    responses=refusals(*IN_SESSION, *WITH_BODY, "invalid_image", "no_face"),
)
async def set_baseline(request: Request, id: str) -> BaselineResult:
    """One face at rest becomes the baseline of the track there; with `max_faces` 1, of the session."""
    check_query(request)
    async with read_image(request) as body, while_connected(request, until_drained=False):
        return await worker_of(request).sessions.set_baseline(id, body.image)


@router.delete(routes.BASELINE, status_code=204, responses=refusals(*IN_SESSION))
async def forget_baseline(request: Request, id: str, face_id: int | None = None) -> None:
    """Forget every baseline that was given, or with `face_id` only the one that this face has."""
    check_query(request, "face_id")
    await worker_of(request).sessions.forget_baseline(id, face_id)
