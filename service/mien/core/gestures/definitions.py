"""What defines a gesture."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple, NotRequired, TypedDict, cast

from pydantic import (
    ConfigDict,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    with_config,
)
from pydantic_core import PydanticCustomError

from mien.core.actions import ACTIONS

EYES = "left_eye_close", "right_eye_close"
EYES_AND_BROWS = frozenset(
    (*EYES, "inner_brow_raise", "outer_brow_raise", "brow_lower", "eye_widen", "lid_tighten")
)
DEFAULT_HOLD_MS = 200
LONGEST_BLINK_MS = 600
EYES_CLOSED_MS = 700
"""A little longer, so that no frame rate can make one closure both."""
AWAY_DEGREES = 20.0
"""A screen at arm's length reaches about 15° from its middle, and the gaze is off by about 5°."""

if TYPE_CHECKING:
    _Action = str
else:
    _Action = Literal[ACTIONS]


def _worded(name: Any, check: ValidatorFunctionWrapHandler) -> Any:
    try:
        return check(name)
    except ValidationError:
        raise PydanticCustomError(
            "gesture_name",
            "use up to 40 letters, digits, `_`, `-` and spaces, and begin with a letter or digit",
        ) from None


# It must stay plain text in a spreadsheet's cell, a terminal and a page.
GestureName = Annotated[
    str,
    Field(max_length=40, pattern=r"^\w[\w -]*$", description="Labels the gesture's events and its score."),
    WrapValidator(_worded),
]
_Levels = dict[_Action, Annotated[float, Field(gt=0, le=1)]]


@with_config(ConfigDict(extra="forbid", allow_inf_nan=False))
class InSpeech(TypedDict):
    """What a gesture asks in place of its own values, to start while the person is speaking."""

    actions: NotRequired[Annotated[_Levels, Field(min_length=1, description="The levels to reach.")]]
    hold_ms: NotRequired[Annotated[float, Field(ge=0, le=600_000, description="How long it must last.")]]


@with_config(ConfigDict(extra="forbid", allow_inf_nan=False))
class Gesture(TypedDict):
    """A gesture that is made of facial actions."""

    name: GestureName
    actions: Annotated[_Levels, Field(min_length=1, description="The level that each action must reach.")]
    likeness: NotRequired[
        Annotated[
            float,
            Field(
                gt=0,
                lt=1,
                description="Makes `actions` a pattern, which they need only reach together, and which all "
                "that the face does must resemble this much.",
            ),
        ]
    ]
    below: NotRequired[Annotated[_Levels, Field(description="The level that each action must stay under.")]]
    hold_ms: NotRequired[
        Annotated[
            float,
            Field(ge=0, le=600_000, description=f"How long it must last; {DEFAULT_HOLD_MS} unless given."),
        ]
    ]
    max_ms: NotRequired[
        Annotated[
            float,
            Field(
                gt=0, le=10_000, description="It must be over within this time, and is reported once it is."
            ),
        ]
    ]
    in_speech: NotRequired[
        Annotated[InSpeech, Field(description="Stricter terms for a start while the person is speaking.")]
    ]


class HeadGesture(NamedTuple):
    """The head swings to and fro about one axis, without a pause."""

    name: str
    axis: Literal["pitch", "yaw"]
    swings: int
    """It takes at least so many."""
    smallest: float
    """The degrees that each must cover."""
    retraced: float
    """The degrees that those after the first must go back over, together."""
    retraced_in_speech: float
    """The same while the person is speaking, since talkers move their heads all the time."""
    begins_downwards: bool = False


class LookAway(NamedTuple):
    """The gaze stays away from where the person usually looks."""

    name: str
    degrees: float
    hold_ms: float


def as_in_speech(gesture: Gesture) -> Gesture:
    return cast(Gesture, {**gesture, **gesture["in_speech"]}) if "in_speech" in gesture else gesture


def name_of(gesture: str | Gesture | HeadGesture | LookAway) -> str:
    if isinstance(gesture, dict):
        return gesture["name"]
    return gesture if isinstance(gesture, str) else gesture.name
