"""The route for video files."""

import asyncio
import errno
import json
import tempfile
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import ExitStack
from functools import partial
from time import perf_counter
from typing import TYPE_CHECKING, Annotated, BinaryIO, TypeVar

from fastapi import APIRouter, Depends, Query, Request
from starlette.requests import ClientDisconnect
from starlette.responses import StreamingResponse

from mien import paths
from mien.api.bodies import spool_video
from mien.api.problems import problem
from mien.api.schema import GUARDED, VIDEO_BODY, WITH_BODY, refusals
from mien.api.worker import worker_of
from mien.errors import MienError, OverloadedError
from mien.options import VideoOptions
from mien.output.video_json import VideoJson
from mien.results import FrameResult, VideoResult
from mien.settings import Settings
from mien.videos import VideoAnalysis

if TYPE_CHECKING:
    from mien.media.video import Video

NDJSON = "application/x-ndjson"
_TURN_S = 0.05
_LOOK_EVERY_S = 0.25
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_Result = TypeVar("_Result")

router = APIRouter(tags=["files"])


async def _until_sent() -> AsyncIterator[ExitStack]:
    with ExitStack() as resources:
        yield resources


@router.post(
    paths.VIDEOS,
    response_model=VideoResult,
    openapi_extra=VIDEO_BODY,
    responses=refusals(*GUARDED, *WITH_BODY, "invalid_video", "model_not_found")
    | {200: {"content": {NDJSON: {"schema": {"type": "string"}}}}},
)
async def analyze_video(
    request: Request,
    options: Annotated[VideoOptions, Query()],
    resources: Annotated[ExitStack, Depends(_until_sent)],
) -> StreamingResponse:
    """A video's summary and every frame's result.

    With `Accept: application/x-ndjson` the results come a line each as they are made, and the last line is
    `{"summary": …}` or `{"error": …}`.
    """
    try:
        analysis = await _receive(request, options, resources)
        if NDJSON in request.headers.get("accept", ""):
            return StreamingResponse(_as_lines(request, analysis), media_type=NDJSON)
        return StreamingResponse(
            await _as_document(request, analysis, resources), media_type="application/json"
        )
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        raise OverloadedError("The server has no disk space for this video now. Try again later.") from None


async def _as_document(request: Request, analysis: VideoAnalysis, resources: ExitStack) -> Iterator[bytes]:
    # The status must wait for the last frame, and an hour's results are too many to hold in memory.
    spool = resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    document = VideoJson(spool)
    async for batch in _batches(request, analysis):
        document.add(batch)
    document.finish(analysis.summary())
    spool.seek(0)
    return iter(partial(spool.read, 2**18), b"")


async def _receive(request: Request, options: VideoOptions, resources: ExitStack) -> VideoAnalysis:
    worker = worker_of(request)
    settings, model = worker.settings, worker.catalog.get(options.model)
    if "max_faces" not in request.query_params:
        options = options.model_copy(update={"max_faces": settings.max_faces})
    worker.check_limits(options)
    resources.enter_context(worker.videos.hold())
    # Closing the file also stops a decoder that is far into a stretch which `sample_fps` skips.
    file = resources.enter_context(await spool_video(request))
    video = await _on_video_thread(request, lambda: _open(file, settings))
    # Closed on the thread that reads it, which may be in mid-frame when a client goes away.
    resources.callback(worker.video_thread.submit, video.close)
    return VideoAnalysis(model, video, options)


def _open(file: BinaryIO, settings: Settings) -> "Video":
    # FFmpeg's libraries take 15 MB, which a worker that only serves live frames need not spend.
    from mien.media.video import MAX_PIXELS, Video, VideoLimits

    pixels = min(settings.max_pixels, MAX_PIXELS)
    return Video(file, VideoLimits(pixels, settings.max_video_seconds, settings.max_video_frames))


async def _as_lines(request: Request, analysis: VideoAnalysis) -> AsyncIterator[bytes]:
    try:
        async for batch in _batches(request, analysis):
            yield b"\n".join(batch) + b"\n"
        yield b'{"summary":' + analysis.summary().to_json() + b"}\n"
    except MienError as error:
        yield json.dumps({"error": problem(request, error)}).encode() + b"\n"
    except ClientDisconnect:
        return


async def _batches(request: Request, analysis: VideoAnalysis) -> AsyncIterator[list[bytes]]:
    results = iter(analysis)
    while batch := await _on_video_thread(request, lambda: _take_turn(results)):
        worker_of(request).metrics.video_frames.inc(len(batch))
        yield batch


def _take_turn(results: Iterator[FrameResult]) -> list[bytes]:
    batch, until = [], perf_counter() + _TURN_S
    for result in results:
        batch.append(result.to_json())
        if perf_counter() > until:
            break
    return batch


async def _on_video_thread(request: Request, work: Callable[[], _Result]) -> _Result:
    """The work's result, unless the client goes or the server stops first."""
    worker = worker_of(request)
    result = asyncio.get_running_loop().run_in_executor(worker.video_thread, work)
    try:
        while not await request.is_disconnected():
            worker.check_running()
            await asyncio.wait([result], timeout=_LOOK_EVERY_S)
            if result.done():
                return result.result()
        raise ClientDisconnect
    finally:
        result.cancel()
