"""What mien answers with, in process and over the network alike."""

from dataclasses import dataclass
from typing import Literal

from mien.jsonable import Jsonable

BaselineStatus = Literal["absent", "found", "given"]
Flaw = Literal["too_small", "turned_away", "dark", "blurred", "cut_off"]
EventType = Literal["expression_started", "expression_ended", "face_found", "face_lost"]


@dataclass(slots=True)
class Box:
    """Pixels of the upright image as sent; always inside it."""

    x: int
    y: int
    width: int
    height: int


@dataclass(slots=True)
class Pose:
    """Degrees. Positive is towards the image's right, up, and clockwise."""

    yaw: float
    pitch: float
    roll: float


@dataclass(slots=True)
class Verdict:
    """The expression that dominated, its mean posterior in its episodes, and their part of the time seen."""

    label: str
    confidence: float
    share: float


@dataclass(slots=True)
class SessionVerdict(Verdict):
    """The verdict of the longest-seen face; with `max_faces` 1, of every track together."""

    face_id: int


@dataclass(slots=True)
class FaceResult:
    """One face in one frame. `likelihood` is this frame's evidence; `posterior` adds the frames before."""

    id: int
    box: Box
    label: str
    posterior: dict[str, float]
    likelihood: dict[str, float]
    embedding: list[float]
    intensity: float
    pose: Pose
    quality: list[Flaw]
    baseline: BaselineStatus
    verdict: Verdict


@dataclass(slots=True)
class Event:
    """`timestamp_ms` is when it happened, which can be a little before the frame that reports it."""

    type: EventType
    face_id: int
    label: str | None
    timestamp_ms: float


@dataclass(slots=True)
class FrameResult(Jsonable):
    """The answer to one frame or still."""

    seq: int
    timestamp_ms: float
    width: int
    height: int
    dropped: int
    faces_ignored: int
    faces: list[FaceResult]
    events: list[Event]
    verdict: SessionVerdict | None


@dataclass(slots=True)
class Episode:
    """An unbroken stretch of one expression. `end_ms` is null while it is under way."""

    label: str
    start_ms: float
    peak_ms: float
    end_ms: float | None


@dataclass(slots=True)
class FaceSummary:
    """One track from start to finish. `posterior` is its latest."""

    id: int
    posterior: dict[str, float]
    verdict: Verdict
    time_ms: dict[str, float]
    episodes: list[Episode]


@dataclass(slots=True)
class Summary(Jsonable):
    """A whole sequence. A session lists its newest faces and episodes, and counts the rest."""

    frame_count: int
    verdict: SessionVerdict | None
    faces: list[FaceSummary]
    episodes_omitted: int
    faces_omitted: int


@dataclass(slots=True)
class SessionSummary(Summary):
    """A session's summary, and where to resume."""

    last_seq: int | None
    last_timestamp_ms: float | None
    expires_at: str


@dataclass(slots=True)
class VideoResult(Summary):
    """A video's complete summary and every frame's result."""

    frames: list[FrameResult]


@dataclass(slots=True)
class BaselineResult(Jsonable):
    """`face_id` is null when no face is being followed there yet; the next one to appear takes it."""

    baseline: BaselineStatus
    face_id: int | None


@dataclass(slots=True)
class ModelInfo:
    """A model that sessions can choose."""

    name: str
    version: str
    recipe: str
    labels: list[str]


@dataclass(slots=True)
class ModelList(Jsonable):
    """Every model that a server has."""

    models: list[ModelInfo]
