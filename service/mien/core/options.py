"""What a caller chooses for a session, a video, a still or a frame.

An option is declared here alone. The API and its description, the keyword arguments in Python and the
command line's flags all come from these classes.
"""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Concatenate, Literal, cast

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
)
from pydantic_core import PydanticCustomError

from mien.core.areas import Area, read_area
from mien.core.gestures.choice import GestureChoice
from mien.core.gestures.definitions import name_of
from mien.core.gestures.presets import PRESETS
from mien.errors import InvalidRequestError

MAX_FACES = 100
LONGEST_SIDE = 65_535
"""JPEG's own limit. Decoders spend time and memory on each row, however few pixels it holds."""
MAX_METADATA_BYTES = 2048
"""It is stored with every version of a session, and sent with every webhook."""
MAX_IN_FLIGHT = 32
"""So many of a session's latest frames can be sent again, and get the results that they had."""
_LARGEST_JSON_INTEGER = 2**53 - 1
_WEEK_S = 7 * 86400

_Rate = Annotated[float, Field(ge=0.001, le=1000)]
_Place = Annotated[int, Field(ge=0, le=LONGEST_SIDE)]
_Length = Annotated[int, Field(ge=1, le=LONGEST_SIDE)]
_Count = Annotated[int, Field(ge=0, le=_LARGEST_JSON_INTEGER)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True, defer_build=True)


class _NamesModel(_Strict):
    model: str = Field(default="default", max_length=200, description="A name from `/v1/models`.")


def _is_an_area(text: str) -> str:
    try:
        read_area(text)
    except ValueError as error:
        raise PydanticCustomError("area", "{reason}", {"reason": str(error)}) from None
    return text


class _ForAnyPicture(_Strict):
    area: Annotated[str, Field(max_length=100), AfterValidator(_is_an_area)] | None = Field(
        default=None,
        description="Follow only faces whose centre is in this part of the picture: the `left`, `middle` or "
        '`right` third, or "x y width height" in shares of it.',
    )
    actions: bool = Field(default=True, description="Report the eighteen facial actions.")
    points: bool = Field(default=False, description="Give each face's fourteen key points.")

    @property
    def within(self) -> Area | None:
        return read_area(self.area) if self.area else None


class StillChoices(_ForAnyPicture):
    max_faces: int = Field(default=MAX_FACES, ge=1, description="Read at most this many faces.")
    cropped: bool = Field(
        default=False, description="The image is one face already, so none is searched for."
    )


class SessionChoices(_ForAnyPicture):
    max_faces: int = Field(default=1, ge=1, description="How many faces to follow.")
    fps: _Rate | None = Field(default=None, description="Times the frames that have no timestamp.")
    baseline: Literal["auto", "off"] = Field(
        default="auto", description="Whether to look for each person's resting face."
    )
    min_episode_ms: float = Field(
        default=200, ge=0, le=3.6e6, description="Shorter expressions are not counted."
    )
    window_s: Annotated[float, Field(ge=0.1, le=_WEEK_S)] | None = Field(
        default=None, description="Verdicts cover only the last so many seconds; unless given, everything."
    )
    ttl_s: float = Field(
        default=3600, gt=0, le=_WEEK_S, description="The session ends this long after its last frame."
    )
    gestures: GestureChoice = Field(
        default_factory=list,
        description=f"Gestures to watch for: definitions as JSON, and any of {', '.join(PRESETS)}.",
    )

    @property
    def gesture_names(self) -> list[str]:
        """The keys of each face's `gestures`."""
        return [name_of(gesture) for gesture in self.gestures]


def _from_query(given: Any, info: ValidationInfo) -> Any:
    return json.loads(given) if isinstance(given, str) and info.mode == "python" else given


def _is_small(metadata: dict[str, Any]) -> dict[str, Any]:
    try:
        size = len(json.dumps(metadata, ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode())
    except TypeError, ValueError:
        raise PydanticCustomError("metadata", "give an object that holds only JSON values") from None
    if size > MAX_METADATA_BYTES:
        raise PydanticCustomError("metadata", f"it may take {MAX_METADATA_BYTES} bytes as JSON, not {size}")
    return metadata


class _Labelled(_Strict):
    metadata: Annotated[dict[str, Any], BeforeValidator(_from_query), AfterValidator(_is_small)] = Field(
        default_factory=dict,
        description=f"Your own JSON object, of up to {MAX_METADATA_BYTES} bytes. "
        "It comes back in summaries, lists and webhooks.",
    )


class ServedChoices(_Labelled, SessionChoices):
    """What only a session on a server has."""

    record: bool = Field(default=False, description="Keep every frame's result, but never its picture.")
    idle_s: Annotated[float, Field(gt=0, le=_WEEK_S)] | None = Field(
        default=None,
        description="With no frame for this long, whatever is under way ends. "
        "Unless given, 10 for a tenant that has a webhook, and otherwise never.",
    )
    token_ttl_s: Annotated[float, Field(gt=0, le=_WEEK_S)] | None = Field(
        default=None, description="The token lasts this long; unless given, as long as the session."
    )


class VideoChoices(SessionChoices):
    max_faces: int = Field(
        default=MAX_FACES, ge=1, description="How many faces to follow; unless given, all."
    )
    sample_fps: _Rate | None = Field(default=None, description="Analyse at most this many frames a second.")


class VideoArguments(VideoChoices):
    """What Python's `video` takes."""

    baseline_from: Any = Field(default=None, exclude=True)
    """A picture or a short video of the person at rest."""


class JobArguments(_Labelled, VideoArguments):
    """What Python's `submit_job` takes."""

    source: str | None = Field(default=None, exclude=True)
    """In place of a file, the name of a video in the tenant's part of the server's storage."""
    idempotency_key: str | None = Field(default=None, exclude=True)
    """A second submission with the same key gives the first one's job."""


class StillOptions(StillChoices, _NamesModel):
    """How a picture is analysed."""


class SessionOptions(SessionChoices, _NamesModel):
    """How a sequence of frames is analysed."""


class VideoOptions(VideoChoices, SessionOptions):
    """A video keeps its own timestamps, so `fps` and `ttl_s` have no effect."""

    def of_analysis(self) -> VideoOptions:
        """Without what a subclass adds, which says how the results are delivered."""
        return VideoOptions.model_construct(
            **{name: getattr(self, name) for name in VideoOptions.model_fields}
        )


class ServedOptions(ServedChoices, SessionOptions):
    """How a session's frames are analysed, and what the server keeps of them."""


class JobOptions(_Labelled, VideoOptions):
    """A video's options. If `ttl_s` is given, the results are kept for that long after the job ends."""


class SessionInfo(ServedOptions):
    """A new session, with the options in force."""

    model_config = ConfigDict(extra="ignore")

    id: str = Field(description="Names the session in its routes. Without keys, it is its only secret.")
    expires_at: str = Field(description="When it ends if no frame comes, in RFC 3339.")
    model_version: str = Field(description="The build of the model that it begins with.")
    token: str | None = Field(
        default=None,
        exclude_if=lambda token: token is None,
        description="For a browser; only when the server has keys.",
    )


@dataclass(slots=True)
class FrameRegion:
    """A rectangle of the whole picture, in pixels, and the size at which it is sent."""

    x: _Place
    y: _Place
    width: _Length
    height: _Length
    scaled_width: _Length
    scaled_height: _Length


def _within_the_last(regions: list[FrameRegion]) -> list[FrameRegion]:
    for region in regions:
        if region.x + region.width > regions[-1].width or region.y + region.height > regions[-1].height:
            raise PydanticCustomError("regions", "the last must be the whole picture, and hold the others")
        if region.scaled_width > region.width or region.scaled_height > region.height:
            raise PydanticCustomError("regions", "none may be sent larger than it is")
    return regions


FrameRegions = Annotated[list[FrameRegion], Field(max_length=MAX_FACES + 1), AfterValidator(_within_the_last)]


class Stamp(_Strict):
    """A frame's place in its session, and what it holds of the picture."""

    seq: _Count | None = Field(default=None, description="Makes resending safe.")
    timestamp_ms: Annotated[float, Field(ge=0, le=_LARGEST_JSON_INTEGER)] | None = Field(
        default=None, description="When it was taken."
    )
    regions: FrameRegions | None = Field(
        default=None,
        description="What the image holds, one below another: an earlier result's `next_regions`. "
        "Empty for the whole picture. Give it to get `next_regions`.",
    )
    ack: _Count | None = Field(
        default=None,
        description="The `seq` of the latest result that you have. If the store has lost that frame, "
        "this one's result says `rolled_back`.",
    )
    after: _Count | None = Field(
        default=None,
        description="The `seq` of the frame before this one, if that is still unanswered. "
        "Unless it is in, this one gets `out_of_order`.",
    )


def checked[Options: BaseModel](kind: type[Options], given: bytes | str | Mapping[str, Any]) -> Options:
    """Build options from JSON text or a mapping, or refuse them by name."""
    try:
        if isinstance(given, Mapping):
            return kind.model_validate(given)
        return kind.model_validate_json(given, strict=True)
    except ValidationError as error:
        raise InvalidRequestError(explain(error.errors())) from None


def explain(errors: Iterable[Mapping[str, Any]]) -> str:
    """Name each bad field and its fault. Values are left out: they may be images or secrets."""
    faults = [f"{_place(error['loc'])}{_fault(error)}" for error in errors]
    return "; ".join(faults[:5]) + "."


def _place(path: Iterable[str | int]) -> str:
    """The innermost name, with the indices that follow it."""
    place = ""
    for part in path:
        place = f"{place}[{part}]" if isinstance(part, int) else part[:40]
    return place and f"{place}: "


def _fault(error: Mapping[str, Any]) -> str:
    return "there is no such option here" if error["type"] == "extra_forbidden" else str(error["msg"])


def keywords_of[**Keywords, Self, Result](
    _: Callable[Keywords, BaseModel],
) -> Callable[[Callable[Concatenate[Self, ...], Result]], Callable[Concatenate[Self, Keywords], Result]]:
    """Tells type checkers and editors that a method's `**options` are the fields of this class."""
    return lambda method: cast(Any, method)


def source_and_keywords_of[**Keywords, Self, Source, Result](
    _: Callable[Keywords, BaseModel],
) -> Callable[
    [Callable[Concatenate[Self, Source, ...], Result]],
    Callable[Concatenate[Self, Source, Keywords], Result],
]:
    """The same, for a method that takes a file first."""
    return lambda method: cast(Any, method)
