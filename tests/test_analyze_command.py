"""`mien analyze`, as a user runs it."""

import json

import av
import numpy as np
import pytest
from PIL import Image
from typer.main import get_command

from mien.commands import app
from mien.core.model import Model
from mien.core.model_files import write_model
from mien.errors import MienError
from mien.reports import plot
from tests.commands import fork_mien
from tests.faces import CALM, SMILING, encode, face, jpeg, scene, story, write_video
from tests.processes import run_mien
from tests.studies import analyze, rows, write_recording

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


def test_a_batch_outlives_a_broken_file_and_writes_every_output(folder):
    outputs = ["--csv", "frames.csv", "--summary", "faces.csv", "--plot", "plots", "--annotate", "marked"]
    done = run_mien("analyze", "in", *outputs, "--report", "report", cwd=folder)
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
    assert "in/more/clip.jpg" in (folder / "report/index.html").read_text("utf-8")
    assert Image.open(folder / "marked/clip.png").size == (640, 480)
    with av.open(str(folder / "marked/clip.mp4")) as marked:
        assert [frame.time for frame in marked.decode(video=0)] == pytest.approx(
            [n / 30 for n in range(22)], abs=1e-3
        )


@pytest.fixture(scope="module")
def every_kind(tmp_path_factory):
    """A still, a video and a folder of frames, each with a face and without, and a video of one frame."""
    folder = tmp_path_factory.mktemp("kinds")
    for name, who in {"face": SMILING, "wall": None}.items():
        (folder / name).mkdir()
        for path in (f"{name}.jpg", f"{name}/1.jpg", f"{name}/2.jpg"):
            (folder / path).write_bytes(encode(story((who, 1))[0][::2, ::2]))
        write_recording(folder / f"{name}.mp4", (who, 3))
    write_recording(folder / "single.mp4", (SMILING, 1))
    (folder / "rest.jpg").write_bytes(jpeg(CALM))
    (folder / "study.csv").write_text("\n".join(["path", *KINDS]))
    return folder


KINDS = ["face.jpg", "wall.jpg", "face.mp4", "wall.mp4", "single.mp4", "face", "wall"]
OPTIONS = [
    "--gestures smile,nod,blink --points --no-actions --max-faces 2",
    "--gestures smile --design study.csv --baseline-from rest.jpg --sample-fps 2 --fps 4",
    "--gestures smile --cropped --model daf --baseline off --window-s 0.2 --min-episode-ms 0",
    "--design study.csv --area left --model lbp --points",
]


def test_the_options_below_are_all_that_there_are():
    outputs = {"json", "csv", "summary", "episodes", "report", "report_faces", "plot", "annotate", "force"}
    flags = {each.name for each in get_command(app).commands["analyze"].params} - outputs
    tried = {
        word.removeprefix("--").removeprefix("no-").replace("-", "_") for word in " ".join(OPTIONS).split()
    }
    assert flags - tried == {"paths", "sequence", "jobs", "server"}


@pytest.mark.parametrize("options", OPTIONS)
def test_every_output_takes_every_option_on_every_kind_of_input(
    every_kind, tmp_path, monkeypatch, capsys, options
):
    monkeypatch.chdir(every_kind)
    # Drawing costs more than all the rest, and other tests do it.
    monkeypatch.setattr(plot, "save_figure", lambda figure, path, **_: path.touch())
    names = {
        "csv": "f.csv",
        "summary": "s.csv",
        "episodes": "e.csv",
        "report": "r",
        "plot": "p",
        "annotate": "a",
    }
    outputs = [word for flag, name in names.items() for word in (f"--{flag}", tmp_path / name)]
    inputs = [] if "--design" in options else [*KINDS, "--sequence"]
    assert analyze(*inputs, *options.split(), *outputs, "--report-faces", "--json") == 0

    assert [json.loads(line)["file"] for line in capsys.readouterr().out.splitlines()] == KINDS
    assert [len(list((tmp_path / name).iterdir())) for name in "par"] == [len(KINDS), len(KINDS), 1]
    frames, summary, episodes = (rows(tmp_path / f"{name}.csv") for name in "fse")
    assert all(None not in row and None not in row.values() for row in frames + summary + episodes)
    assert [row["file"] for row in summary] == list(dict.fromkeys(row["file"] for row in frames)) == KINDS
    if "--gestures" in options:
        assert (frames[0]["label"], frames[0]["gesture_smile"], summary[0]["mean_gesture_smile"]) == (
            "joy",
            "",
            "",
        )


def test_json_is_a_line_for_each_input_failed_ones_too(folder, monkeypatch, capsys):
    monkeypatch.chdir(folder)
    assert analyze("in", "gone.png", "--json") == 1
    lines = map(json.loads, capsys.readouterr().out.splitlines())
    assert [(line["file"], "error" in line) for line in lines] == [
        ("in/broken.mp4", True),
        ("in/clip.mp4", False),
        ("in/more/clip.jpg", False),
        ("gone.png", True),
    ]


def test_a_terminal_gets_a_progress_bar(folder, monkeypatch, capsys):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    assert analyze(folder / "in/more") == 0
    assert "Analysed 1 of 1" in capsys.readouterr().err


def test_a_sequence_is_read_in_natural_order(tmp_path, capsys):
    for index, frame in enumerate(FRAMES):
        (tmp_path / f"frame{index}.JPG").write_bytes(encode(frame))
    analyze(tmp_path, "--sequence", "--fps", 10, "--json")
    result = json.loads(capsys.readouterr().out)
    (episode,) = result["faces"][0]["episodes"]
    assert (episode["label"], episode["start_ms"]) == ("joy", pytest.approx(1100, abs=101))


def test_nothing_is_overwritten_without_force_and_an_input_never(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "face.jpg").write_bytes(jpeg(SMILING))
    (tmp_path / "alias.jpg").symlink_to("face.jpg")
    (tmp_path / "old.csv").write_text("mine")
    with pytest.raises(MienError, match="--force"):
        analyze("face.jpg", "--csv", "old.csv")
    assert (tmp_path / "old.csv").read_text() == "mine"
    with pytest.raises(MienError, match="is an input"):
        analyze("face.jpg", "--annotate", "alias.jpg", "--force")
    assert (tmp_path / "face.jpg").read_bytes() == jpeg(SMILING)
    assert analyze("face.jpg", "--csv", "old.csv", "--force") == 0
    assert rows(tmp_path / "old.csv")[0]["label"] == "joy"


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_file_name_stays_text(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    name = "=1+1, é 笑顔 $x^$\x1b[31m.jpg"
    (tmp_path / name).write_bytes(jpeg(SMILING))
    assert analyze(name, "--summary", "out.csv", "--plot", "out.png") == 0
    printed = capsys.readouterr()
    assert ("\x1b" in printed.out, printed.err) == (False, "")
    assert rows(tmp_path / "out.csv")[0]["file"] == f"'{name}"


@pytest.mark.parametrize(
    "flags",
    [
        ["--model", "nothing"],
        ["--max-faces", "0"],
        ["--annotate", "out.mp4"],
        ["--server", "http://localhost:port"],
    ],
)
def test_a_bad_flag_is_one_line(tmp_path, flags):
    (tmp_path / "face.jpg").write_bytes(jpeg(SMILING))
    done = fork_mien("analyze", "face.jpg", *flags, cwd=tmp_path)
    assert (done.returncode, len(done.stderr.splitlines()), done.stdout) == (1, 1, "")


def test_accents_survive_an_ascii_locale(analyzer, tmp_path, monkeypatch):
    model = analyzer.model
    labels = tuple("gaieté" if label == "joy" else label for label in model.labels)
    renamed = Model(model.settings.model_copy(update={"labels": labels}), model.arrays, model.network)
    write_model(renamed, tmp_path / "modèle")
    write_recording(tmp_path / "café.mp4", (SMILING, 3))
    for name, value in {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}.items():
        monkeypatch.setenv(name, value)
    command = ["analyze", "café.mp4", "--model", "modèle", "--json"]
    done = run_mien(*command, "--summary", "s.csv", "--report", "r", "--annotate", "a.mp4", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    assert json.loads(done.stdout)["verdict"]["label"] == "gaieté"
    (row,) = rows(tmp_path / "s.csv")
    assert (row["file"], row["verdict"], row["mean_valence"]) == ("café.mp4", "gaieté", "")


def test_a_files_kind_is_its_content_and_unread_media_fails_the_run(tmp_path, capsys):
    (tmp_path / "photo.mp4").write_bytes(jpeg(SMILING))
    (tmp_path / "no suffix").write_bytes(jpeg())
    (tmp_path / "notes").write_text("hello")
    assert analyze(tmp_path, "--summary", tmp_path / ".s.csv", "--report", tmp_path / ".r") == 0
    nobody, photo = rows(tmp_path / ".s.csv")
    assert (nobody["face_id"], nobody["tracked_share"], photo["verdict"]) == ("", "0", "joy")
    (tmp_path / "layers.psd").write_bytes(b"8BPS" + bytes(100))
    assert analyze(tmp_path) == 1
    assert "layers.psd: " in capsys.readouterr().err


def test_a_baseline_with_no_face_stops_the_run_and_a_report_outlives_failures(tmp_path):
    (tmp_path / "wall.jpg").write_bytes(jpeg())
    with pytest.raises(MienError, match=r"wall\.jpg: No face was found"):
        analyze(tmp_path, "--baseline-from", tmp_path / "wall.jpg")
    assert analyze(tmp_path / "gone.mp4", "--report", tmp_path / "r") == 1
    assert "gone.mp4" in (tmp_path / "r/index.html").read_text("utf-8")


def test_a_16_bit_picture_is_annotated_as_the_plain_one(tmp_path):
    grey = np.asarray(Image.fromarray(scene(face(SMILING))).convert("L"))
    for name, pixels in (("plain", grey), ("deep", grey.astype(np.uint16) * 257)):
        Image.fromarray(pixels).save(tmp_path / f"{name}.png")
        analyze(tmp_path / f"{name}.png", "--annotate", tmp_path / f"{name}-marked.png")
    assert np.array_equal(*(Image.open(tmp_path / f"{name}-marked.png") for name in ("plain", "deep")))


def test_a_video_that_changes_size_is_not_squeezed(tmp_path):
    sizes = {"wide.ts": (320, 160), "square.ts": (200, 200)}
    pieces = [write_video(tmp_path / name, [scene(size=size)] * 3) for name, size in sizes.items()]
    (tmp_path / "both.ts").write_bytes(b"".join(piece.read_bytes() for piece in pieces))
    analyze(tmp_path / "both.ts", "--annotate", tmp_path / "marked.mp4")
    with av.open(str(tmp_path / "marked.mp4")) as marked:
        widths = [(frame.to_ndarray(format="gray")[80] > 60).sum() for frame in marked.decode(video=0)]
    assert widths == [320] * 3 + [160] * 3
