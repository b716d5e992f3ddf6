"""What only a server answers with: its sessions, jobs, usage and list of models."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from mien.core.jsonable import Jsonable
from mien.core.options import ServedOptions
from mien.core.results import Event, ModelInfo, Summary, VideoSummary, about


@dataclass(slots=True)
class SessionSummary(Summary):
    """A session's summary, and where to resume."""

    options: Annotated[ServedOptions, about("The options in force.")]
    metadata: Annotated[dict[str, Any], about("As it was given.")]
    last_seq: Annotated[int | None, about("Of the latest frame; null before the first.")]
    last_timestamp_ms: Annotated[float | None, about("Of the latest frame; null before the first.")]
    expires_at: Annotated[str, about("When the session ends if no frame comes, in RFC 3339.")]


@dataclass(slots=True)
class ListedSession(Jsonable):
    """A session in a list."""

    id: Annotated[str, about("Names it in its routes.")]
    metadata: Annotated[dict[str, Any], about("As it was given.")]
    frame_count: Annotated[int, about("Frames analysed.")]
    created_at: Annotated[str, about("In RFC 3339.")]
    expires_at: Annotated[str, about("When it ends if no frame comes, in RFC 3339.")]


@dataclass(slots=True)
class SessionPage(Jsonable):
    """Some of a tenant's sessions."""

    sessions: Annotated[list[ListedSession], about("Oldest first.")]
    next: Annotated[str | None, about("Give it as `after` for the following page; null on the last.")]


@dataclass(slots=True)
class EventPage(Jsonable):
    """Some of a session's events. They are numbered from 1, in the order in which they were reported."""

    events: Annotated[list[Event], about("In order; empty once there are no more for now.")]
    next: Annotated[int, about("The number of the last one. Give it as `after` to go on.")]
    omitted: Annotated[int, about("Events that were asked for, but are too old to have been kept.")] = 0


@dataclass(slots=True)
class Usage(Jsonable):
    """What a tenant has had analysed, for as long as the store has existed."""

    frames: Annotated[int, about("Of sessions. A frame that is sent again counts once.")]
    stills: Annotated[int, about("Pictures sent to `/v1/images`.")]
    video_seconds: Annotated[float, about("Of videos and jobs, as far as each was analysed.")]


JobStatus = Literal["queued", "running", "done", "failed"]


@dataclass(slots=True)
class JobError(Jsonable):
    """Why a job failed."""

    code: Annotated[str, about("As in a refusal.")]
    detail: Annotated[str, about("What to do about it.")]


@dataclass(slots=True)
class JobInfo(Jsonable):
    """A video that the server analyses in its own time."""

    id: Annotated[str, about("Names it in its routes.")]
    status: Annotated[JobStatus, about("It ends as `done` or `failed`.")]
    progress: Annotated[float, about("From 0 to 1. It is 1 only once the job is done.")]
    frame_count: Annotated[int, about("The frames whose results can be fetched by now.")]
    metadata: Annotated[dict[str, Any], about("As it was given.")]
    expires_at: Annotated[str | None, about("When its results are erased, in RFC 3339; null until it ends.")]
    summary: Annotated[
        VideoSummary | None, about("Once it is done. A job that failed part-way has that of the part before.")
    ] = None
    error: Annotated[JobError | None, about("If it failed.")] = None


@dataclass(slots=True)
class ModelList(Jsonable):
    """Every model that a server has."""

    models: Annotated[list[ModelInfo], about("The shipped ones first.")]
