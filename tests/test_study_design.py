"""Design files: what is read from them, what is refused, and what their rows become."""

import re

import numpy as np
import pandas as pd
import pytest

from mien.errors import MienError
from mien.reports.study.design import read_design
from tests.commands import call_mien
from tests.faces import CALM, SMILING, encode, face, jpeg, scene, story, write_video
from tests.studies import analyze, rows, write_recording


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("design")
    write_recording(folder / "a.mp4", (CALM, 4), (SMILING, 4))
    write_recording(folder / "nobody.mp4", (None, 2))
    (folder / "cut.mp4").write_bytes((folder / "a.mp4").read_bytes()[:900])
    (folder / "calm.jpg").write_bytes(jpeg(CALM))
    return folder


@pytest.fixture
def design(files, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(text):
        (files / "study.csv").write_text(text, encoding="utf-8")
        return files / "study.csv"

    return write


def test_a_spreadsheets_design_reads_as_a_clean_one(design):
    clean = read_design(design("path,participant,start_ms,end_ms,dose\n./a.mp4,NA,1000.5,1500,-0.5\n"))
    saved = read_design(
        design(
            "\ufeffMy study;;;;\r\nPath;Participant;Start (ms);End (ms);dose\r\n"
            ".\\a.mp4; NA ;1000,5;1.500;-0,5\r\n"
        )
    )
    assert saved.rows[0].cells == clean.rows[0].cells
    assert clean.rows[0].cells == (1, "NA", "", 1000.5, 1500, None, "-0.5")


def test_every_bad_row_is_named_before_any_is_analysed(design, tmp_path, capsys):
    faults = {
        "gone.mp4,,,,": "the file gone.mp4 does not exist",
        "a.mp4,,,,gone.jpg": "the baseline gone.jpg does not exist",
        "a.mp4,,2000,3000,": "lies outside the recording, which runs from 0 to 2000 ms",
        "a.mp4,,1000,3000,": "lies partly outside",
        "a.mp4,,900,800,": "later than its start",
        "a.mp4,,-5,800,": "negative",
        "a.mp4,,soon,,": "not a number",
        "a.mp4,FUN,,,": "'FUN' is nearly 'fun' of line 2",
        ",rest,,,": "the path is empty",
        "a.mp4,,,,nobody.mp4": "No face was found",
        "calm.jpg,,0,100,": "is a still picture",
        "cut.mp4,,,,": "cut short",
    }
    file = design("\n".join(["path,condition,start_ms,end_ms,baseline", "a.mp4,fun,0,2200,", *faults]))
    with pytest.raises(MienError, match="the design has 12 problems"):
        call_mien("analyze", "--design", file, "--summary", "new/summary.csv", "--jobs", 1)
    printed = capsys.readouterr()
    for line, (said, fault) in enumerate(
        zip(printed.err.splitlines(), faults.values(), strict=True), start=3
    ):
        assert said.startswith(f"{file}, line {line}: ")
        assert fault in said
    assert (printed.out, list(tmp_path.iterdir())) == ("", [])


@pytest.mark.parametrize(
    ("text", "refusal"),
    [("path,Start,End\na.mp4,0,1", "the column Start"), ("path,condition\n", "no rows")],
)
def test_a_design_that_would_mislead_is_refused(design, text, refusal):
    with pytest.raises(MienError, match=refusal):
        read_design(design(text))


def test_a_design_is_never_overwritten(design):
    file = design("path\na.mp4")
    with pytest.raises(MienError, match="is an input"):
        analyze("--design", file, "--summary", file, "--force")


def test_overlapping_empty_and_missing_windows_in_the_tables(design, tmp_path, capsys):
    file = design(
        "path,participant,condition,start_ms,end_ms,valence,note\n"
        "a.mp4,P1,<b>late,1000,,-2,=1+1\n./a.mp4,P1,between,10,20,0,\na.mp4,P1,middle,500,1500,3,\n"
    )
    tables = ["--summary", "s.csv", "--csv", "f.csv", "--episodes", "e.csv", "--gestures", "smile"]
    assert analyze("--design", file, *tables, "--report", "r", "--report-faces") == 1
    assert "line 3: a.mp4: no frame that was analysed lies in the window" in capsys.readouterr().err

    late, between, middle = rows("s.csv")
    assert (late["verdict"], late["note"], late["error"], middle["onset_ms"]) == ("joy", "'=1+1", "", "500")
    assert (between["condition"], between["verdict"], between["error"][:8]) == ("between", "", "no frame")
    frames = pd.read_csv("f.csv")
    assert frames.frame_index.tolist() == [0, 1, 2, 3, 4, 4, 5, 5, 6, 7]
    assert frames.design_valence.fillna(9).tolist() == [9, 9, 3, 3, -2, 3, -2, 3, -2, -2]
    assert set(frames.participant) == {"P1"}
    assert {(row["kind"], row["label"], row["design_row"]) for row in rows("e.csv")} == {
        (*what, row) for what in (("expression", "joy"), ("gesture", "smile")) for row in "13"
    }
    page = (tmp_path / "r/index.html").read_text("utf-8")
    assert ("<b>late" in page, "&lt;b&gt;late" in page, "Left out" in page) == (False, True, True)
    assert "data:image/jpeg" in page


def test_a_poster_is_no_part_of_the_participants_results(design, files, tmp_path):
    poster = face(SMILING, 500, 170, 90)
    visit = [scene(poster, face(CALM, 170 + 20 * np.sin(index / 3), 260, 140)) for index in range(16)]
    write_video(files / "poster.mp4", [scene(poster)] * 4 + visit, times_ms=range(0, 4000, 200))
    file = design("path,start_ms\nposter.mp4,\nposter.mp4,0")
    analyze("--design", file, "--summary", "s.csv", "--episodes", "e.csv", "--report", "r")
    results = {(row["verdict"], row["joy_ms"], row["episodes"], row["picture_ids"]) for row in rows("s.csv")}
    assert (results, rows("e.csv")) == ({("neutral", "0", "0", "1")}, [])
    assert pd.read_csv("s.csv").mean_joy.max() < 0.1
    assert "followed a picture" in (tmp_path / "r/index.html").read_text("utf-8")


def test_a_folder_of_frames_and_a_still_give_the_same_through_a_server(design, files, server, tmp_path):
    (files / "frames").mkdir()
    for index, frame in enumerate(story((CALM, 3), (SMILING, 5))):
        (files / f"frames/{index}.jpg").write_bytes(encode(frame if index < 6 else frame[::2, ::2]))
    for text in ("path,start_ms\nframes,200", "path\ncalm.jpg"):
        command = ["--design", design(text), "--fps", 10, "--baseline-from", files / "calm.jpg", "--force"]
        analyze(*command, "--csv", "here.csv", "--annotate", "here")
        analyze(*command, "--csv", "there.csv", "--annotate", "there", "--server", server.url)
        assert rows("here.csv") == rows("there.csv")
        assert rows("here.csv")[0]["baseline"] == "given"
    for name in ("frames.mp4", "calm.png"):
        assert (tmp_path / "here" / name).read_bytes() == (tmp_path / "there" / name).read_bytes()


@pytest.mark.parametrize(
    ("headings", "cells"),
    [
        ("onset,duration", "0.5,1.25"),
        ("onset_ms,offset_ms", "500,1750"),
        ("start_ms,stop_ms", "500,1750"),
        ("start_ms,duration_ms", "500,1250"),
        ("startTimeMs,endTimeMs", "500,1750"),
        ("Begin Time - msec,End Time - msec,Duration - msec", "500,1750,1250"),
        (
            "Begin Time - hh:mm:ss.ms,Begin Time - ss.msec,End Time - hh:mm:ss.ms",
            "00:00:00.500,0.5,00:00:01.750",
        ),
        ("Start (s),Stop (s),Duration (s)", "0.500,1.750,1.250"),
        ("Start (mm:ss),End (mm:ss)", "00:00.5,00:01.75"),
    ],
)
def test_a_window_is_read_under_any_heading_whose_meaning_is_certain(design, headings, cells):
    (row,) = read_design(design(f"path,{headings}\na.mp4,{cells}")).rows
    assert (row.window.start_ms, row.window.end_ms) == (500, 1750)


@pytest.mark.parametrize(
    ("headings", "cells", "named"),
    [
        ("onset", "3", "onset"),
        ("from,to", "0,1", "from"),
        ("start_ms,stop", "0,1", "stop"),
        ("start_ms,duration", "0,1", "duration"),
        ("movie.started,movie.stopped", "0.51,1.73", "movie.started"),
        ("start_frame,end_frame", "2,7", "start_frame"),
        ("stim_onset_ms,stim_offset_ms", "0,900", "stim_onset_ms"),
        ("start_ms,end_ms", "0,n/a", "end_ms"),
        ("onset,duration", "1,n/a", "duration"),
        ("Start (mm:ss),End (mm:ss)", "00:01:00,00:02:00", "Start"),
    ],
)
def test_a_column_that_may_be_a_window_is_refused_by_name(design, capsys, headings, cells, named):
    with pytest.raises(MienError) as refusal:
        analyze("--design", design(f"path,{headings}\na.mp4,{cells}"))
    assert re.search(rf"the (column )?{named}", str(refusal.value) + capsys.readouterr().err)


def test_remarks_that_only_sound_like_times_are_carried_along(design):
    read = read_design(design("path,duration,start date,weekend,gender,end\na.mp4,15,2024.01.02,1,2,happy"))
    assert (read.rows[0].window.is_whole, read.headings[-5:]) == (
        True,
        ("duration", "start date", "weekend", "gender", "end"),
    )


def test_a_participant_that_merged_cells_left_empty_is_named(design):
    ((row, problem),) = read_design(design("path,participant\na.mp4,P1\na.mp4,")).problems
    assert (row, "line 3: the participant is empty" in problem) == (2, True)
