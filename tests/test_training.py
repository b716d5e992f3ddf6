"""Training a model, and its check on its own data."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

import mien
from mien.commands.train.check import Hits, check_model
from mien.commands.train.corpus import Viewing
from mien.commands.train.datasets.dataset import DataError
from mien.commands.train.datasets.layouts import Naming, read_dataset
from mien.commands.train.recipes import train
from mien.commands.train.run import corpus_for, run_training
from mien.core.catalog import load_model
from mien.core.model_files import write_model
from mien.errors import InvalidRequestError
from tests.commands import call_mien
from tests.corpora import prepared
from tests.faces import CALM, OTHER, SMILING, face, jpeg, scene, story, write_video
from tests.labelled import ODD_LABEL, picture, save, write_stills
from tests.processes import Server


@pytest.fixture(scope="module")
def rising(onsets):
    """The corpus and the lbp model of `onsets`, for tests that change none of them."""
    recipe, corpus = prepared(onsets)
    return corpus, train(recipe, corpus)


def test_a_trained_folder_is_served_and_bad_files_are_listed(stills, tmp_path, capsys):
    assert call_mien("train", stills, "--recipe", "lbp", "--out", tmp_path / "mine") == 0
    printed = capsys.readouterr()
    assert "Happy/p0_wall.jpg: no face" in printed.err
    assert "Happy/p0_cut.jpg: The image is truncated" in printed.err
    assert "own data, the model is right on: neutral 6 of 6, joy 6 of 6" in printed.out
    assert "Warning" not in printed.err
    with Server(model_dir=tmp_path) as server:
        (seen,) = server.http.post("/v1/images?model=mine", content=jpeg(SMILING)).json()["faces"]
    assert (seen["label"], list(seen["posterior"])) == ("joy", ["neutral", "joy"])


def test_nothing_is_overwritten_without_force(stills, tmp_path):
    (tmp_path / "index.html").write_text("mine")
    for arguments in (("train", stills, "--out"), ("evaluate", stills, "--model", "lbp", "--report")):
        with pytest.raises(InvalidRequestError, match="--force"):
            call_mien(*arguments, tmp_path)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("index.html", "mine")]


@pytest.mark.parametrize("recipe", ["lbp", "daf", "default"])
def test_each_recipe_learns_to_leave_neutral_and_to_come_back(onsets, rising, recipe, tmp_path):
    write_model(rising[1] if recipe == "lbp" else train(*prepared(onsets, recipe)), tmp_path)
    session = mien.Analyzer(tmp_path).session(fps=30)
    results = [session.frame(frame, color="rgb") for frame in story((CALM, 8), (SMILING, 14), (CALM, 8))]
    assert [results[index].faces[0].label for index in (7, 21, 29)] == ["neutral", ODD_LABEL, "neutral"]
    assert results[-1].verdict.label == ODD_LABEL


def test_early_frames_are_neutral_and_teach_the_prior_and_transitions(rising):
    corpus, model = rising
    sequence = next(recording for recording in corpus.recordings if recording.is_sequence)
    assert [frame.label for frame in sequence.frames] == ["neutral"] * 3 + [ODD_LABEL] * 4
    arrays = model.arrays
    assert np.allclose(arrays["prior"], [0.98, 0.02])
    assert np.allclose(arrays["transitions"], [[2 / 3, 1 / 3], [0.02, 0.98]])


def test_an_expression_held_throughout_a_video_gets_no_neutral_frames(tmp_path):
    write_stills(tmp_path, {"neutral": CALM, "joy": SMILING}, people=2)
    write_video(tmp_path / "joy/p9.mp4", story((SMILING, 8)))
    (video,) = (recording for recording in prepared(tmp_path)[1].recordings if recording.is_sequence)
    assert [frame.label for frame in video.frames] == ["joy"] * 8


def test_without_a_neutral_class_every_label_votes(tmp_path):
    write_stills(tmp_path, {"stern": CALM, "beaming": SMILING})
    session = mien.Analyzer(train(*prepared(tmp_path))).session(fps=30)
    assert session.frame(jpeg(CALM)).verdict.label == "stern"
    with pytest.raises(DataError, match="neutral"):
        prepared(tmp_path, "daf")


def test_small_face_crops_are_trained_on_at_their_own_detail(tmp_path):
    for label, who in {"neutral": CALM, "joy": SMILING}.items():
        for person in range(4):
            crop = scene(face(who, 60, 58, 100 + person, 2 * person), size=(120, 120))
            save(
                tmp_path / label / f"p{person}.jpg", cv2.resize(crop, (48, 48), interpolation=cv2.INTER_AREA)
            )
    save(tmp_path / "joy/p9.jpg", scene(size=(48, 48)))
    recipe, corpus = prepared(tmp_path)
    assert corpus.left_out == [("joy/p9.jpg", "no face")]
    assert 14 < recipe.settings.lbp.eye_distance < 24
    assert mien.Analyzer(train(recipe, corpus)).image(jpeg(SMILING)).faces[0].label == "joy"


def test_one_picture_under_two_labels_is_refused(tmp_path):
    for name in ("joy/p1", "joy/p2", "neutral/p1", "neutral/p2"):
        save(tmp_path / f"{name}.jpg", picture(CALM, 0))
    with pytest.raises(DataError, match="same picture"):
        train(*prepared(tmp_path))


def test_training_twice_writes_the_same_model(stills, tmp_path):
    for name in "ab":
        write_model(train(*prepared(stills, "daf")), tmp_path / name)
    assert mien.Analyzer(tmp_path / "a").model.version == mien.Analyzer(tmp_path / "b").model.version


def write_gesture(root):
    """One neutral still, and one clip from it to a face that the shipped model finds no less neutral."""
    write_stills(root, {"neutral": OTHER}, people=1)
    for step, who in enumerate([OTHER] * 6 + [CALM] * 6):
        save(root / f"gesture/p0/{step}.jpg", picture(who, 0, step))
    return root


def test_a_gesture_that_the_shipped_model_cannot_see_is_found_to_begin_at_rest(tmp_path):
    recipe, corpus = prepared(write_gesture(tmp_path))
    assert [frame.label for frame in corpus.recordings[0].frames] == ["neutral"] * 6 + ["gesture"] * 6
    model = train(recipe, corpus)
    assert check_model(model, corpus, Viewing()).failure() is None
    assert mien.Analyzer(model).image(jpeg(OTHER)).faces[0].label == "neutral"


def test_a_model_that_fires_on_resting_faces_is_written_only_on_request(tmp_path):
    arguments = write_gesture(tmp_path / "data"), Naming(), Viewing(onset=False), "lbp", tmp_path / "model"
    with pytest.raises(DataError, match="fires on resting faces"):
        run_training(*arguments, seed=0, force=False, keep_failed=False)
    assert not (tmp_path / "model").exists()
    run_training(*arguments, seed=0, force=False, keep_failed=True)
    assert mien.Analyzer(tmp_path / "model").image(jpeg(SMILING)).faces[0].label == "gesture"


def test_overruling_a_rise_from_rest_makes_the_check_stricter(onsets, rising):
    recipe, overruled = prepared(onsets, onset=False)
    for onset, (corpus, model) in {None: rising, False: (overruled, train(recipe, overruled))}.items():
        check = check_model(model, corpus, Viewing(onset=onset))
        middling = replace(check, faces=dict.fromkeys(check.faces, Hits(6, 6)), mirrored=Hits(2, 3))
        assert ("--no-onset gave" in str(middling.failure())) == (onset is False)


def test_a_model_that_cannot_tell_its_labels_apart_fails_its_check(tmp_path):
    write_stills(tmp_path, {"neutral": CALM, "anger": SMILING}, people=2)
    shipped = load_model("default")
    corpus = corpus_for(shipped, read_dataset(tmp_path), Viewing())
    assert "cannot tell its own training faces apart" in check_model(shipped, corpus, Viewing()).failure()


def test_doubtful_data_is_warned_of(tmp_path):
    save(tmp_path / "stern/p0.jpg", picture(CALM, 0))
    for step, who in enumerate([SMILING] * 3 + [CALM]):
        save(tmp_path / f"beaming/p1/{step}.jpg", picture(who, 1, step))
    recipe, corpus = prepared(tmp_path)
    warnings = " ".join(check_model(train(recipe, corpus), corpus, Viewing()).warnings())
    for doubt in (
        "stern is learned from only 1 face",
        "changes markedly in 1 sequence",
        "no face is labelled neutral",
    ):
        assert doubt in warnings
