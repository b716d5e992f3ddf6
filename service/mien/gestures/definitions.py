"""What defines a gesture, and the gestures that come ready made."""

from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple, NotRequired

from pydantic import ConfigDict, Field, with_config

# Pydantic cannot read the standard library's before Python 3.12.
from typing_extensions import TypedDict

from mien.actions import ACTIONS

DEFAULT_HOLD_MS = 200

if TYPE_CHECKING:
    _Action = str
else:
    _Action = Literal[ACTIONS]

GestureName = Annotated[
    str,
    Field(
        max_length=40,
        pattern=r"^\w[\w -]*$",
        description="Letters, digits, `_`, `-` and spaces. It labels the gesture's events and its score.",
    ),
]
_Levels = dict[_Action, Annotated[float, Field(gt=0, le=1)]]


@with_config(ConfigDict(extra="forbid", allow_inf_nan=False))
class Gesture(TypedDict):
    """A gesture that is made of facial actions."""

    name: GestureName
    actions: Annotated[_Levels, Field(min_length=1, description="The level that each action must reach.")]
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


class HeadGesture(NamedTuple):
    """The head swings to and fro about one axis, without a pause."""

    name: str
    axis: Literal["pitch", "yaw"]
    swings: int
    """It takes at least so many."""
    degrees: float
    """They must cover this much together."""


_LONGEST_BLINK_MS = 500
_SHUT, _OPEN = 0.5, 0.25

_PRESETS: list[Gesture | HeadGesture] = [
    Gesture(name="smile", actions={"smile": 0.4}, hold_ms=100),
    Gesture(name="brows_up", actions={"inner_brow_raise": 0.3, "outer_brow_raise": 0.3}, hold_ms=100),
    Gesture(name="frown", actions={"brow_lower": 0.3}, hold_ms=100),
    Gesture(name="mouth_open", actions={"jaw_drop": 0.4}, hold_ms=200),
    Gesture(name="pucker", actions={"pucker": 0.5}, hold_ms=300),
    Gesture(
        name="blink",
        actions={"left_eye_close": _SHUT, "right_eye_close": _SHUT},
        hold_ms=0,
        max_ms=_LONGEST_BLINK_MS,
    ),
    Gesture(
        name="eyes_closed",
        actions={"left_eye_close": _SHUT, "right_eye_close": _SHUT},
        hold_ms=_LONGEST_BLINK_MS,
    ),
    Gesture(
        name="wink_left", actions={"left_eye_close": _SHUT}, below={"right_eye_close": _OPEN}, hold_ms=150
    ),
    Gesture(
        name="wink_right", actions={"right_eye_close": _SHUT}, below={"left_eye_close": _OPEN}, hold_ms=150
    ),
    HeadGesture("nod", "pitch", swings=2, degrees=18),
    # Two swings are a glance aside and back.
    HeadGesture("shake", "yaw", swings=3, degrees=28),
]


def name_of(gesture: str | Gesture | HeadGesture) -> str:
    if isinstance(gesture, dict):
        return gesture["name"]
    return gesture if isinstance(gesture, str) else gesture.name


PRESETS = {name_of(preset): preset for preset in _PRESETS}


def definition_of(gesture: str | Gesture) -> Gesture | HeadGesture:
    return PRESETS[gesture] if isinstance(gesture, str) else gesture


def needs_actions(gesture: str | Gesture) -> bool:
    return not isinstance(definition_of(gesture), HeadGesture)
