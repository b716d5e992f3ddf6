"""`mien evaluate`: its folds, its scores and its report."""

import json
import re
import shutil
from dataclasses import replace
from importlib.metadata import version

import pytest

from mien.commands.evaluate.folds import hold_out, split_folds
from mien.commands.evaluate.validation import cross_validate
from mien.reports.evaluation.measures import MEASURES
from mien.reports.evaluation.scores import wilson_interval
from tests.commands import call_mien
from tests.corpora import prepared
from tests.faces import CALM, SMILING, scene
from tests.labelled import ODD_LABEL, PEOPLE, picture, save, write_stills
from tests.studies import A4


def test_folds_hold_out_each_person_once_and_whole(stills):
    _, corpus = prepared(stills)
    parts = [hold_out(corpus, people) for people in split_folds(corpus, 4)]
    assert not any(others.people & held_out.people for others, held_out in parts)
    assert sorted(person for _, held_out in parts for person in held_out.people) == sorted(corpus.people)


def test_a_label_that_only_one_person_has_cannot_leak_into_their_fold(stills):
    recipe, corpus = prepared(stills)
    loner = corpus.recordings[0]
    loner.clip, loner.frames[0].label = replace(loner.clip, label="rare"), "rare"
    corpus = replace(corpus, labels=(*corpus.labels, "rare"), recordings=corpus.recordings + [loner] * 3)
    assert cross_validate(recipe, corpus, 3).scores["stills"].recall["rare"] == 0


def test_evaluation_warns_when_people_are_unknown(stills, capsys):
    call_mien("evaluate", stills, "--recipe", "lbp", "--folds", "3", "--json")
    result = json.loads(capsys.readouterr().out)
    assert (result["scores"]["stills"]["count"], result["scores"]["stills"]["accuracy"]) == (12, 1)
    assert any("optimistic" in note for note in result["notes"])
    assert len(result["left_out"]) == 2


def test_a_finished_model_is_scored_on_the_labels_that_it_has(stills, tmp_path, capsys):
    shutil.copytree(stills / "Happy", tmp_path / "joy")
    shutil.copytree(stills / "Neutral", tmp_path / "bored")
    call_mien("evaluate", tmp_path, "--model", "lbp", "--json")
    result = json.loads(capsys.readouterr().out)
    assert result["scores"]["stills"]["recall"] == {"joy": 1}
    assert any("no such label: bored" in note for note in result["notes"])


def test_the_report_keeps_labels_as_text_and_fits_on_paper(onsets, tmp_path, visit, capsys):
    call_mien(
        "evaluate", onsets, "--recipe", "lbp", "--folds", 2, "--subject-pattern", PEOPLE, "--report", tmp_path
    )
    assert "optimistic" not in capsys.readouterr().out
    tab = visit((tmp_path / "index.html").as_uri(), viewport=A4)
    tab.page.emulate_media(media="print")
    assert tab["img"].evaluate_all("images => images.map(image => image.naturalWidth > 0)") == [True] * 3
    assert (tab["b"].count(), tab["thead th"].nth(6).inner_text()) == (0, ODD_LABEL)
    assert max(tab["table"].evaluate_all("all => all.map(each => each.offsetWidth)")) <= A4["width"]
    words = tab["body"].inner_text()
    assert f"mien {version('mien')}" in words
    assert all(measure.meaning in words for measure in MEASURES.values())


def test_a_long_list_is_folded_on_a_screen_and_whole_on_paper(tmp_path, visit):
    write_stills(tmp_path / "data", {"joy": SMILING}, people=1)
    for number in range(16):
        (tmp_path / f"data/joy/empty{number}.jpg").touch()
    call_mien("evaluate", tmp_path / "data", "--model", "lbp", "--report", tmp_path)
    tab = visit((tmp_path / "index.html").as_uri())
    assert "empty15.jpg" not in tab["body"].inner_text()
    tab.page.emulate_media(media="print")
    assert "empty15.jpg" in tab["body"].inner_text()


def test_people_and_misread_files_are_listed_from_labels_in_names(tmp_path, capsys):
    cast = {"NA_HA": SMILING, "NA_NE": CALM, "Bo_ha": SMILING, "Bo_SA\x1b": SMILING, "Bo_03": SMILING}
    for name, who in cast.items():
        save(tmp_path / f"data/{name}.jpg", picture(who, 3))
    call_mien(
        *("evaluate", tmp_path / "data", "--model", "default", "--json", "--report", tmp_path / "report"),
        *("--label-pattern", "_(..)", "--subject-pattern", "^..", "--rename-label", "03=joy"),
    )
    result = json.loads(capsys.readouterr().out)
    assert result["by_person"] == {
        "Bo": {"stills": {"count": 3, "correct": 2, "accuracy": 0.6667}},
        "NA": {"stills": {"count": 2, "correct": 2, "accuracy": 1}},
    }
    assert result["misread"] == [
        {"name": "Bo_SA\x1b.jpg", "person": "Bo", "measure": "stills", "truth": "sadness", "answer": "joy"}
    ]
    page = (tmp_path / "report/index.html").read_text("utf-8")
    for text in (r"Bo_SA\x1b.jpg", "2 of 3", "sadness read as joy, in 1 picture", "Nothing was left out"):
        assert text in page


def test_all_that_a_row_does_not_count_is_listed_as_left_out(tmp_path, capsys):
    write_stills(tmp_path / "test", {"neutral": CALM, "bored": CALM}, people=1)
    write_stills(tmp_path / "train", {"neutral": CALM}, people=1)
    save(tmp_path / "test/joy/p0_wall.jpg", scene())
    for take, cast in {
        "a": [CALM, SMILING],
        "b": [CALM, SMILING],
        "c": [CALM, CALM, SMILING, SMILING],
    }.items():
        for step, who in enumerate(cast):
            save(tmp_path / f"test/joy/p0{take}/{step}.jpg", picture(who, 0, step))
    flags = ["--subject-pattern", PEOPLE, "--onset", "--json", "--report", tmp_path / ".report"]
    call_mien("evaluate", tmp_path, "--model", "lbp", *flags)
    scores = json.loads(capsys.readouterr().out)["scores"]
    assert (scores["sequences"]["count"], scores["stills"]["count"]) == (1, 5)
    page = (tmp_path / ".report/index.html").read_text("utf-8")
    section = page.partition('id="left-out"')[2].partition("<h2>")[0]
    assert re.findall("<strong>(.*?)</strong>", section) == [
        "1 of 7 examples",
        "1 example labelled bored",
        "2 of 3 sequences, from the rows of frames and sequences",
        "2 of 3 first frames, from the row of stills",
        "1 file",
    ]
    assert "test/joy/p0_wall.jpg" in section


def test_the_interval_is_wilsons():
    assert wilson_interval(43 / 45, 45) == pytest.approx((0.852, 0.988), abs=1e-3)
