"""People who talk, turn and are hidden: what is claimed of them, and what is not."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mien
from mien.core.actions import ACTIONS
from mien.core.options import SessionOptions, VideoOptions
from mien.core.pipeline import foresight
from mien.core.pipeline.clock import Timing
from mien.core.pipeline.foresight import Foresight
from mien.core.pipeline.observe import ObservedFrame
from mien.core.pipeline.sequence import Sequence
from mien.errors import InvalidImageError
from mien.media.analysis import VideoAnalysis
from mien.media.frame_files import FrameFiles
from tests.faces import CALM, SMILING, face, jpeg, scene
from tests.scripts import frame_times, look, part_at, typical, without_projection

MODELS = ("default", "lbp", "daf")
NEGATIVE = ("anger", "disgust", "fear", "sadness", "surprise")


def towards(label, neutral, model="default"):
    """The place on the way to an expression at which a face, by itself, is this neutral."""
    model, end = without_projection(model), typical(label, model)
    places = (model.rest + part * (end - model.rest) for part in np.linspace(0, 2, 400))
    return next(place for place in places if model.neutrality(place) < neutral)


def syllables(time):
    return 0.4 + 0.35 * np.sin(2 * np.pi * 3.7 * time)


def frames(parts, fps=25, model="default", start_s=0):
    """Parts are (what, seconds). `what` may hold a `place`, a `mouth`, a `pose` and a `quality`."""
    for time in frame_times(parts, fps):
        what = {name: each(time) if callable(each) else each for name, each in part_at(parts, time).items()}
        actions = np.zeros(len(ACTIONS))
        actions[ACTIONS.index("lips_part")] = what.get("mouth", 0)
        if model == "daf" and "place" in what:
            # It takes a face with no actions for one at rest, wherever that lies.
            actions[ACTIONS.index("lid_tighten")] = 0.4
        seen = look(
            what.get("place", "neutral"),
            actions=actions,
            pose=what.get("pose", (0, 0, 0)),
            quality=what.get("quality", ()),
            model=model,
        )
        if time >= start_s:
            yield Timing(timestamp_ms=1000 * time), seen


def play(*parts, model="default", recorded=False, gestures=(), **how):
    sequence = Sequence(
        without_projection(model), SessionOptions(model=model, gestures=list(gestures)), complete=True
    )
    player, results = Foresight(sequence), []
    for timing, seen in frames(parts, model=model, **how):
        frame = ObservedFrame(640, 480, [seen], None, (player if recorded else sequence).plan(timing))
        results += player.apply(frame, timing) if recorded else [sequence.apply(frame, timing)]
    return [result.faces[0] for result in [*results, *player.flush()]], sequence.summary()


def labels(faces):
    return {each.label for each in faces}


@pytest.mark.parametrize("fps", [10, 25, 60])
def test_speaking_rises_with_talk_and_falls_after_it(fps):
    faces, _ = play(({}, 1), ({"mouth": syllables}, 3), ({}, 5), fps=fps)
    assert {each.speaking for each in faces[:fps]} == {0}
    assert min(each.speaking for each in faces[2 * fps : 4 * fps]) >= 0.5
    assert faces[-1].speaking < 0.1


def test_a_yawn_is_not_speech():
    faces, _ = play(({}, 1), ({"mouth": lambda time: np.sin(np.pi * (time - 1) / 1.5)}, 1.5), ({}, 1))
    assert max(each.speaking for each in faces) < 0.5


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("label", ["disgust", "surprise"])
def test_a_word_that_looks_like_an_expression_is_none_but_the_same_look_in_silence_is(model, label):
    brief = {"place": towards(label, 0.07, model)}
    talk = {"mouth": syllables}
    assert labels(play((talk, 4), (talk | brief, 0.3), (talk, 1), model=model)[0]) == {"neutral"}
    assert len(labels(play(({}, 4), (brief, 0.3), ({}, 1), model=model)[0])) > 1


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("label", ["disgust", "joy"])
def test_a_strong_expression_in_the_midst_of_talk_is_reported(model, label):
    talk = {"mouth": syllables}
    _, summary = play((talk, 6), (talk | {"place": label}, 2), (talk, 2), model=model)
    assert summary.verdict.label == label


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    "lively", [{"mouth": syllables}, {"pose": lambda time: (14 * np.sin(3 * time), 0, 0)}]
)
def test_a_stern_face_gets_a_baseline_by_talking_or_moving_and_a_held_pose_does_not(model, lively):
    stern = {"place": towards("anger", 0.2 if model == "default" else 0.4, model)}
    faces, _ = play((stern | lively, 20), model=model, fps=10)
    assert (faces[-1].baseline, faces[-1].label) == ("found", "neutral")
    faces, _ = play((stern, 60), model=model, fps=2)
    assert (
        {(each.baseline, each.label) for each in faces}
        == {("absent", faces[0].label)}
        != {("absent", "neutral")}
    )


@pytest.mark.parametrize("label", NEGATIVE)
@pytest.mark.parametrize("recorded", [False, True])
def test_emotion_that_is_acted_from_the_first_word_is_no_baseline(label, recorded):
    _, summary = play(({"place": typical(label), "mouth": syllables}, 8), recorded=recorded)
    assert (summary.verdict.label, summary.verdict.share) == (label, 1)


def test_a_recording_knows_a_stern_talker_from_the_first_frame():
    part = {"place": towards("anger", 0.2), "mouth": syllables}, 12
    assert play(part)[0][0].label == "anger"
    assert labels(play(part, recorded=True)[0]) == {"neutral"}


@settings(max_examples=12)
@given(st.floats(0, 7), st.sampled_from(["joy", "sadness"]))
def test_a_recordings_labels_do_not_depend_on_where_it_starts(start_s, label):
    """Begun live in the faint expression, it would be taken for the rest."""
    faint = {"place": towards(label, 0.6)}
    parts = ({}, 2), (faint, 6), ({}, 3), (faint, 3)
    whole, cut = (play(*parts, fps=10, recorded=True, start_s=each)[0] for each in (0, start_s))
    settled = range(1, len(cut) - 5)
    assert label in labels(cut[: round(10 * (8 - start_s))])
    assert np.mean([whole[-index].label == cut[-index].label for index in settled]) > 0.97


def test_looking_ahead_holds_a_bounded_number_of_frames(monkeypatch):
    monkeypatch.setattr(foresight, "_MOST_WAITING_BYTES", 100_000)
    player, given_out = Foresight(Sequence(without_projection("default"), SessionOptions())), 0
    for count, (timing, seen) in enumerate(frames([({}, 8)]), start=1):
        given_out += len(
            list(player.apply(ObservedFrame(640, 480, [seen], None, player.plan(timing)), timing))
        )
        assert count - given_out < 30
    assert given_out + len(list(player.flush())) == count


def test_the_frames_before_a_recordings_damage_keep_their_results(analyzer, tmp_path):
    files = [tmp_path / f"{number}.jpg" for number in range(6)]
    for file in files:
        file.write_bytes(jpeg(CALM)[: 900 if file is files[-1] else None])
    results = []
    with pytest.raises(InvalidImageError):
        results.extend(VideoAnalysis(analyzer.model, FrameFiles(files), VideoOptions()))
    assert len(results) == 5


UNREADABLE = [{"pose": (60, 0, 0)}, {"pose": (0, -35, 0)}, {"quality": ["covered"]}]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("view", UNREADABLE, ids=["profile", "bowed", "covered"])
def test_an_unreadable_face_begins_nothing_and_casts_no_vote(model, view):
    faces, summary = play(({"place": "joy"}, 1), (view | {"place": "anger"}, 100), model=model, fps=5)
    assert [each.readable for each in faces] == [True] * 5 + [False] * 500
    assert labels(faces[15:]) == {"neutral"}
    assert [episode.label for episode in summary.faces[0].episodes] == ["joy"]
    assert (summary.verdict.label, summary.verdict.share) == ("joy", 1)


def test_a_face_that_is_never_readable_has_a_verdict_with_no_support():
    faces, summary = play(({"pose": (60, 0, 0), "place": "sadness"}, 2))
    assert {(each.verdict.label, each.verdict.confidence, each.verdict.share) for each in faces} == {
        ("neutral", 0, 0)
    }
    assert (summary.verdict.share, {each.baseline for each in faces}) == (0, {"absent"})


def test_a_smile_outlasts_a_passing_hand():
    smile = {"place": "joy"}
    _, summary = play((smile, 1), ({"quality": ["covered"]}, 0.25), (smile, 1))
    assert len(summary.faces[0].episodes) == 1


@pytest.mark.parametrize("model", MODELS)
def test_a_covered_still_is_neutral_and_says_so_with_or_without_actions(model):
    picture = scene(face(SMILING))
    cv2.ellipse(picture, (322, 290), (70, 45), 0, 0, 360, (190, 210, 235), cv2.FILLED)
    for actions in (True, False):
        (found,) = mien.Analyzer(model).image(picture, color="rgb", actions=actions).faces
        assert (found.readable, found.label, found.speaking, found.verdict.share) == (
            False,
            "neutral",
            None,
            0,
        )


@pytest.mark.parametrize("stretch", [0.65, 0.8, 1.25])
@pytest.mark.parametrize(("who", "label"), [(CALM, "neutral"), (SMILING, "joy")])
def test_a_stretched_picture_keeps_its_label(analyzer, stretch, who, label):
    picture = cv2.resize(scene(face(who, width=180)), None, fx=stretch, fy=1, interpolation=cv2.INTER_AREA)
    assert analyzer.image(picture, color="rgb").faces[0].label == label
