"""`mien train` and `mien evaluate`. Two portraits stand for two expressions, and placements for people."""

import json
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest

import mien
from mien.datasets.dataset import DataError
from mien.datasets.layouts import Naming, read_dataset
from mien.evaluation.folds import hold_out, split_folds
from mien.evaluation.scores import wilson_interval
from mien.evaluation.validation import cross_validate
from mien.model_files import write_model
from mien.training.commands import prepare
from mien.training.corpus import Viewing
from mien.training.recipes import train
from tests.faces import CALM, SMILING, encode, face, jpeg, scene, story, write_video
from tests.processes import Server, run_mien

PEOPLE = r"p\d+"
ODD_LABEL = "<b>$_{ & 笑"


def picture(who, person, step=0):
    return scene(face(who, 120 + person + step, 110, 80 + 7 * person, 3 * person - 8), size=(240, 220))


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode(pixels))


def write_stills(root, classes, people=6):
    for label, who in classes.items():
        for person in range(people):
            save(root / label / f"p{person}.jpg", picture(who, person))
    return root


def write_sequences(root, label, cast):
    for person in range(6):
        for step, who in enumerate(cast):
            save(root / label / f"p{person}" / f"{step}.jpg", picture(who, person, step))
    return root


def prepared(root, recipe="lbp", **viewing):
    return prepare(recipe, read_dataset(root, Naming(subject_pattern=PEOPLE)), Viewing(**viewing))


@pytest.fixture(scope="module")
def stills(tmp_path_factory):
    root = write_stills(tmp_path_factory.mktemp("stills"), {"Neutral": CALM, "Happy": SMILING})
    save(root / "Happy/p0_wall.jpg", scene())
    (root / "Happy/p0_cut.jpg").write_bytes(jpeg(SMILING)[:900])
    return root


@pytest.fixture(scope="module")
def onsets(tmp_path_factory):
    root = write_stills(tmp_path_factory.mktemp("onsets"), {"neutral": CALM})
    return write_sequences(root, ODD_LABEL, [CALM] * 3 + [SMILING] * 4)


def test_a_trained_folder_is_served_and_bad_files_are_listed(stills, tmp_path):
    run = run_mien("train", stills, "--recipe", "lbp", "--out", tmp_path / "mine")
    assert run.returncode == 0, run.stderr
    assert "Happy/p0_wall.jpg: no face" in run.stderr
    assert "Happy/p0_cut.jpg: The image is truncated" in run.stderr
    with Server(model_dir=tmp_path) as server:
        (seen,) = server.http.post("/v1/images?model=mine", content=jpeg(SMILING)).json()["faces"]
    assert (seen["label"], list(seen["posterior"])) == ("joy", ["neutral", "joy"])


def test_nothing_is_overwritten_without_force(stills, tmp_path):
    (tmp_path / "index.html").write_text("mine")
    for arguments in (("train", stills, "--out"), ("evaluate", stills, "--model", "lbp", "--report")):
        run = run_mien(*arguments, tmp_path)
        assert (run.returncode, "--force" in run.stderr) == (1, True)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("index.html", "mine")]


@pytest.mark.parametrize("recipe", ["lbp", "daf", "default"])
def test_each_recipe_learns_to_leave_neutral_and_to_come_back(onsets, recipe, tmp_path):
    write_model(train(*prepared(onsets, recipe)), tmp_path)
    session = mien.Analyzer(tmp_path).session(fps=30)
    results = [session.frame(frame, color="rgb") for frame in story((CALM, 8), (SMILING, 14), (CALM, 8))]
    assert [results[index].faces[0].label for index in (7, 21, 29)] == ["neutral", ODD_LABEL, "neutral"]
    assert results[-1].verdict.label == ODD_LABEL


def test_early_frames_are_neutral_and_teach_the_prior_and_transitions(onsets):
    recipe, corpus = prepared(onsets)
    sequence = next(recording for recording in corpus.recordings if recording.is_sequence)
    assert [frame.label for frame in sequence.frames] == ["neutral"] * 3 + [ODD_LABEL] * 4
    arrays = train(recipe, corpus).arrays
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


def test_folds_hold_out_each_person_once_and_whole(onsets):
    _, corpus = prepared(onsets)
    parts = [hold_out(corpus, people) for people in split_folds(corpus, 4)]
    assert not any(others.people & held_out.people for others, held_out in parts)
    assert sorted(person for _, held_out in parts for person in held_out.people) == sorted(corpus.people)


def test_a_label_that_only_one_person_has_cannot_leak_into_their_fold(stills):
    recipe, corpus = prepared(stills)
    loner = corpus.recordings[0]
    loner.clip, loner.frames[0].label = replace(loner.clip, label="rare"), "rare"
    corpus = replace(corpus, labels=(*corpus.labels, "rare"), recordings=corpus.recordings + [loner] * 3)
    assert cross_validate(recipe, corpus, 3).scores["stills"].recall["rare"] == 0


def test_evaluation_warns_when_people_are_unknown(stills):
    run = run_mien("evaluate", stills, "--recipe", "lbp", "--folds", "3", "--json")
    result = json.loads(run.stdout)
    assert (result["scores"]["stills"]["count"], result["scores"]["stills"]["accuracy"]) == (12, 1)
    assert any("optimistic" in note for note in result["notes"])
    assert len(result["left_out"]) == 2


def test_a_finished_model_is_scored_on_the_labels_that_it_has(stills, tmp_path):
    shutil.copytree(stills / "Happy", tmp_path / "joy")
    shutil.copytree(stills / "Neutral", tmp_path / "bored")
    result = json.loads(run_mien("evaluate", tmp_path, "--model", "lbp", "--json").stdout)
    assert result["scores"]["stills"]["recall"] == {"joy": 1}
    assert any("no such label: bored" in note for note in result["notes"])


def test_the_report_has_its_figures_and_keeps_labels_as_text(onsets, tmp_path):
    run = run_mien(
        "evaluate",
        onsets,
        "--recipe",
        "lbp",
        "--folds",
        "2",
        "--subject-pattern",
        PEOPLE,
        "--report",
        tmp_path,
    )
    assert (run.returncode, "optimistic" in run.stdout, "Warning" in run.stderr) == (0, False, False)
    page = (tmp_path / "index.html").read_text("utf-8")
    assert (page.count("<img"), page.count("<table"), "<b>" in page) == (3, 8, False)
    assert "&lt;b&gt;$_{ &amp; 笑" in page


def test_the_interval_is_wilsons():
    assert wilson_interval(43 / 45, 45) == pytest.approx((0.852, 0.988), abs=1e-3)
