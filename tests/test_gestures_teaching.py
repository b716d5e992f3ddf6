"""Taught gestures, from scripted action levels."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mien.core.actions import ACTIONS
from mien.core.gestures.attempt import THRESHOLD
from mien.core.gestures.matching import by_action, match_of, resemblance
from mien.core.options import SessionOptions, checked
from mien.core.pipeline.lesson import teach_from_levels
from mien.errors import InvalidRequestError
from tests.gesture_scripts import LEFT, REST, RIGHT, SHUT, Play, as_levels

LOOKS = {
    "grin": {"smile": 0.8, "cheek_raise": 0.6, "lips_part": 0.9},
    "brows": {"inner_brow_raise": 0.8, "outer_brow_raise": 0.7},
    "gape": {"jaw_drop": 0.9, "lips_part": 1},
    "sneer": {"nose_wrinkle": 0.7, "upper_lip_raise": 0.5, "brow_lower": 0.4, "lips_part": 0.3},
    "pout": {"lip_corner_depress": 0.6, "chin_raise": 0.5},
    "wink": LEFT | {"cheek_raise": 0.2, "right_eye_close": 0.15},
    "other wink": RIGHT,
    "sleep": SHUT,
}
TALK = [({"lips_part": 0.9, "jaw_drop": 0.35}, 0.4), ({"lip_press": 0.3}, 0.1), ({"lips_part": 0.5}, 0.5)]


def taught(*examples, rest=(REST,), others=()):
    parts = {"rest": rest, "examples": examples, "others": others}
    return teach_from_levels(
        "taught",
        {
            part: {f"{part}[{index}]": as_levels(what) for index, what in enumerate(looks)}
            for part, looks in parts.items()
        },
    )


def starts(gesture, *parts):
    return len(Play((REST, 0.5), *parts, (REST, 0.3), fps=10, gestures=[gesture]).started)


def test_likeness_and_strength_of_a_worked_example():
    levels = dict.fromkeys(ACTIONS, 0.0) | {"smile": 0.8, "pucker": 0.2}
    assert resemblance({"smile": 0.2}, levels) == pytest.approx((0.8, 4))
    assert resemblance({"smile": 0.4, "pucker": 0.1}, levels) == pytest.approx((1, 2))


@pytest.mark.parametrize("name", LOOKS)
def test_a_taught_gesture_fires_for_a_milder_copy_and_for_nothing_else(name):
    gesture = taught(LOOKS[name])
    assert starts(gesture, ({action: 0.75 * level for action, level in LOOKS[name].items()}, 1)) == 1
    others = [(what, 1) for other, what in LOOKS.items() if other != name]
    assert starts(gesture, *others, (REST, 0.3), *TALK, (SHUT, 0.3)) == 0


def test_a_blink_neither_spoils_the_lesson_nor_interrupts_the_gesture():
    brows = LOOKS["brows"]
    gesture = taught(brows, brows | SHUT, brows, rest=[REST, SHUT, REST])
    assert gesture == taught(brows)
    assert starts(gesture, (brows, 1), (brows | SHUT, 0.3), (brows, 1)) == 1


def test_the_teachers_own_rest_is_taken_out():
    stern = {"brow_lower": 0.3}
    assert taught(stern | LOOKS["pout"], rest=[stern]) == taught(LOOKS["pout"])


def test_parted_lips_alone_must_outlast_speech():
    gesture = taught({"lips_part": 0.8})
    assert (starts(gesture, *TALK[:2]), starts(gesture, ({"lips_part": 0.8}, 1.5))) == (0, 1)


@pytest.mark.parametrize(
    "other",
    [
        {"inner_brow_raise": 0.8, "outer_brow_raise": 0.7, "eye_widen": 0.7},
        {"inner_brow_raise": 0.9, "outer_brow_raise": 0.05},
        {"inner_brow_raise": 0.4, "outer_brow_raise": 0.35},
        LOOKS["brows"] | SHUT,
    ],
    ids=["one more action", "other proportions", "weaker", "with shut eyes"],
)
def test_others_are_shut_out(other):
    brows = LOOKS["brows"]
    assert starts(taught(brows), (other, 1)) == 1
    gesture = taught(brows, others=[other])
    assert (starts(gesture, (other, 1)), starts(gesture, (brows, 1))) == (0, 1)


@pytest.mark.parametrize(
    ("examples", "parts", "message"),
    [
        ([{"smile": 0.1}], {}, "examples: they cannot be told from rest"),
        ([LOOKS["grin"]], {"rest": [LOOKS["grin"]]}, "examples: they cannot be told from rest"),
        ([LOOKS["grin"], LOOKS["pout"], REST, LOOKS["sleep"]], {}, "examples: "),
        ([LOOKS["grin"]], {"others": [REST, LOOKS["grin"]]}, r"others\[1\]: it cannot be told"),
    ],
)
def test_a_lesson_that_teaches_nothing_is_refused(examples, parts, message):
    with pytest.raises(InvalidRequestError, match=message):
        taught(*examples, **parts)


_LOOKS = st.lists(st.dictionaries(st.sampled_from(ACTIONS[12:]), st.floats(0, 1), max_size=4), max_size=3)


@given(_LOOKS.filter(bool), _LOOKS)
def test_whatever_is_taught_is_a_valid_definition_that_fits_its_lesson(examples, others):
    try:
        gesture = taught(*examples, others=others)
    except InvalidRequestError:
        return
    assert checked(SessionOptions, json.dumps({"gestures": [gesture]})).gestures == [gesture]

    def matches(looks):
        return [match_of(gesture, by_action(as_levels(each))) >= THRESHOLD for each in looks]

    assert np.mean(matches(examples)) > 0.5
    assert not any(matches([REST, *others]))
