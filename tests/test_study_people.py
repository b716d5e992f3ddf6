"""A study of people who share a picture, talk and look away: whose row it is, and what it counts."""

import html
import re

import numpy as np
import pytest

from tests.drawn import portrait, with_shut_eyes
from tests.faces import CALM, OTHER, SMILING, face, jpeg, scene, write_video
from tests.studies import analyze, rows

FRAME_MS = 125


def film(path, *parts):
    frames = [picture for picture, seconds in parts for _ in range(round(1000 * seconds / FRAME_MS))]
    swaying = [np.roll(each, round(9 * np.sin(index / 2)), axis=1) for index, each in enumerate(frames)]
    return write_video(path, swaying, times_ms=[FRAME_MS * index for index in range(len(frames))])


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """The smaller of two people smiles from 2 s to 3 s."""
    folder = tmp_path_factory.mktemp("table")
    calm, smiling = (scene(face(who, 120, width=110), face(OTHER, 500, width=150)) for who in (CALM, SMILING))
    film(folder / "table.mp4", (calm, 2), (smiling, 1), (calm, 1))
    (folder / "her.jpg").write_bytes(jpeg(CALM))
    return folder


def summarise(folder, text, *flags):
    (folder / "study.csv").write_text(text)
    analyze("--design", folder / "study.csv", "--summary", folder / "summary.csv", "--force", *flags)
    return rows(folder / "summary.csv")


def test_an_area_chooses_a_rows_person_and_a_row_without_one_is_in_doubt(table):
    hers, unsure = summarise(table, "path,area,baseline\ntable.mp4,left,her.jpg\ntable.mp4,,her.jpg")
    assert (hers["joy_count"], hers["doubts"], hers["area"]) == ("1", "", "left")
    assert float(hers["joy_ms"]) == pytest.approx(1000, abs=2 * FRAME_MS)
    assert unsure["doubts"] == "others_in_view"


@pytest.mark.parametrize("model", ["default", "daf"])
def test_a_stretch_of_the_recording_is_the_baseline_of_all_of_it_here_and_on_a_server(table, server, model):
    design = (
        "path,area,start_ms,end_ms,baseline_start_ms,baseline_end_ms\n"
        "table.mp4,left,0,1500,3250,4000\ntable.mp4,left,1500,2750,3250,4000"
    )
    local = summarise(table, design, "--model", model, "--csv", table / "frames.csv")
    assert {row["baseline"] for row in rows(table / "frames.csv")} == {"given"}
    assert [row["verdict"] for row in local] == ["neutral", "joy"]
    assert summarise(table, design, "--model", model, "--server", server.url) == local


def test_a_baseline_stretch_in_which_the_person_grins_is_refused(table):
    (row,) = summarise(table, "path,area,baseline_start_ms,baseline_end_ms\ntable.mp4,left,2000,3000")
    assert (row["verdict"], "smiling broadly" in row["error"]) == ("", True)


def test_gestures_and_blinks_are_counted_and_unreadable_frames_are_in_no_mean(tmp_path):
    calm, smiling, shut = (
        portrait(CALM),
        portrait(SMILING),
        with_shut_eyes(CALM, "picture's left", "picture's right"),
    )
    masked = smiling.copy()
    masked[245:350, 240:405] = (190, 210, 235)
    film(
        tmp_path / "a.mp4",
        (calm, 1),
        (shut, 0.25),
        (calm, 0.75),
        (smiling, 1),
        (calm, 1),
        (smiling, 1),
        (masked, 1),
    )
    design = "path,start_ms,end_ms\na.mp4,0,2000\na.mp4,2500,5000\na.mp4,4000,6000\na.mp4,5250,6000"
    rest, smiles, partly, hidden = summarise(tmp_path, design, "--gestures", "smile")
    assert (rest["gesture_smile_count"], rest["mean_gesture_smile"], rest["on_screen_share"]) == (
        "0",
        "0",
        "1",
    )
    assert float(rest["blinks_per_min"]) == pytest.approx(60_000 / (2000 - FRAME_MS))
    assert (smiles["gesture_smile_count"], smiles["joy_count"], smiles["speaking_share"]) == ("2", "2", "0")
    assert float(smiles["gesture_smile_ms"]) == pytest.approx(1500, abs=FRAME_MS)
    assert (partly["readable_share"], float(partly["mean_smile"]) > 0.4) == ("0.5", True)
    assert (hidden["share"], hidden["mean_joy"], hidden["doubts"]) == ("0", "", "covered")


def test_a_report_on_stills_names_everyone_and_gives_each_mean_as_a_number(tmp_path):
    names = ["<Ada>", *(f"P{number}" for number in range(31))]
    (tmp_path / "calm.jpg").write_bytes(jpeg(CALM))
    (tmp_path / "smiling.jpg").write_bytes(jpeg(SMILING))
    lines = [f"{condition}.jpg,{name},{condition}" for name in names for condition in ("calm", "smiling")]
    _, smiling, *_ = summarise(
        tmp_path, "\n".join(["path,participant,condition", *lines]), "--report", tmp_path
    )
    page = (tmp_path / "index.html").read_text("utf-8")
    assert re.findall('<section id="(.*)">', page) == ["quality", "conditions", "terms", "methods"]
    assert re.findall('class="participant".*?>(.*?)<', page) == 2 * list(map(html.escape, names))
    (figure,) = re.findall('aria-label="lips part.*?</figure>', page, re.DOTALL)
    shown = re.search(r"smiling <tspan.*?>(.*?)<", figure)[1]
    assert float(shown) == pytest.approx(float(smiling["mean_lips_part"]), abs=0.006)
    methods = page.partition('id="methods"')[2]
    assert all(words in methods for words in ("max_faces 1", "Shan", "Cheon", "mean recall of"))
