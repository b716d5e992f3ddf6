"""What a caller chooses for a session, a video or a frame."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, TypedDict, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from mien.errors import InvalidRequestError

MAX_FACES = 100
_LARGEST_JSON_INTEGER = 2**53 - 1

BaselineMode = Literal["auto", "off"]
_Rate = Annotated[float, Field(ge=0.001, le=1000)]


class SessionOptions(BaseModel):
    """How a sequence of frames is analysed."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True, defer_build=True)

    model: str = Field("default", max_length=200, description="A name from `/v1/models`.")
    max_faces: int = Field(1, ge=1, description="How many faces to follow.")
    fps: _Rate | None = Field(None, description="Times the frames that come without `timestamp_ms`.")
    baseline: BaselineMode = Field("auto", description="Whether to look for each person's resting face.")
    min_episode_ms: float = Field(200, ge=0, le=3.6e6, description="Shorter expressions are not counted.")
    ttl_s: float = Field(
        3600, gt=0, le=7 * 86400, description="The session ends this long after its last frame."
    )


class VideoOptions(SessionOptions):
    """A video keeps its own timestamps, so `fps` and `ttl_s` have no effect."""

    max_faces: int = Field(MAX_FACES, ge=1, description="How many faces to follow; all, unless given.")
    sample_fps: _Rate | None = Field(None, description="Analyse at most this many frames a second.")


class SessionInfo(SessionOptions):
    """A new session, with the options in force."""

    model_config = ConfigDict(extra="ignore")

    id: str
    expires_at: str
    model_version: str
    token: str | None = Field(
        None,
        exclude_if=lambda token: token is None,
        description="For a browser; only when the server has keys.",
    )


class Stamp(BaseModel):
    """A frame's place in its session."""

    model_config = ConfigDict(allow_inf_nan=False, frozen=True, defer_build=True)

    seq: int | None = Field(None, ge=0, le=_LARGEST_JSON_INTEGER, description="Makes resending safe.")
    timestamp_ms: float | None = Field(None, ge=0, le=_LARGEST_JSON_INTEGER, description="When it was taken.")


class Choices(TypedDict, total=False):
    """The options as keyword arguments."""

    max_faces: int
    baseline: BaselineMode
    min_episode_ms: float


class SessionChoices(Choices, total=False):
    fps: float | None
    ttl_s: float


class VideoChoices(Choices, total=False):
    sample_fps: float | None


_Options = TypeVar("_Options", bound=BaseModel)


def checked(kind: type[_Options], given: bytes | str | Mapping[str, Any]) -> _Options:
    """Build options from JSON text or a mapping, or refuse them by name."""
    try:
        if isinstance(given, Mapping):
            return kind.model_validate(given)
        return kind.model_validate_json(given, strict=True)
    except ValidationError as error:
        raise InvalidRequestError(explain(error.errors())) from None


def explain(errors: Iterable[Mapping[str, Any]]) -> str:
    """Name each bad field and its fault. Values are left out: they may be images or secrets."""
    faults = [
        f"{str(error['loc'][-1])[:40]}: {error['msg']}" if error["loc"] else error["msg"] for error in errors
    ]
    return "; ".join(faults[:5]) + "."
