"""Which face is which."""

import numpy as np
import pytest

from tests.faces import CALM, OTHER, SMILING, face, scene


def play(session, scenes):
    return [session.frame(pixels, color="rgb") for pixels in scenes]


def ids(result):
    return [found.id for found in result.faces]


def events(results, prefix):
    return [
        (event.type, event.face_id)
        for result in results
        for event in result.events
        if event.type.startswith(prefix)
    ]


@pytest.mark.parametrize("rise", [0, 50])
@pytest.mark.parametrize(("frames", "fps"), [(60, 30), (30, 10)])
def test_ids_survive_crossing_paths(analyzer, rise, frames, fps):
    path = np.linspace(100, 540, frames)
    scenes = [scene(face(CALM, x, 240 - rise, 90), face(OTHER, 640 - x, 240, 90)) for x in path]
    results = play(analyzer.session(max_faces=4, fps=fps), scenes)
    before, after = (
        sorted(result.faces, key=lambda found: found.box.x) for result in (results[0], results[-1])
    )
    assert [found.id for found in before] == [found.id for found in reversed(after)]
    assert after[0].label == "joy" != after[1].label
    assert len(events(results, "face")) == 2


@pytest.mark.parametrize(("gap", "is_lost"), [(25, False), (35, True)])
def test_a_covered_face_is_lost_after_a_second_and_comes_back_with_its_id(analyzer, gap, is_lost):
    covered = scene(face(CALM))
    covered[140:340, 230:410] = (200, 160, 130)
    session = analyzer.session(fps=30)
    results = play(session, [scene(face(CALM))] * 10 + [covered] * gap + [scene(face(SMILING))])
    assert results[9].faces[0].baseline == "found"
    assert results[-2].faces == []
    assert (ids(results[-1]), results[-1].faces[0].baseline) == ([1], "found")
    assert events(results, "face") == [("face_found", 1)] + [("face_lost", 1), ("face_found", 1)] * is_lost


@pytest.mark.parametrize("arrives", [1, 9, 15])
def test_a_newcomer_is_noticed_within_half_a_second(analyzer, arrives):
    alone, both = scene(face(CALM, 160)), scene(face(CALM, 160), face(SMILING, 480, width=170))
    results = play(analyzer.session(max_faces=2, fps=30), [alone] * arrives + [both] * 15)
    assert ids(results[-1]) == [1, 2]


def test_past_the_limit_the_followed_face_stays_even_while_hidden(analyzer):
    followed, larger = face(CALM, 160), face(SMILING, 480, width=170)
    results = play(
        analyzer.session(fps=10),
        [scene(followed)] + [scene(followed, larger)] * 22 + [scene(larger)] * 3 + [scene(followed, larger)],
    )
    assert ids(results[-2]) == []
    assert (ids(results[-1]), results[-1].faces_ignored) == ([1], 1)
    assert results[-1].faces[0].box.x < 320


def test_with_no_face_followed_the_largest_is_taken(analyzer):
    result = analyzer.session().frame(scene(face(CALM, 160), face(SMILING, 480, width=170)), color="rgb")
    assert (result.faces[0].label, result.faces_ignored) == ("joy", 1)


def test_a_cut_to_a_face_elsewhere_starts_afresh_at_once(analyzer):
    results = play(analyzer.session(fps=30), [scene(face(SMILING, 120))] * 10 + [scene(face(CALM, 520))])
    assert (ids(results[-1]), results[-1].faces[0].verdict.label) == ([2], "neutral")
    assert results[-1].verdict.label == "joy"


def test_a_change_of_resolution_keeps_the_track(analyzer):
    full = scene(face(CALM))
    assert ids(play(analyzer.session(fps=30), [full] * 3 + [full[::2, ::2]] * 3)[-1]) == [1]


def test_a_given_baseline_goes_to_the_face_at_that_place(analyzer):
    session, both = (
        analyzer.session(max_faces=2, fps=30, baseline="off"),
        scene(face(SMILING, 160), face(CALM, 480)),
    )
    right = max(session.frame(both, color="rgb").faces, key=lambda found: found.box.x).id
    assert session.set_baseline(scene(face(CALM, 480)), color="rgb").face_id == right
    last = {found.id: found for found in play(session, [both] * 15)[-1].faces}
    assert (last[right].baseline, last[right].label, last[3 - right].baseline) == (
        "given",
        "neutral",
        "absent",
    )


def test_a_held_smile_never_becomes_the_baseline(analyzer):
    results = play(analyzer.session(fps=5), [scene(face(SMILING))] * 100)
    assert {(result.faces[0].label, result.faces[0].baseline) for result in results} == {("joy", "absent")}


@pytest.mark.parametrize(("who", "label"), [(CALM, "neutral"), (SMILING, "joy")])
@pytest.mark.parametrize("seed", [0, 1, 9])
def test_sensor_noise_does_not_make_the_label_flicker(analyzer, who, label, seed):
    """The calm face is only narrowly neutral: seeds 0 and 1 open with a tie, and 9 puts its rest in doubt."""
    clean, random = scene(face(who))[..., 1], np.random.default_rng(seed)
    session = analyzer.session(fps=30)
    noisy = ((clean + random.normal(0, 8, clean.shape)).clip(0, 255).astype(np.uint8) for _ in range(60))
    assert {session.frame(pixels).faces[0].label for pixels in noisy} == {label}


def room(*faces, left=(120, 126, 132), right=(120, 126, 132), light=1.0):
    """A scene whose walls have these colours on either side of the middle."""
    frame = scene(*faces)
    frame[:, :170], frame[:, 470:] = left, right
    return (frame * light).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("fps", [2, 25])
def test_each_shot_has_a_face_and_a_baseline_of_its_own(analyzer, fps):
    shots = [room(face(CALM), left=255, right=255), room(face(CALM)), room(face(SMILING), left=0, right=30)]
    results = play(analyzer.session(fps=fps), [shot for shot in shots for _ in range(8)])
    assert [ids(result) for result in results] == [[1]] * 8 + [[2]] * 8 + [[3]] * 8
    assert [results[index].faces[0].baseline for index in (15, 23)] == ["found", "absent"]


@pytest.mark.parametrize("light", [0.45, 1.6])
def test_a_change_of_light_or_of_expression_is_no_cut(analyzer, light):
    scenes = [
        room(face(who), left=255, right=40, light=lit)
        for who, lit in ((CALM, 1), (CALM, light), (SMILING, light))
    ]
    assert ids(play(analyzer.session(fps=25), [each for each in scenes for _ in range(4)])[-1]) == [1]


@pytest.mark.parametrize("max_faces", [1, 5])
@pytest.mark.parametrize(("poster_width", "sway"), [(70, 0), (130, 25), (170, 25)])
def test_a_person_takes_over_from_a_picture_on_the_wall(analyzer, max_faces, poster_width, sway):
    poster, session = face(SMILING, 500, 170, poster_width), analyzer.session(fps=5, max_faces=max_faces)
    visit = [scene(poster, face(CALM, 170 + sway * np.sin(index / 3), 260, 140)) for index in range(25)]
    results = play(session, [scene(poster)] * 4 + visit + [scene(poster)] * 40)
    person = results[28].faces[0]
    assert (person.box.x < 320, person.label) == (True, "neutral")
    assert (session.summary().verdict.label, session.summary().verdict.face_id) == ("neutral", person.id)


def test_a_person_who_has_stirred_keeps_their_place_against_a_much_larger_face(analyzer):
    alone = [scene(face(CALM, 120 + 4 * index, width=80)) for index in range(8)]
    joined = [scene(face(CALM, 150, width=80), face(SMILING, 420 + index, width=190)) for index in range(25)]
    assert ids(play(analyzer.session(fps=5), alone + joined)[-1]) == [1]


def test_one_given_baseline_can_be_forgotten_alone(analyzer):
    session, faces = analyzer.session(max_faces=2, baseline="off"), (face(CALM, 160), face(CALM, 480))
    session.frame(scene(*faces), color="rgb")
    first, second = (session.set_baseline(scene(each), color="rgb").face_id for each in faces)
    session.forget_baseline(first)
    status = {found.id: found.baseline for found in session.frame(scene(*faces), color="rgb").faces}
    assert status == {first: "absent", second: "given"}


def test_someone_who_steps_into_view_is_no_cut(analyzer):
    aside = face(SMILING, 560, 100, 70)
    scenes = [scene(aside)] * 3 + [scene(aside, face(CALM, 210, width=280))] * 3
    assert events(play(analyzer.session(fps=25), scenes), "face") == [("face_found", 1)]
