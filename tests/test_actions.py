"""Action levels and key points: over time, through the real network, in every interface and model."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mien
from mien.core.actions import ACTIONS
from mien.core.face.points import POINT_NAMES
from mien.core.temporal.levels import ActionLevels, against_rest
from tests.drawn import portrait, with_shut_eyes
from tests.faces import CALM, SMILING, jpeg, story, write_video
from tests.gesture_scripts import REST, SHUT, Play
from tests.processes import exchange, run_mien

TRAINED = Path(__file__).parent / "released/models"
MODELS = ["default", "lbp", "daf", *(TRAINED / name for name in ("default", "lbp", "daf"))]


def levels_of(play, action):
    return np.array([result.faces[0].actions[action] for result in play.results])


@pytest.mark.parametrize("fps", [10, 30, 120])
def test_a_blink_shows_in_full_and_leaves_no_trace(fps):
    closure = levels_of(Play((REST, 1), (SHUT, 0.1), (REST, 0.1), fps=fps), "left_eye_close")
    assert closure[fps] > 0.85
    assert closure[-1] < 0.03


def test_noise_is_smoothed_away_but_a_small_lasting_change_is_not():
    random = np.random.default_rng(0)
    play = Play((lambda time: {"smile": 0.4 + 0.1 * (time > 3) + random.normal(0, 0.04)}, 5), baseline="off")
    smile = levels_of(play, "smile")
    assert smile[45:90] == pytest.approx(0.4, abs=0.03)
    assert smile[-15:] == pytest.approx(0.5, abs=0.03)


def test_levels_are_measured_from_the_rest_that_is_found():
    stern = {"brow_lower": 0.3}
    play = Play((stern, 3), ({"inner_brow_raise": 0.8}, 1), (stern, 1), ({"brow_lower": 1}, 0.5))
    lowered = levels_of(play, "brow_lower")
    assert lowered[:150].max() < 0.1
    assert lowered[-1] > 0.95
    assert play.started == ["brows_up", "frown"]


def test_an_action_does_not_fade_however_long_it_is_held():
    assert levels_of(Play((REST, 1), (SHUT, 60), fps=3), "left_eye_close")[-1] > 0.85


def test_an_action_that_is_there_from_the_first_frame_shows_and_is_not_kept_as_rest():
    pucker = levels_of(Play(({"pucker": 0.9}, 2), (REST, 1), ({"pucker": 0.3}, 0.5)), "pucker")
    assert pucker[59] > 0.8
    assert pucker[-1] == pytest.approx(0.3, abs=0.05)


_LEVELS = st.lists(st.floats(0, 1), min_size=len(ACTIONS), max_size=len(ACTIONS))


@given(st.lists(st.tuples(_LEVELS, st.floats(0, 100)), min_size=1, max_size=4))
def test_levels_stay_between_0_and_1(frames):
    actions = ActionLevels(frames[0][0])
    for raw, seconds in frames:
        levels, _ = actions.follow(np.array(raw), seconds)
        actions.learn_rest(levels, seconds)
        for rest in (actions.rest, frames[0][0]):
            assert all(0 <= level <= 1 for level in against_rest(levels, rest))


@pytest.mark.parametrize("who", [CALM, SMILING])
def test_left_and_right_are_the_persons_own(analyzer, who):
    """Someone who faces the camera has their left eye on the picture's right."""
    picture = with_shut_eyes(who, "picture's right")
    for pixels, shut, other in [(picture, "left", "right"), (picture[:, ::-1], "right", "left")]:
        face = analyzer.image(pixels, color="rgb", points=True).faces[0]
        assert face.actions[f"{shut}_eye_close"] > 0.5
        assert face.actions[f"{other}_eye_close"] < 0.3
        assert face.points["left_eye_outer"][0] > face.points["right_eye_outer"][0]


def test_a_real_face_is_steady_under_sensor_noise(analyzer):
    session, random, grey = analyzer.session(fps=30), np.random.default_rng(0), portrait(SMILING)[..., 1]
    frames = ((grey + random.integers(-6, 7, grey.shape)).clip(0, 255).astype(np.uint8) for _ in range(45))
    levels = np.array([list(session.frame(frame).faces[0].actions.values()) for frame in frames])[15:]
    assert np.abs(levels - np.median(levels, axis=0)).max() <= 0.03


def test_a_given_baseline_is_where_levels_start(analyzer):
    assert max(analyzer.image(jpeg(CALM)).faces[0].actions.values()) > 0.1
    assert max(analyzer.image(jpeg(CALM), baseline_from=jpeg(CALM)).faces[0].actions.values()) < 0.02
    session = analyzer.session(baseline="off")
    session.set_baseline(jpeg(CALM))
    assert max(session.frame(jpeg(CALM)).faces[0].actions.values()) < 0.05


def check_smiling(face):
    """A face as JSON, with actions and points."""
    assert list(face["actions"]) == list(ACTIONS)
    assert face["actions"]["smile"] > 0.5 > face["actions"]["brow_lower"]
    assert list(face["points"]) == list(POINT_NAMES)
    box, (x, y) = face["box"], face["points"]["nose_tip"]
    assert (x, y) == pytest.approx((box["x"] + box["width"] / 2, box["y"] + box["height"] / 2), abs=20)


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("actions") / "clip.mp4", story((CALM, 3), (SMILING, 3)))


def last_faces(source, clip, **options):
    with source.session(**options) as session:
        results = [session.frame(jpeg(SMILING)), source.image(jpeg(SMILING), **options)]
    return [result.faces[0] for result in (*results, source.video(clip, **options).frames[-1])]


@pytest.mark.parametrize("model", MODELS, ids=lambda model: "-".join(Path(model).parts[-2:]))
def test_every_model_gives_actions_and_points(clip, model):
    analyzer = mien.Analyzer(model)
    for face in last_faces(analyzer, clip, points=True):
        check_smiling(face.to_dict())
    assert {(face.actions, face.points) for face in last_faces(analyzer, clip, actions=False)} == {
        (None, None)
    }


@pytest.mark.parametrize("model", ["default", "lbp"])
def test_the_server_gives_them_for_stills_sessions_and_videos(server, clip, model):
    with mien.Client(server.url, model=model) as client:
        for face in last_faces(client, clip, points=True):
            check_smiling(face.to_dict())
        assert {(face.actions, face.points) for face in last_faces(client, clip, actions=False)} == {
            (None, None)
        }
    check_smiling(server.frame(server.session(model=model, points=True), jpeg(SMILING)).json()["faces"][0])
    with server.stream(server.session(model=model, points=True)) as stream:
        check_smiling(exchange(stream, jpeg(SMILING))["faces"][0])


def test_the_command_gives_them_as_json_and_in_its_table(tmp_path):
    (still := tmp_path / "still.jpg").write_bytes(jpeg(SMILING))
    done = run_mien(
        "analyze", still, "--model", TRAINED / "lbp", "--points", "--json", "--csv", tmp_path / "a.csv"
    )
    face = json.loads(done.stdout)["faces"][0]
    check_smiling(face)
    (row,) = csv.DictReader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines())
    assert {action: float(row[action]) for action in ACTIONS} == face["actions"]
    assert [float(row["chin_x"]), float(row["chin_y"])] == face["points"]["chin"]
