"""What an analysis answers with, in process and over the network alike.

A field is declared here alone, with its description. JSON, OpenAPI and the frame table, the page's
included, all come from these classes.
"""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field

from mien.core.jsonable import Jsonable
from mien.core.options import FrameRegion, SessionOptions, VideoOptions

if TYPE_CHECKING:
    from pandas import DataFrame

BaselineStatus = Literal["absent", "found", "given"]
Flaw = Literal["too_small", "turned_away", "dark", "blurred", "cut_off", "covered", "eyes_hidden"]
EventType = Literal[
    "expression_started", "expression_ended", "gesture_started", "gesture_ended", "face_found", "face_lost"
]
Keys = Literal["labels", "actions", "gestures", "points"]


def about(description: str) -> Any:
    return Field(description=description)


@dataclass(frozen=True)
class InTable:
    """How a face's field appears in the frame table, where that is not as one column of its own name."""

    name: str | None
    """None leaves it out. For a mapping or an object, a pattern that each key fills."""
    keys: Keys | None = None
    is_last: bool = False
    """It stands after the frame's own columns, so that those of earlier releases keep their places."""


@dataclass(slots=True)
class Box(Jsonable):
    """Pixels of the whole upright picture; always inside it."""

    x: Annotated[int, about("The box's left edge, in pixels.")]
    y: Annotated[int, about("The box's top edge, in pixels.")]
    width: Annotated[int, about("The box's width, in pixels.")]
    height: Annotated[int, about("The box's height, in pixels.")]


@dataclass(slots=True)
class Pose(Jsonable):
    """How the head is turned."""

    yaw: Annotated[float, about("Degrees that the head is turned towards the picture's right.")]
    pitch: Annotated[float, about("Degrees that the head is turned up.")]
    roll: Annotated[float, about("Degrees that the head leans clockwise.")]


@dataclass(slots=True)
class Gaze(Jsonable):
    """Where the person looks, by head and eyes together. At 0 and 0 they look into the camera."""

    yaw: Annotated[float, about("Degrees that they look towards the picture's right.")]
    pitch: Annotated[float, about("Degrees that they look up.")]


@dataclass(slots=True)
class Verdict(Jsonable):
    """The expression that sums up a face's time in view, or the last `window_s` of it."""

    label: Annotated[str, about("The expression that won the vote, or `neutral` if none lasted enough.")]
    confidence: Annotated[float, about("The label's mean posterior while it was shown.")]
    share: Annotated[
        float, about("The part of the readable time for which it was shown; 0 if there was none.")
    ]


@dataclass(slots=True)
class SessionVerdict(Verdict):
    """The verdict of the person who was seen longest: of all the faces in their `seat` together."""

    face_id: Annotated[int, about("The face that was seen longest.")]

    @classmethod
    def of(cls, verdict: Verdict, face_id: int) -> Self:
        return cls(verdict.label, verdict.confidence, verdict.share, face_id)


@dataclass(slots=True)
class FaceResult(Jsonable):
    """One face in one frame."""

    id: Annotated[int, about("The face's number, which it keeps while it is followed."), InTable("face_id")]
    label: Annotated[str, about("The expression shown now: the posterior's leader, once its lead is clear.")]
    intensity: Annotated[float, about("How strongly it is shown, from 0 at rest to 1.")]
    box: Annotated[Box, about("Where the face is.")]
    pose: Annotated[Pose, about("How the head is turned.")]
    quality: Annotated[list[Flaw], about("What makes this face hard to read; empty if nothing does.")]
    readable: Annotated[
        bool,
        about("False if the expression cannot be judged: a profile, a head bowed low or a cover."),
        InTable("readable", is_last=True),
    ]
    speaking: Annotated[
        float | None,
        about("From 0 to 1, and at least 0.5 while the person talks. Null in a still."),
        InTable("speaking", is_last=True),
    ]
    gaze: Annotated[
        Gaze | None,
        about("Where the person looks; null while the eyes are shut or hidden."),
        InTable("gaze_{}", is_last=True),
    ]
    on_screen: Annotated[
        bool | None,
        about("Whether they look within 20° of where they usually do. Null in a still."),
        InTable("on_screen", is_last=True),
    ]
    baseline: Annotated[BaselineStatus, about("Whether the face is read against its owner's resting face.")]
    posterior: Annotated[
        dict[str, float],
        about("The probability of each label, given this frame and those before it."),
        InTable("{}", keys="labels"),
    ]
    valence: Annotated[
        float | None,
        about("The posterior of joy less the largest of anger, disgust, fear and sadness, from -1 to 1."),
    ]
    actions: Annotated[
        dict[str, float] | None,
        about("The level of each facial action from 0 to 1, against the baseline where there is one."),
        InTable("{}", keys="actions"),
    ]
    likelihood: Annotated[
        dict[str, float],
        about("What this frame says of each label, allowing for speech and turns."),
        InTable("likelihood_{}", keys="labels"),
    ]
    gestures: Annotated[
        dict[str, float],
        about("Each of the session's gestures, scored from 0 to 1: at least 0.5 while it is under way."),
        InTable("gesture_{}", keys="gestures"),
    ]
    points: Annotated[
        dict[str, tuple[float, float]] | None,
        about("With the option `points`: x and y of each key point, in pixels."),
        InTable("{}", keys="points"),
    ]
    embedding: Annotated[
        list[float],
        about("The face's place on the model's manifold, relative to its baseline."),
        InTable(None),
    ]
    verdict: Annotated[Verdict, about("This face's verdict so far."), InTable(None)]
    time_ms: Annotated[dict[str, float], about("How long it has had each label so far."), InTable(None)]
    peak_ms: Annotated[
        float | None,
        about("When the expression under way was strongest; null if there is none."),
        InTable(None),
    ]


@dataclass(slots=True)
class Event(Jsonable):
    """Something that began or ended."""

    type: Annotated[EventType, about("What happened.")]
    face_id: Annotated[int, about("To which face.")]
    label: Annotated[str | None, about("The expression, or the gesture's name.")]
    timestamp_ms: Annotated[float, about("When, which can be a little before the frame that reports it.")]
    confidence: Annotated[
        float | None, about("The expression's mean posterior so far, or the gesture's highest score.")
    ] = None


@dataclass(slots=True)
class FrameResult(Jsonable):
    """The answer to one frame or still."""

    seq: Annotated[int, about("The frame's number as it was sent, or its place among those analysed.")]
    timestamp_ms: Annotated[float, about("The frame's time, in milliseconds.")]
    frame_index: Annotated[int, about("Its number in its file or stream, from 0, counting skipped frames.")]
    width: Annotated[int, about("Of the upright picture, in pixels.")]
    height: Annotated[int, about("Of the upright picture, in pixels.")]
    dropped: Annotated[int, about("Frames that `mode=latest` skipped just before this one.")]
    faces_ignored: Annotated[int, about("Faces past `max_faces` at the last search.")]
    faces: Annotated[list[FaceResult], about("Longest seen first; in a still, largest first.")]
    events: Annotated[list[Event], about("What began or ended with this frame.")]
    verdict: Annotated[SessionVerdict | None, about("The sequence's so far; null if it covers no face.")]
    next_regions: Annotated[
        list[FrameRegion] | None,
        Field(
            description="Only if the frame gave `regions`: what to send of the next. Empty for all of it.",
            exclude_if=lambda regions: regions is None,
        ),
    ] = None
    rolled_back: Annotated[
        bool,
        Field(
            description="Only if true: the store has lost frames that were answered. "
            "Whatever was under way has ended, and faces are found again.",
            exclude_if=lambda rolled_back: not rolled_back,
        ),
    ] = False

    def to_pandas(self) -> DataFrame:
        """A row for each face, with the columns of `mien analyze --csv`."""
        from mien.columns import to_pandas

        return to_pandas([self])


@dataclass(slots=True)
class Episode(Jsonable):
    """An unbroken stretch of one expression."""

    label: Annotated[str, about("The expression.")]
    start_ms: Annotated[float, about("The first frame that showed it.")]
    peak_ms: Annotated[float, about("The frame that showed it most.")]
    end_ms: Annotated[float | None, about("When it ended; null while it is under way.")]


@dataclass(slots=True)
class GestureEpisode(Jsonable):
    """One making of a gesture."""

    label: Annotated[str, about("The gesture's name.")]
    start_ms: Annotated[float, about("When it began.")]
    end_ms: Annotated[float | None, about("When it ended; null while it is under way.")]
    confidence: Annotated[float | None, about("Its highest score, as of its latest event.")]


@dataclass(slots=True)
class LabelledTime(Jsonable):
    """An unbroken stretch of one label, neutral too, with all that it adds to a verdict."""

    label: Annotated[str, about("The label that it had.")]
    start_ms: Annotated[float, about("When its time begins.")]
    end_ms: Annotated[float, about("When it ends.")]
    shown_ms: Annotated[float, about("What it adds to `time_ms`. Moments without the face add nothing.")]
    readable_ms: Annotated[float, about("The time that it has in a verdict.")]
    counts: Annotated[bool, about("False for an expression that was too brief to be an episode.")]
    counts_as: Annotated[str, about("The winner of its own vote, which in a close race is not its label.")]
    confidence: Annotated[float, about("That winner's mean posterior.")]
    votes: Annotated[list[float], about("For each of the model's labels; empty unless it is an episode.")]


def _only_in_videos(description: str) -> Any:
    return Field(description=f"Only for a video: {description}", exclude_if=lambda value: value is None)


@dataclass(slots=True)
class FaceSummary(Jsonable):
    """One face, over all the time that it was in view."""

    id: Annotated[int, about("As in the frame results.")]
    posterior: Annotated[dict[str, float], about("Its latest.")]
    verdict: Annotated[Verdict, about("As at its latest frame.")]
    time_ms: Annotated[dict[str, float], about("How long it had each label.")]
    episodes: Annotated[list[Episode], about("Its expressions, in order.")]
    is_picture: Annotated[
        bool, about("It was taken for a picture on the wall, and has no say in the verdict.")
    ] = False
    seat: Annotated[
        int, about("Faces with the same number were never in view together, and are taken for one person.")
    ] = 1
    gestures: Annotated[list[GestureEpisode], about("Its gestures, in order.")] = field(default_factory=list)
    stretches: Annotated[list[LabelledTime] | None, _only_in_videos("all of its time, in order.")] = None
    blinks_ms: Annotated[list[float] | None, _only_in_videos("when each blink began.")] = None


@dataclass(slots=True)
class Summary(Jsonable):
    """A whole sequence. A session lists its newest 100,000 faces, episodes and gestures together."""

    frame_count: Annotated[int, about("Frames analysed.")]
    verdict: Annotated[SessionVerdict | None, about("The sequence's; null if it covers no face.")]
    faces: Annotated[list[FaceSummary], about("Longest seen first.")]
    episodes_omitted: Annotated[
        int, about("Episodes and gestures that are no longer listed, but still count.")
    ]
    faces_omitted: Annotated[int, about("Faces that are no longer listed.")]
    options: Annotated[SessionOptions, about("The options in force.")]


@dataclass(slots=True)
class VideoSummary(Summary):
    """A video's summary, which omits nothing."""

    options: Annotated[VideoOptions, about("The options in force.")]


@dataclass(slots=True)
class VideoResult(VideoSummary):
    """A video's complete summary and every frame's result."""

    frames: Annotated[list[FrameResult], about("One for each frame analysed.")]

    def to_pandas(self) -> DataFrame:
        """A row for each frame and face, with the columns of `mien analyze --csv`."""
        from mien.columns import to_pandas

        return to_pandas(self.frames)


@dataclass(slots=True)
class BaselineResult(Jsonable):
    """The answer to a baseline."""

    baseline: Annotated[BaselineStatus, about("Always `given`.")]
    face_id: Annotated[
        int | None, about("The face that took it; null if none is followed there yet, and the next one will.")
    ]


@dataclass(slots=True)
class ModelInfo(Jsonable):
    """A model that sessions can choose."""

    name: Annotated[str, about("For the option `model`.")]
    version: Annotated[str, about("Changes whenever the model is rebuilt.")]
    recipe: Annotated[str, about("The kind of model: `default`, `lbp` or `daf`.")]
    labels: Annotated[list[str], about("The keys of its posteriors.")]
    colors: Annotated[dict[str, str], about("The colour that mien draws each label in, as `#rrggbb`.")]
