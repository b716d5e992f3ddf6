"""`mien analyze`, as a user runs it."""

import csv
import json

import av
import pytest
from PIL import Image

from tests.faces import CALM, SMILING, encode, face, jpeg, scene, story, write_video
from tests.processes import run_mien

FRAMES = story((CALM, 10), (SMILING, 12))


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in/more").mkdir(parents=True)
    write_video(tmp_path / "in/clip.mp4", FRAMES)
    (tmp_path / "in/more/clip.jpg").write_bytes(encode(scene(face(CALM, 160), face(SMILING, 480, width=170))))
    (tmp_path / "in/broken.mp4").write_bytes(b"hello")
    (tmp_path / "in/notes.txt").write_text("hello")
    (tmp_path / "in/._clip.mp4").write_text("left by macOS")
    return tmp_path


def rows(path):
    return list(csv.DictReader(path.read_text("utf-8").splitlines()))


def test_a_batch_outlives_a_broken_file_and_writes_every_output(folder):
    outputs = ["--csv", "frames.csv", "--summary", "faces.csv", "--plot", "plots", "--annotate", "marked"]
    done = run_mien("analyze", "in", *outputs, cwd=folder)
    assert done.returncode == 1
    assert "in/broken.mp4: This is not a video" in done.stderr
    assert "in/notes.txt" in done.stderr
    assert "in/clip.mp4: 22 frames, 1 face, verdict joy" in done.stdout
    assert "in/more/clip.jpg: 2 faces" in done.stdout
    assert [row["file"] for row in rows(folder / "frames.csv")] == ["in/clip.mp4"] * 22 + [
        "in/more/clip.jpg"
    ] * 2
    assert [row["verdict"] for row in rows(folder / "faces.csv")][:2] == ["joy", "joy"]
    assert sorted(path.name for path in (folder / "plots").iterdir()) == ["clip-2.png", "clip.png"]
    assert sorted(path.name for path in (folder / "marked").iterdir()) == ["clip.mp4", "clip.png"]
    assert Image.open(folder / "marked/clip.png").size == (640, 480)
    with av.open(str(folder / "marked/clip.mp4")) as marked:
        assert [frame.time for frame in marked.decode(video=0)] == pytest.approx(
            [n / 30 for n in range(22)], abs=1e-3
        )


def test_json_is_a_line_for_each_input_failed_ones_too(folder):
    lines = [
        json.loads(line)
        for line in run_mien("analyze", "in", "gone.png", "--json", cwd=folder).stdout.splitlines()
    ]
    assert [(line["file"], "error" in line) for line in lines] == [
        ("in/broken.mp4", True),
        ("in/clip.mp4", False),
        ("in/more/clip.jpg", False),
        ("gone.png", True),
    ]


def test_a_sequence_is_read_in_natural_order(tmp_path):
    for index, frame in enumerate(FRAMES):
        (tmp_path / f"frame{index}.JPG").write_bytes(encode(frame))
    result = json.loads(run_mien("analyze", tmp_path, "--sequence", "--fps", 10, "--json").stdout)
    (episode,) = result["faces"][0]["episodes"]
    assert (episode["label"], episode["start_ms"]) == ("joy", pytest.approx(1100, abs=101))


def test_nothing_is_overwritten_without_force_and_an_input_never(tmp_path):
    (tmp_path / "face.jpg").write_bytes(jpeg(SMILING))
    (tmp_path / "alias.jpg").symlink_to("face.jpg")
    (tmp_path / "old.csv").write_text("mine")
    assert "--force" in run_mien("analyze", "face.jpg", "--csv", "old.csv", cwd=tmp_path).stderr
    assert (tmp_path / "old.csv").read_text() == "mine"
    assert (
        "is an input"
        in run_mien("analyze", "face.jpg", "--annotate", "alias.jpg", "--force", cwd=tmp_path).stderr
    )
    assert (tmp_path / "face.jpg").read_bytes() == jpeg(SMILING)
    assert run_mien("analyze", "face.jpg", "--csv", "old.csv", "--force", cwd=tmp_path).returncode == 0
    assert rows(tmp_path / "old.csv")[0]["label"] == "joy"


def test_a_file_name_stays_text(tmp_path):
    name = "=1+1, é $x^$\x1b[31m.jpg"
    (tmp_path / name).write_bytes(jpeg(SMILING))
    done = run_mien("analyze", name, "--summary", "out.csv", "--plot", "out.png", cwd=tmp_path)
    assert done.returncode == 0
    assert "\x1b" not in done.stdout
    assert rows(tmp_path / "out.csv")[0]["file"] == f"'{name}"


@pytest.mark.parametrize("flags", [["--model", "nothing"], ["--max-faces", "0"], ["--annotate", "out.mp4"]])
def test_a_bad_flag_is_one_line(tmp_path, flags):
    (tmp_path / "face.jpg").write_bytes(jpeg(SMILING))
    done = run_mien("analyze", "face.jpg", *flags, cwd=tmp_path)
    assert (done.returncode, len(done.stderr.splitlines()), done.stdout) == (1, 1, "")
