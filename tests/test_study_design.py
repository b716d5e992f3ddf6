"""Design files: what is read from them, what is refused, and what their rows become."""

import numpy as np
import pandas as pd
import pytest

from mien.errors import MienError
from mien.study.design import read_design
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
    assert saved.rows[0].window == clean.rows[0].window
    assert clean.rows[0].window.cells == (1, "NA", "", 1000.5, 1500, None, "-0.5")


def test_every_bad_row_is_named_before_any_is_analysed(design, tmp_path, capsys):
    faults = {
        "gone.mp4,,,,": "the file gone.mp4 does not exist",
        "a.mp4,,,,gone.jpg": "the baseline gone.jpg does not exist",
        "a.mp4,,2000,3000,": "lies outside the recording, which runs from 0 to 2000 ms",
        "a.mp4,,1000,3000,": "lies partly outside",
        "a.mp4,,900,800,": "later than its start_ms",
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
        analyze("--design", file, "--summary", "new/summary.csv", "--jobs", 1)
    printed = capsys.readouterr()
    for line, (said, fault) in enumerate(
        zip(printed.err.splitlines(), faults.values(), strict=True), start=3
    ):
        assert said.startswith(f"{file}, line {line}: ")
        assert fault in said
    assert (printed.out, list(tmp_path.iterdir())) == ("", [])


@pytest.mark.parametrize(
    ("text", "refusal"),
    [("path,Start (s),End (s)\na.mp4,0,1", "give them in milliseconds"), ("path,condition\n", "no rows")],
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
