"""The route for video files."""

import json
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, closing
from functools import partial
from typing import BinaryIO

from fastapi import APIRouter, Request, Response
from pydantic import Field
from starlette.requests import ClientDisconnect

from mien import routes
from mien.core.options import VideoOptions
from mien.core.results import VideoResult, VideoSummary
from mien.core.temporal.baseline import RestingFace
from mien.errors import MienError
from mien.media.analysis import VideoAnalysis
from mien.reports.video_json import VideoJson
from mien.serving.admission.playback import Playback
from mien.serving.api.answers import NDJSON, UntilSent, accepts, streamed
from mien.serving.api.bodies import reporting_lack_of_disk, spool_video
from mien.serving.api.problems import problem
from mien.serving.api.requests import caller_of, read_query, tenant_of, while_connected, worker_of
from mien.serving.api.schema import GUARDED, VIDEO_BODY, WITH_BODY, query_of, refusals, text_answer

router = APIRouter(tags=["files"])


class VideoQuery(VideoOptions):
    frames: bool = Field(default=True, description="False leaves `frames` empty, for the summary alone.")


@router.post(
    routes.VIDEOS,
    response_model=VideoResult,
    openapi_extra=VIDEO_BODY | query_of(VideoQuery),
    responses=refusals(*GUARDED, *WITH_BODY, "invalid_video", "invalid_image", "no_face", "model_not_found")
    | text_answer(NDJSON),
)
async def analyze_video(request: Request, resources: UntilSent) -> Response:
    """A video's summary and every frame's result, in one request. For a long one, use `/v1/jobs`.

    A form may hold a second file, named `baseline`: a picture or a short video of the person at rest.

    With `Accept: application/x-ndjson` the results come a line each as they are made, and the last line is
    `{"summary": …}` or `{"error": …}`.
    """
    query = video_options(request, VideoQuery)
    with reporting_lack_of_disk():
        playback = await _receive(request, query.of_analysis(), resources)
        batches = _batches(request, playback, with_frames=query.frames)
        if accepts(request, NDJSON):
            return streamed(_as_lines(request, playback, batches), NDJSON)
        return streamed(await _as_document(playback, batches, resources), "application/json")


def video_options[Options: VideoOptions](request: Request, kind: type[Options]) -> Options:
    worker, options = worker_of(request), read_query(request, kind)
    if "max_faces" not in options.model_fields_set:
        options = options.model_copy(update={"max_faces": worker.settings.max_faces})
    worker.catalog.get(options.model)
    worker.check_limits(options)
    return options


async def _receive(request: Request, options: VideoOptions, resources: ExitStack) -> Playback[VideoAnalysis]:
    worker, caller = worker_of(request), caller_of(request)
    model = worker.catalog.get(options.model)
    resources.enter_context(worker.limits.video(caller))
    video, baseline = await spool_video(request, resources)
    async with while_connected(request):
        rest = await worker.player.read_baseline(model, baseline, caller) if baseline else None
        return await open_playback(request, video, options, rest, resources)


async def open_playback(
    request: Request, video: BinaryIO, options: VideoOptions, rest: RestingFace | None, resources: ExitStack
) -> Playback[VideoAnalysis]:
    worker = worker_of(request)
    model = worker.catalog.get(options.model)
    playback = Playback(worker.player, video, lambda opened: VideoAnalysis(model, opened, options, rest))
    await resources.enter_context(closing(playback)).open()
    return playback


async def _as_document(
    playback: Playback[VideoAnalysis], batches: AsyncIterator[list[bytes]], resources: ExitStack
) -> Iterator[bytes]:
    # The status must wait for the last frame, and an hour's results are too many to hold in memory.
    spool = resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    document = VideoJson(spool)
    async for batch in batches:
        document.add(batch)
    document.finish(_finish(playback))
    spool.seek(0)
    return iter(partial(spool.read, 2**18), b"")


async def _as_lines(
    request: Request, playback: Playback[VideoAnalysis], batches: AsyncIterator[list[bytes]]
) -> AsyncIterator[bytes]:
    try:
        async for batch in batches:
            yield b"\n".join(batch) + b"\n"
        yield b'{"summary":' + _finish(playback).to_json() + b"}\n"
    except MienError as error:
        yield json.dumps({"error": problem(request, error)}).encode() + b"\n"
    except ClientDisconnect:
        return


async def _batches(
    request: Request, playback: Playback[VideoAnalysis], *, with_frames: bool
) -> AsyncIterator[list[bytes]]:
    worker, tenant, progress = worker_of(request), tenant_of(request).name, playback.analysis.progress
    while not playback.is_finished:
        worker.check_running()
        counted_s = progress.read.seconds
        async with while_connected(request):
            batch = await playback.next_turn()
        worker.usage.count_frames(tenant, "video", len(batch))
        worker.usage.count_video(tenant, progress.read.seconds - counted_s)
        if batch and with_frames:
            yield batch


def _finish(playback: Playback[VideoAnalysis]) -> VideoSummary:
    """Frees the decoder before the reply is sent, which a slow reader could draw out."""
    with closing(playback):
        return playback.analysis.summary()
