"""The gestures that come ready made. `benchmarks/gestures` measures their levels and times."""

from typing import TYPE_CHECKING, Literal, NamedTuple

from mien.core.gestures.definitions import (
    AWAY_DEGREES,
    EYES,
    EYES_CLOSED_MS,
    LONGEST_BLINK_MS,
    Gesture,
    HeadGesture,
    LookAway,
    name_of,
)


class DescribedGesture(NamedTuple):
    description: str
    definition: Gesture | HeadGesture | LookAway


_BLINKING, _WINKING, _SHUT = 0.4, 0.55, 0.75
"""A camera seldom catches a blink at its lowest. Eyes that look far down can stay just under the last."""
_OPEN = 0.4
"""Few people can wink without narrowing the other eye."""


def _wink(own: str, other: str) -> DescribedGesture:
    # In a blink one eye can lag the other, but not for this long.
    definition = Gesture(
        name=f"wink_{own}",
        actions={f"{own}_eye_close": _WINKING},
        below={f"{other}_eye_close": _OPEN},
        hold_ms=150,
        in_speech={"hold_ms": 300},
    )
    return DescribedGesture(f"The person's own {own} eye is shut, and the other is open.", definition)


_PRESETS = (
    DescribedGesture(
        "The corners of the mouth are pulled up.", Gesture(name="smile", actions={"smile": 0.25}, hold_ms=100)
    ),
    DescribedGesture(
        "The brows are raised, at least at their inner ends.",
        Gesture(
            name="brows_up",
            actions={"inner_brow_raise": 0.2},
            hold_ms=100,
            in_speech={"actions": {"inner_brow_raise": 0.55}, "hold_ms": 600},
        ),
    ),
    DescribedGesture(
        "The brows are drawn down.",
        Gesture(
            name="frown",
            actions={"brow_lower": 0.2},
            hold_ms=100,
            in_speech={"actions": {"brow_lower": 0.5}, "hold_ms": 600},
        ),
    ),
    DescribedGesture(
        "The jaw is dropped, further and for longer than in speech.",
        Gesture(name="mouth_open", actions={"jaw_drop": 0.5}, hold_ms=200),
    ),
    DescribedGesture(
        "The lips are pursed, as for a kiss, and for longer than in speech.",
        Gesture(
            name="pucker",
            actions={"pucker": 0.35},
            below={"jaw_drop": 0.45},
            hold_ms=400,
            in_speech={"actions": {"pucker": 0.6}, "hold_ms": 600},
        ),
    ),
    DescribedGesture(
        "Both eyes shut, and open again within 0.6 s.",
        Gesture(name="blink", actions=dict.fromkeys(EYES, _BLINKING), hold_ms=0, max_ms=LONGEST_BLINK_MS),
    ),
    DescribedGesture(
        "Both eyes stay shut for longer than a blink.",
        Gesture(
            name="eyes_closed",
            actions=dict.fromkeys(EYES, _SHUT),
            hold_ms=EYES_CLOSED_MS,
            in_speech={"hold_ms": 1500},
        ),
    ),
    _wink("left", other="right"),
    _wink("right", other="left"),
    # The jaw moves the measured pitch by up to 4 degrees in speech.
    DescribedGesture(
        "The head goes quickly down and up, once or more.",
        HeadGesture(
            "nod", "pitch", swings=2, smallest=5, retraced=8, retraced_in_speech=16, begins_downwards=True
        ),
    ),
    # Two swings are a glance aside and back.
    DescribedGesture(
        "The head goes quickly from side to side.",
        HeadGesture("shake", "yaw", swings=3, smallest=3, retraced=14, retraced_in_speech=50),
    ),
    DescribedGesture(
        "Head and eyes together point away from where the person usually looks.",
        LookAway("look_away", AWAY_DEGREES, hold_ms=400),
    ),
)
PRESETS = {name_of(preset.definition): preset for preset in _PRESETS}

if TYPE_CHECKING:
    PresetName = str
else:
    PresetName = Literal[tuple(PRESETS)]


def definition_of(gesture: str | Gesture) -> Gesture | HeadGesture | LookAway:
    return PRESETS[gesture].definition if isinstance(gesture, str) else gesture
