"""Keeping hold of the right person through absences, bystanders and changes of face."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mien
from mien.core.face.geometry import Region
from mien.core.face.looks import Appearance, Sight
from mien.core.options import SessionOptions
from mien.core.pipeline.clock import Timing
from mien.core.pipeline.observe import ObservedFrame
from mien.core.pipeline.sequence import Sequence
from mien.core.results import Box
from mien.errors import InvalidRequestError
from mien.serving.sessions.record import FORMAT_VERSION, Record
from tests.faces import CALM, OTHER, SMILING, encode, face, scene, story
from tests.scripts import look, without_projection

FPS = 10
LOOKS = np.random.default_rng(0).normal(0, 15, (4, 64)).round().astype(int).tolist()
PLACES = 0.15, 0.5, 0.85


class Room:
    """Scripted people, of whom a sequence is shown those that its plan would find. A box's `x` says who."""

    def __init__(self, **options):
        self.sequence = Sequence(without_projection("default"), SessionOptions(fps=FPS, **options))
        self.results = []

    def play(self, seconds, *people):
        """Each is (who, x) or (who, x, label), the largest first."""
        for _ in range(round(seconds * FPS)):
            plan, faces = self.sequence.plan(Timing()), [self._seen(*person) for person in people]
            known = [each for each in faces if any(each.region.distance(at) < 0.5 for at in plan.expected)]
            searches = plan.looks_for_faces or len(known) < len(plan.expected)
            others = [each for each in faces if not any(each is one for one in known)]
            found = others[: max(plan.max_faces - len(known) + plan.bystanders, 0)] if searches else []
            frame = ObservedFrame(
                640, 480, known + found, len(others) - len(found) if searches else None, plan
            )
            self.results.append(self.sequence.apply(frame, Timing()))
            stored = Record.from_json(
                Record(FORMAT_VERSION, self.sequence.options, "", self.sequence.state).to_json()
            )
            self.sequence.state = stored.state
        return {each.box.x: each for each in self.results[-1].faces}

    def _seen(self, who, x, label="neutral"):
        sway = 0.02 * np.sin(len(self.results) / 2 + who)
        seen = look(label, Region(x + sway, 0.4, 0.2, 0))
        return dataclasses.replace(seen, box=Box(who, 0, 1, 1), sight=Sight(LOOKS[who], (0, 0), False))

    def ids_of(self, who):
        return {each.id for result in self.results for each in result.faces if each.box.x == who}

    def events(self, kind):
        return [event for result in self.results for event in result.events if event.type == kind]


@settings(max_examples=25)
@given(st.lists(st.tuples(st.sets(st.integers(0, 2)), st.sampled_from([0.3, 1.5, 4])), max_size=6))
def test_people_who_hide_and_come_back_keep_their_ids(acts):
    room = Room(max_faces=3)
    room.play(1, *enumerate(PLACES))
    for present, seconds in acts:
        room.play(seconds, *((who, PLACES[who]) for who in present))
    assert sorted(map(sorted, map(room.ids_of, range(3)))) == [[1], [2], [3]]
    assert len(room.events("face_found")) - len(room.events("face_lost")) == len(
        room.sequence.state.people.tracks
    )


@settings(max_examples=15)
@given(st.lists(st.tuples(st.permutations(range(3)), st.sampled_from([0, 0.4, 2])), min_size=1, max_size=3))
def test_people_who_swap_places_are_never_taken_for_each_other(swaps):
    room = Room(max_faces=3)
    room.play(1, *enumerate(PLACES))
    for order, hidden_s in swaps:
        room.play(hidden_s)
        assert len(room.play(1, *zip(order, PLACES, strict=True))) == 3
    assert sum(len(room.ids_of(who)) for who in range(3)) == len(set().union(*map(room.ids_of, range(3))))


@settings(max_examples=15)
@given(st.floats(0.3, 0.5), st.floats(-0.12, 0.12), st.sampled_from([0.5, 2, 20]))
def test_someone_who_moves_and_then_hides_is_expected_where_they_were_last(x, shift, hidden_s):
    room = Room()
    for step in np.linspace(0.15, x, 12):
        room.play(0.1, (0, step))
    room.play(1, (0, x))
    room.play(hidden_s)
    assert (room.play(1, (0, x + shift))[0].baseline, room.ids_of(0)) == ("found", {1})


@pytest.mark.parametrize("hidden_s", [0.5, 1.5, 10, 50])
def test_the_user_gets_the_place_back_from_a_bystander_who_has_no_say_in_the_verdict(hidden_s):
    room, user, bystander = Room(), (0, 0.2), (1, 0.8)
    room.play(60, user)
    room.play(2.5, user, bystander)
    followed = room.play(hidden_s, (*bystander, "anger"))
    assert list(followed) == ([1] if hidden_s > 3 else [])
    assert [each.id for each in room.play(1, user, bystander).values()] == [1]
    assert list(room.play(3, user, (*bystander, "joy"))) == [0]
    assert room.results[-1].verdict.label == "neutral"


@pytest.mark.parametrize("max_faces", [1, 5])
def test_faces_that_were_never_in_view_together_are_pooled(max_faces):
    room = Room(max_faces=max_faces)
    room.play(3, (0, 0.2))
    room.play(2)
    room.play(1, (1, 0.8, "joy"))
    assert (room.ids_of(1), room.results[-1].verdict.label, room.results[-1].verdict.face_id) == (
        {2},
        "joy",
        1,
    )


def test_faces_that_come_to_be_in_view_together_are_not():
    room = Room(max_faces=5)
    room.play(3, (0, 0.2))
    room.play(2)
    room.play(1, (1, 0.8, "joy"))
    room.play(1, (1, 0.8, "joy"), (0, 0.2))
    assert room.results[-1].verdict.label == "neutral"
    assert len({each.seat for each in room.sequence.summary().faces}) == 2


def test_nobody_is_expected_back_for_ever():
    room = Room()
    room.play(1, (0, 0.5))
    room.sequence.apply(
        ObservedFrame(640, 480, [], 0, room.sequence.plan(Timing())), Timing(timestamp_ms=400_000)
    )
    assert room.play(1, (0, 0.5))[0].id == 2
    assert (
        '"look"' in Record(FORMAT_VERSION, room.sequence.options, "", room.sequence.state).to_json().decode()
    )
    room.sequence.finish()
    assert (
        '"look"'
        not in Record(FORMAT_VERSION, room.sequence.options, "", room.sequence.state).to_json().decode()
    )


@pytest.mark.parametrize("gap", [0, 15])
def test_another_face_in_the_same_place_starts_afresh_with_no_cut(analyzer, gap):
    session = analyzer.session(fps=FPS)
    results = [
        session.frame(each, color="rgb") for each in story((CALM, 8), (None, gap), (OTHER, 4), (SMILING, 4))
    ]
    assert [(results[index].faces[0].id, results[index].faces[0].baseline) for index in (7, -5, -1)] == [
        (1, "found"),
        (2, "absent"),
        (1, "found"),
    ]


def test_waving_hands_are_no_cut(analyzer):
    still = scene(face(CALM, 320, 130))
    waving = still.copy()
    waving[250:, :230] = waving[250:, 410:] = 230
    session = analyzer.session(fps=25)
    assert {session.frame(each, color="rgb").faces[0].id for each in [still] * 3 + [waving, still] * 3} == {1}


def test_a_cut_is_found_between_black_bars(analyzer):
    shots = [scene(face(CALM)) for _ in range(2)]
    for shot, wall in zip(shots, (60, 170), strict=True):
        shot[:, :200] = shot[:, 440:] = wall
        shot[:80] = shot[400:] = 0
    session = analyzer.session(fps=25)
    assert [session.frame(each, color="rgb").faces[0].id for each in shots] == [1, 2]


THREE = scene(face(CALM, 110, width=90), face(OTHER, 320, width=150), face(SMILING, 530, width=100))


@pytest.mark.parametrize(
    ("area", "x"),
    [("left", 110), ("middle", 320), ("Right", 530), ("0.7 0.2 0.3 0.6", 530), ("0 0 0,3 1", 110)],
)
def test_an_area_chooses_the_face_in_every_interface(analyzer, server, area, x):
    with mien.Client(server.url) as client, client.session(area=area) as remote:
        local = analyzer.session(area=area, max_faces=5)
        results = [each.frame(THREE, color="rgb") for each in (local, remote) for _ in range(3)]
        results += [each.image(encode(THREE), area=area) for each in (analyzer, client)]
    for result in results:
        (found,) = result.faces
        assert (found.box.x + found.box.width / 2, result.faces_ignored) == (pytest.approx(x, abs=12), 0)


def test_a_face_that_leaves_the_area_is_dropped(analyzer):
    session = analyzer.session(area="left", fps=FPS)
    found = [len(session.frame(scene(face(CALM, x)), color="rgb").faces) for x in range(150, 300, 15)]
    assert found == [1] * 5 + [0] * 5


@pytest.mark.parametrize(
    "area", ["top", "0 0 1", "10 10 200 200", "0.8 0 0.5 1", "0 0 0 1", "nan 0 1 1", "0 0 1 nan"]
)
def test_an_area_that_is_none_is_refused_by_name(analyzer, area):
    with pytest.raises(InvalidRequestError, match="area"):
        analyzer.session(area=area)


@pytest.mark.parametrize("quarters", [1, 2, 3])
@pytest.mark.parametrize(("who", "label"), [(CALM, "neutral"), (OTHER, "joy")])
def test_a_still_of_someone_lying_down_is_read_as_if_upright(analyzer, quarters, who, label):
    (found,) = analyzer.image(np.rot90(scene(face(who, width=170)), quarters).copy(), color="rgb").faces
    assert (found.label, abs(found.pose.roll)) == (label, pytest.approx(180 if quarters == 2 else 90, abs=12))


@pytest.mark.parametrize(("turn", "is_other"), [((0, 0), True), ((45, 0), False), ((0, -22), False)])
def test_only_a_face_that_is_seen_from_the_front_is_told_from_another(turn, is_other):
    appearance = Appearance()
    appearance.follow(Sight([20, -20] * 32, turn, eyes_hidden=False))
    assert appearance.rules_out(Sight([-20, 20] * 32, turn, eyes_hidden=False)) == is_other
