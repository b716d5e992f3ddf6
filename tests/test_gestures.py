"""Gestures over time, on scripted action levels and poses."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mien.core.actions import ACTIONS
from mien.core.gestures.choice import MAX_GESTURES
from mien.core.gestures.presets import PRESETS
from mien.core.options import SessionOptions, checked
from mien.errors import InvalidRequestError
from tests.gesture_scripts import LEFT, REST, RIGHT, SHUT, SMILE, Play

KISS = {"name": "kiss", "actions": {"pucker": 0.5}, "hold_ms": 200}
RATES = [5, 10, 15, 30, 120]


def swinging(axis, degrees, hertz, since_s=1.0):
    return lambda time: {axis: degrees * math.sin(math.tau * hertz * (time - since_s))}


@pytest.mark.parametrize("fps", RATES)
@pytest.mark.parametrize(
    ("name", "what", "seconds"),
    [
        ("smile", SMILE, 1),
        ("brows_up", {"inner_brow_raise": 0.8, "outer_brow_raise": 0.8}, 1),
        ("frown", {"brow_lower": 0.8}, 1),
        ("mouth_open", {"jaw_drop": 0.8, "lips_part": 1}, 1),
        ("pucker", {"pucker": 0.9}, 1),
        ("blink", SHUT, 0.2),
        ("eyes_closed", SHUT, 1),
        ("wink_left", LEFT, 0.4),
        ("wink_right", RIGHT, 0.4),
    ],
)
def test_each_preset_fires_alone_and_is_dated_from_its_start_to_its_end(name, what, seconds, fps):
    play = Play((REST, 1), (what, seconds), (REST, 0.6), fps=fps)
    assert play.started == [name]
    assert play.times(name) == pytest.approx([1000, 1000 + 1000 * seconds], abs=20)
    assert all(0.5 < event.confidence <= 1 for event in play.events if event.label == name)


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ([(SHUT, 1 / 30)], ["blink"]),
        ([(SHUT, 0.1), (REST, 0.1), (SHUT, 0.1)], ["blink", "blink"]),
        ([(LEFT, 1 / 30), (SHUT, 0.1), (RIGHT, 2 / 30)], ["blink"]),
        ([(SHUT, 2 / 30), (LEFT, 0.3)], ["wink_left"]),
        ([(LEFT, 1), (SHUT, 2 / 30), (LEFT, 1)], ["wink_left"]),
        ([(RIGHT, 0.1), (SHUT, 2), (LEFT, 0.1)], ["eyes_closed"]),
    ],
)
def test_blinks_winks_and_closed_eyes_are_told_apart(parts, expected):
    assert Play((REST, 1), *parts, (REST, 0.5)).started == expected


def test_eyes_that_were_not_seen_to_close_did_not_blink():
    assert Play((SHUT, 0.2), (REST, 1)).started == []
    assert Play((REST, 1), (SHUT, 2.1), (REST, 1), stalls=[(0.9, 2)]).started == []
    assert Play((REST, 3), (SHUT, 1), (REST, 3), fps=1).started == []


def test_a_gesture_must_be_held():
    assert Play((REST, 1), ({"pucker": 1}, 0.19), (REST, 1), gestures=[KISS]).started == []
    assert Play((REST, 1), ({"pucker": 1}, 0.23), (REST, 1), gestures=[KISS]).started == ["kiss"]


def test_neither_a_stall_nor_time_out_of_view_is_a_hold():
    assert Play((REST, 1), (SHUT, 2.1), (REST, 1), stalls=[(1.05, 2)]).started == []
    assert Play((REST, 1), (SHUT, 0.1), (None, 0.8), (SHUT, 0.1), (REST, 1)).started == []


def test_a_gesture_does_not_claim_the_stall_in_which_it_ended():
    play = Play((REST, 1), (SMILE, 2), (REST, 2), stalls=[(2, 2)])
    assert play.times("smile") == pytest.approx([1000, 2033], abs=5)


def test_a_level_that_wavers_about_its_mark_fires_once():
    wavering = (lambda time: {"pucker": 0.5 + 0.1 * math.sin(8 * time)}), 4
    assert Play((REST, 1), wavering, (REST, 1), gestures=[KISS]).started == ["kiss"]


def test_an_action_that_must_stay_low_keeps_a_gesture_from_starting():
    gestures = [KISS | {"below": {"jaw_drop": 0.3}}]
    assert Play((REST, 1), ({"pucker": 1, "jaw_drop": 0.4}, 1), gestures=gestures).started == []
    assert Play((REST, 1), ({"pucker": 1, "jaw_drop": 0.2}, 1), gestures=gestures).started == ["kiss"]


def test_a_lost_face_ends_its_gestures_at_its_last_frame():
    play = Play((REST, 1), (SMILE, 1), (None, 1.5))
    assert [event.type for event in play.events[-2:]] == ["gesture_ended", "face_lost"]
    assert play.times("smile") == pytest.approx([1000, 1967], abs=1)


@pytest.mark.parametrize("flaw", ["covered", "turned_away"])
def test_a_face_that_cannot_be_read_starts_nothing_but_keeps_what_it_had(flaw):
    poor = {"quality": [flaw]}
    assert Play((REST, 1), (SMILE | LEFT | poor, 1), (REST, 1)).started == []
    assert Play((REST, 1), (SHUT | poor, 0.1), (REST, 1)).started == ["blink"] * (flaw == "turned_away")
    assert Play((REST, 1), (SMILE, 1), (SMILE | poor, 1), (SMILE, 1)).started == ["smile"]


@pytest.mark.parametrize("fps", [8, 15, 30, 120])
@pytest.mark.parametrize(
    ("name", "movement", "seconds"),
    [
        ("nod", swinging("pitch", -8, 2), 1.5),
        ("nod", lambda time: {"pitch": -14 * math.sin(math.pi * (time - 1) / 0.6) ** 2}, 0.6),
        ("shake", swinging("yaw", 10, 2), 1.5),
        ("shake", swinging("yaw", 25, 1), 2),
    ],
)
def test_nods_and_shakes_fire_once(name, movement, seconds, fps):
    play = Play((REST, 1), (movement, seconds), (REST, 1), fps=fps)
    assert play.started == [name]
    assert play.times(name) == pytest.approx([1000, 1000 + 1000 * seconds], abs=260)


@pytest.mark.parametrize(
    "parts",
    [
        [(swinging("yaw", 30, 0.5), 0.5), ({"yaw": 30}, 2)],
        [(swinging("yaw", 30, 1), 0.5)],
        [({"yaw": 25}, 0.6), ({"yaw": -25}, 0.6)],
        [({"pitch": -20}, 1)],
        [({"pitch": -30}, 0.1), ({"pitch": -21}, 1)],
        [({"pitch": 20}, 0.2)],
        [(swinging("yaw", 25, 0.25), 8)],
        [(swinging("pitch", 2, 3), 3)],
        [(lambda time: swinging("pitch", 10, 2)(time) | {"quality": ["covered"]}, 2)],
    ],
    ids=["turn", "glance", "both ways", "look down", "overshoot", "toss", "look around", "talk", "covered"],
)
def test_other_movements_of_the_head_are_neither(parts):
    assert Play((REST, 1), *parts, (REST, 1), gestures=["nod", "shake"]).started == []


def test_a_shake_that_also_tips_the_head_is_no_nod():
    tilted = (lambda time: swinging("yaw", 20, 2)(time) | swinging("pitch", 7, 2)(time)), 2
    assert Play((REST, 1), tilted, (REST, 1)).started == ["shake"]


def test_gestures_need_no_actions_in_the_result_and_leave_the_rest_of_it_alone():
    parts = (REST, 0.5), (SMILE, 0.5)
    plain, watched = Play(*parts, gestures=[], actions=False), Play(*parts, actions=False)
    assert watched.started == ["smile"]
    for without, within in zip(plain.results, watched.results, strict=True):
        assert within.faces[0].to_dict() | {"gestures": {}} == without.faces[0].to_dict()


_PARTS = st.lists(
    st.tuples(
        st.sampled_from(
            [None, REST, SMILE, LEFT, SHUT, SHUT | {"quality": ["covered"]}, swinging("pitch", 10, 2)]
        ),
        st.sampled_from([0.1, 0.3, 0.7, 1.2]),
    ),
    min_size=1,
    max_size=5,
)


@given(_PARTS, st.sampled_from([3, 10]), st.floats(0, 3))
def test_every_start_has_its_end_and_scores_agree_even_through_the_store(parts, fps, stall_s):
    play = Play(*parts, fps=fps, stalls=[(stall_s, 0.6)], stored=True)
    assert play.results == Play(*parts, fps=fps, stalls=[(stall_s, 0.6)]).results
    under_way = {}
    for events, faces in [
        *((each.events, each.faces) for each in play.results),
        (play.sequence.finish(), []),
    ]:
        for event in events:
            if event.type == "gesture_started":
                assert event.label not in under_way
                under_way[event.label] = event.timestamp_ms
            elif event.type == "gesture_ended":
                assert under_way.pop(event.label) <= event.timestamp_ms
        for face in faces:
            blinked = {event.label for event in events if event.label == "blink"}
            assert {name for name, score in face.gestures.items() if score >= 0.5} == {*under_way, *blinked}
            assert all(0 <= score <= 1 for score in face.gestures.values())
    assert not under_way


def test_gestures_add_little_to_a_record():
    busy = (lambda time: dict.fromkeys(ACTIONS, 0.9) | swinging("pitch", 10, 2)(time)), 1
    assert len(Play((REST, 1), busy).record()) - len(Play((REST, 1), busy, gestures=[]).record()) < 300 * len(
        PRESETS
    )


@pytest.mark.parametrize(
    "text",
    [
        'smile,blink,{"name": "kiss", "actions": {"pucker": 0.5}, "hold_ms": 200}',
        ["smile, blink", '{"name": "kiss", "actions": {"pucker": 0.5}, "hold_ms": 200}'],
        ['["smile", "blink", {"name": "kiss", "actions": {"pucker": 0.5}, "hold_ms": 200}]'],
        ("smile", "blink", KISS),
    ],
)
def test_gestures_may_be_written_as_text(text):
    assert checked(SessionOptions, {"gestures": text}).gestures == ["smile", "blink", KISS]


@pytest.mark.parametrize(
    ("gestures", "message"),
    [
        (["wink"], "no preset 'wink'.*wink_left"),
        (["smile", KISS | {"name": "smile"}], "'smile' is there twice"),
        ([KISS | {"name": f"kiss {count}"} for count in range(MAX_GESTURES + 1)], "at most 32"),
        (["smile", KISS | {"actions": {"pout": 0.5}}], "number 2, there is no action 'pout'.*pucker"),
        ([KISS | {"actions": {}}], "actions: .*at least 1"),
        ([KISS | {"actions": {"pucker": 50}}], "actions.pucker: .*less than or equal to 1"),
        ([KISS | {"actions": {"pucker": math.nan}}], "actions.pucker"),
        ([KISS | {"below": {"pucker": 0.4}}], "pucker cannot both"),
        ([KISS | {"max_ms": 100}], "max_ms must be more than hold_ms"),
        ([KISS | {"hold": 1}], "no field 'hold'.*hold_ms"),
        ([KISS | {"name": "=1+1"}], "name: .*begin with a letter"),
        ([KISS | {"name": "k" * 41}], "name: .*40"),
        ([3], "a preset's name, or an object"),
        (['{"name": '], "not valid JSON"),
        (["[" * 100_000], "not valid JSON"),
    ],
)
def test_a_bad_gesture_is_refused_with_its_cause(gestures, message):
    with pytest.raises(InvalidRequestError, match=f"^gestures: .*{message}"):
        checked(SessionOptions, {"gestures": gestures})
