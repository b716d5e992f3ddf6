"""Routes under /v1/jobs."""

from contextlib import ExitStack
from typing import Annotated

from fastapi import APIRouter, Header, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from mien import routes
from mien.core.options import JobOptions, checked
from mien.core.resources import JobInfo
from mien.errors import JobNotFoundError
from mien.serving.api.answers import UntilSent, compressed_json, frames_answer
from mien.serving.api.bodies import discard_video, json_in, reporting_lack_of_disk, spool_video
from mien.serving.api.requests import caller_of, check_query, tenant_of, worker_of
from mien.serving.api.schema import FRAMES_ANSWER, GUARDED, WITH_BODY, After, job_body, query_of, refusals
from mien.serving.api.videos import open_playback, video_options
from mien.serving.jobs.service import Upload

_IN_JOB = (*GUARDED, "job_not_found", "invalid_request", "overloaded", "store_unavailable")

router = APIRouter(tags=["jobs"])


class JobSource(BaseModel):
    """A video that is in the storage already. The options go in the query, as for an upload."""

    model_config = ConfigDict(extra="forbid")

    source: str = Field(description="Its name inside the tenant's own folder, such as `calls/1.mp4`.")


@router.post(
    routes.JOBS,
    status_code=202,
    response_model=JobInfo,
    openapi_extra=job_body(JobSource) | query_of(JobOptions),
    responses=refusals(*_IN_JOB, *WITH_BODY, "invalid_video", "model_not_found"),
)
async def submit_job(
    request: Request,
    resources: UntilSent,
    idempotency_key: Annotated[
        str | None, Header(min_length=1, max_length=255, description="A repeat gives the first one's job.")
    ] = None,
) -> Response:
    """Queue a video: an upload as for `/v1/videos`, or JSON that names one in the storage."""
    worker, tenant, options = worker_of(request), tenant_of(request), video_options(request, JobOptions)
    job_id = worker.jobs.id_for(tenant, idempotency_key)
    resources.enter_context(worker.limits.video(caller_of(request)))
    try:
        await worker.jobs.ensure_queued(job_id, tenant)
        # A client that is cut off while it sends would never read the answer.
        await discard_video(request)
    except JobNotFoundError:
        await worker.jobs.check_room(tenant)
        await worker.jobs.submit(job_id, tenant, options, await _source(request, options, resources))
    worker.queue.wake()
    location = worker.settings.root_path + routes.JOB.format(id=job_id)
    return compressed_json(await worker.jobs.describe(job_id, tenant), 202, {"Location": location})


@router.get(routes.JOB, response_model=JobInfo, responses=refusals(*_IN_JOB))
async def read_job(request: Request, id: str) -> Response:
    """How far it is, and once it has ended, its summary or its error."""
    check_query(request)
    return compressed_json(await worker_of(request).jobs.describe(id, tenant_of(request)))


@router.delete(routes.JOB, status_code=204, responses=refusals(*_IN_JOB))
async def delete_job(request: Request, id: str) -> None:
    """Cancel it, and erase its upload and its results."""
    check_query(request)
    await worker_of(request).jobs.delete(id, tenant_of(request))


@router.get(
    routes.JOB_FRAMES,
    response_class=Response,
    responses=refusals(*_IN_JOB, "model_not_found") | FRAMES_ANSWER,
)
async def read_job_frames(request: Request, id: str, after: After = 0) -> Response:
    """Its results so far: a line each, or with `Accept: text/csv` the frame table."""
    check_query(request, "after")
    jobs = worker_of(request).jobs
    job = await jobs.open_frames(id, tenant_of(request))
    return await frames_answer(request, jobs.frames(job, after), job.options)


async def _source(request: Request, options: JobOptions, resources: UntilSent) -> Upload | str:
    with reporting_lack_of_disk():
        upload = Upload(*await spool_video(request, resources))
    if text := json_in(upload.video):
        return checked(JobSource, text).source
    with ExitStack() as trial:
        # What its headers show is refused now, as by /v1/videos, and not after a wait in the queue.
        await open_playback(request, upload.video, options.of_analysis(), None, trial)
    # On the thread that is closing the video, and so after that.
    await worker_of(request).player.run(lambda: upload.video.seek(0))
    return upload
