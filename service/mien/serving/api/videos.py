"""The route for video files."""

import json
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, closing
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request
from starlette.requests import ClientDisconnect
from starlette.responses import StreamingResponse

from mien import routes
from mien.core.options import VideoOptions
from mien.core.results import VideoResult, VideoSummary
from mien.errors import MienError, OverloadedError, is_out_of_room
from mien.media.analysis import VideoAnalysis
from mien.reports.video_json import VideoJson
from mien.serving.admission.playback import Playback
from mien.serving.api.baseline import read_baseline
from mien.serving.api.bodies import spool_video
from mien.serving.api.presence import while_connected
from mien.serving.api.problems import problem
from mien.serving.api.schema import GUARDED, VIDEO_BODY, WITH_BODY, refusals
from mien.serving.api.worker import worker_of

NDJSON = "application/x-ndjson"

router = APIRouter(tags=["files"])


async def _until_sent() -> AsyncIterator[ExitStack]:
    with ExitStack() as resources:
        yield resources


@router.post(
    routes.VIDEOS,
    response_model=VideoResult,
    openapi_extra=VIDEO_BODY,
    responses=refusals(*GUARDED, *WITH_BODY, "invalid_video", "invalid_image", "no_face", "model_not_found")
    | {200: {"content": {NDJSON: {"schema": {"type": "string"}}}}},
)
async def analyze_video(
    request: Request,
    options: Annotated[VideoOptions, Query()],
    resources: Annotated[ExitStack, Depends(_until_sent)],
) -> StreamingResponse:
    """A video's summary and every frame's result.

    A form may hold a second file, named `baseline`: a picture or a short video of the person at rest.

    With `Accept: application/x-ndjson` the results come a line each as they are made, and the last line is
    `{"summary": …}` or `{"error": …}`.
    """
    try:
        playback = await _receive(request, options, resources)
        if NDJSON in request.headers.get("accept", ""):
            return StreamingResponse(_as_lines(request, playback), media_type=NDJSON)
        return StreamingResponse(
            await _as_document(request, playback, resources), media_type="application/json"
        )
    except OSError as error:
        if not is_out_of_room(error):
            raise
        raise OverloadedError("The server has no disk space for this video now. Try again later.") from None


async def _receive(request: Request, options: VideoOptions, resources: ExitStack) -> Playback[VideoSummary]:
    worker = worker_of(request)
    model = worker.catalog.get(options.model)
    if "max_faces" not in request.query_params:
        options = options.model_copy(update={"max_faces": worker.settings.max_faces})
    worker.check_limits(options)
    resources.enter_context(worker.videos.hold())
    video, baseline = await spool_video(request, resources)
    async with while_connected(request):
        rest = await read_baseline(request, model, baseline) if baseline else None
        playback = Playback(worker.player, video, lambda opened: VideoAnalysis(model, opened, options, rest))
        await resources.enter_context(closing(playback)).open()
    return playback


async def _as_document(
    request: Request, playback: Playback[VideoSummary], resources: ExitStack
) -> Iterator[bytes]:
    # The status must wait for the last frame, and an hour's results are too many to hold in memory.
    spool = resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    document = VideoJson(spool)
    async for batch in _batches(request, playback):
        document.add(batch)
    document.finish(_finish(playback))
    spool.seek(0)
    return iter(partial(spool.read, 2**18), b"")


async def _as_lines(request: Request, playback: Playback[VideoSummary]) -> AsyncIterator[bytes]:
    try:
        async for batch in _batches(request, playback):
            yield b"\n".join(batch) + b"\n"
        yield b'{"summary":' + _finish(playback).to_json() + b"}\n"
    except MienError as error:
        yield json.dumps({"error": problem(request, error)}).encode() + b"\n"
    except ClientDisconnect:
        return


async def _batches(request: Request, playback: Playback[VideoSummary]) -> AsyncIterator[list[bytes]]:
    while not playback.is_finished:
        worker_of(request).check_running()
        async with while_connected(request):
            batch = await playback.next_turn()
        worker_of(request).metrics.video_frames.inc(len(batch))
        if batch:
            yield batch


def _finish(playback: Playback[VideoSummary]) -> VideoSummary:
    """Frees the decoder before the reply is sent, which a slow reader could draw out."""
    with closing(playback):
        return playback.summary()
