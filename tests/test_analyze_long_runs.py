"""Runs of `mien analyze` that are stopped, crash or lose their server, and then go on."""

import errno
import inspect
import os
import shutil
import signal

import psutil
import pytest

from mien.client import Client
from mien.commands.analyze import local, run, work
from mien.commands.workers import Workers
from mien.core.manifest import SHIPPED
from mien.errors import MienError, UnauthorizedError
from mien.reports.study.design import DesignError
from tests.commands import call_mien, mien_in_a_terminal
from tests.crashing import fail, halve_or_crash
from tests.faces import CALM, SMILING, encode, face, jpeg, scene
from tests.processes import PATIENCE_S
from tests.studies import analyze, rows, write_recording


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    """A short one, and two that last an hour: MPEG transport streams can simply be joined."""
    folder = tmp_path_factory.mktemp("long")
    piece = write_recording(folder / "a.ts", (CALM, 20)).read_bytes()
    (folder / "b.ts").write_bytes(piece * 720)
    (folder / "c.ts").hardlink_to(folder / "b.ts")
    return folder


def test_ctrl_c_leaves_only_the_finished_inputs(recordings, tmp_path, monkeypatch, capsys):
    (scratch := tmp_path / "tmp").mkdir()
    outputs = ["--csv", "out/frames.csv", "--annotate", "out/marked"]
    with mien_in_a_terminal(
        "analyze", recordings, *outputs, "--jobs", "2", cwd=tmp_path, environment={"TMPDIR": str(scratch)}
    ) as command:
        assert "a.ts: 20 frames" in command.stdout.readline()
        workers = [
            each for each in psutil.Process(command.pid).children() if "spawn_main" in str(each.cmdline())
        ]
        os.killpg(command.pid, signal.SIGINT)
        _, said = command.communicate(timeout=PATIENCE_S)
        assert (command.returncode, len(workers)) == (128 + signal.SIGINT, 2)
        assert not any(worker.is_running() for worker in workers)
    assert said.startswith("Stopped. The finished inputs are kept in") and "Traceback" not in said
    (kept,) = (tmp_path / "out").iterdir()
    assert (len({file.name.partition(".")[0] for file in kept.iterdir()}), list(scratch.iterdir())) == (1, [])

    monkeypatch.chdir(tmp_path)
    assert analyze(recordings / "a.ts", "--csv", "out/frames.csv", "--annotate", "out/marked") == 0
    assert "which finished 1 of 1 input" in capsys.readouterr().err
    assert len(rows("out/frames.csv")) == 20
    assert sorted(path.name for path in (tmp_path / "out").rglob("*")) == ["a.mp4", "frames.csv", "marked"]


def stopping_at(name, monkeypatch):
    """Runs stop at this input until the second list is cleared. The first gets the others' initials."""
    analysed, stop_at = [], [name]

    def run_task(task, progress):
        if task.name in stop_at:
            raise KeyboardInterrupt
        analysed.append(task.name[0])
        return work.run_task(task, progress)

    monkeypatch.setattr(run, "run_task", run_task)
    return analysed, stop_at


@pytest.fixture
def stopped(tmp_path, monkeypatch):
    """A run over three pictures was stopped at the third. Gives a function that runs it again."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(SHIPPED / "lbp", "model")
    for name in ("a", "b", "c", "rest"):
        (tmp_path / f"{name}.jpg").write_bytes(jpeg(CALM))
    (tmp_path / "study.csv").write_text("path,condition,baseline\na.jpg,x,\nb.jpg,y,rest.jpg\nc.jpg,z,\n")
    analysed, stop_at = stopping_at("c.jpg", monkeypatch)

    def again(*flags):
        analysed.clear()
        analyze(
            "--design",
            "study.csv",
            "--model",
            tmp_path / "model",
            "--summary",
            "s.csv",
            "--csv",
            "f.csv",
            *flags,
        )
        return "".join(analysed)

    assert again() == "ab"
    assert not (tmp_path / "s.csv").exists()
    stop_at.clear()
    return again


def test_a_stopped_run_goes_on_to_the_tables_of_an_unbroken_one(stopped):
    assert stopped() == "c"
    tables = rows("s.csv"), rows("f.csv")
    assert stopped("--force") == "abc"
    assert (rows("s.csv"), rows("f.csv")) == tables


def swap_keeping_size_and_date(path):
    before = path.stat()
    path.write_bytes(path.read_bytes()[:-3] + b"\0\xff\xd9")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def replace_model(folder):
    shutil.copytree(SHIPPED / "daf", folder / "model", dirs_exist_ok=True)
    local._analyzer.cache_clear()


CHANGES = {
    "file": (lambda folder: swap_keeping_size_and_date(folder / "a.jpg"), "ac"),
    "baseline": (lambda folder: (folder / "rest.jpg").write_bytes(encode(scene(face(CALM, 300)))), "bc"),
    "no baseline": (lambda folder: (folder / "study.csv").write_text("path\na.jpg\nb.jpg"), "b"),
    "model": (replace_model, "abc"),
    "kept rows": (lambda folder: [part.write_text("") for part in folder.glob(".*/*.frames")], "abc"),
}


@pytest.mark.parametrize("what", CHANGES)
def test_a_result_is_not_used_again_after_a_change(stopped, tmp_path, what):
    change, redone = CHANGES[what]
    change(tmp_path)
    assert stopped() == redone


@pytest.mark.parametrize("flags", [["--no-actions"], ["--cropped"], ["--report", "r"]])
def test_a_result_is_not_used_again_with_other_flags(stopped, flags):
    assert stopped(*flags) == "abc"


EDITED_DESIGNS = {
    "first row deleted": ("b.mp4,P2,x,0,500\nb.mp4,P2,y,500,1000\nc.mp4,P3,x,,", "c"),
    "one of two windows deleted": ("a.mp4,P1,x,,\nb.mp4,P2,y,500,1000", ""),
    "reordered and renamed": ("b.mp4,Bo,late,500,1000\na.mp4,Al,all,,\nb.mp4,Bo,early,0,500", ""),
    "rows added": ("c.mp4,P3,x,,\na.mp4,P1,x,,\na.mp4,P1,again,,\nb.mp4,P2,x,0,500", "c"),
    "a window moved": ("a.mp4,P1,x,,\nb.mp4,P2,x,0,750", "b"),
}
TABLES = ["--summary", "s.csv", "--csv", "f.csv", "--episodes", "e.csv", "--report", "r.html"]


@pytest.mark.parametrize(
    ("edit", "outputs"),
    [*((edit, TABLES) for edit in EDITED_DESIGNS), ("first row deleted", ["--annotate", "marked"])],
)
def test_an_edited_design_redoes_only_what_changed_and_gives_what_a_fresh_run_does(
    tmp_path, monkeypatch, edit, outputs
):
    monkeypatch.chdir(tmp_path)
    recording = write_recording(tmp_path / "a.mp4", (CALM, 2), (SMILING, 2))
    for name in ("b.mp4", "c.mp4"):
        shutil.copy(recording, name)
    analysed, stop_at = stopping_at("c.mp4", monkeypatch)

    def written(design):
        analysed.clear()
        (tmp_path / "study.csv").write_text(design)
        analyze("--design", "study.csv", *outputs, "--force")
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    header, (edited, redone) = "path,participant,condition,start_ms,end_ms", EDITED_DESIGNS[edit]
    written(f"{header}\na.mp4,P1,x,,\nb.mp4,P2,x,0,500\nb.mp4,P2,y,500,1000\nc.mp4,P3,x,,")
    stop_at.clear()
    resumed = written(f"{header},note\n{edited}")
    assert "".join(analysed) == redone
    assert written(f"{header},note\n{edited}") == resumed


def test_a_second_run_is_refused_while_the_first_lives_and_goes_on_once_it_is_killed(
    recordings, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    short, tables = recordings / "a.ts", ["--summary", "s.csv", "--csv", "out/f.csv", "--report", "r"]
    with mien_in_a_terminal("analyze", recordings, *tables, "--jobs", 1, environment={}) as first:
        assert "a.ts: 20 frames" in first.stdout.readline()
        (tmp_path / "link").symlink_to("out")
        for command in (
            ["analyze", recordings, *tables],
            ["analyze", short, "--summary", "other.csv", "--episodes", tmp_path / "link/f.csv", "--force"],
            ["evaluate", recordings, "--model", "lbp", "--report", "r"],
        ):
            with pytest.raises(MienError, match="Another run of mien is writing"):
                call_mien(*command)
        assert analyze(short, "--summary", "beside.csv") == 0
        os.killpg(first.pid, signal.SIGKILL)
        first.wait()
    assert analyze(short, *tables) == 0
    assert "which finished 1 of 1 input" in capsys.readouterr().err
    assert (len(rows("out/f.csv")), list(tmp_path.rglob(".*"))) == (20, [])


def kinds_of(error):
    return [error, *(kind for child in error.__subclasses__() for kind in kinds_of(child))]


def test_every_error_comes_back_from_a_worker_as_it_was_raised():
    def message_for(kind):
        takes_one = not inspect.isfunction(kind.__init__) or kind.__init__.__code__.co_argcount > 1
        return ("Mend it.",) * takes_one

    faults = [
        (kind, message_for(kind)) for kind in kinds_of(MienError) if "<locals>" not in kind.__qualname__
    ]
    assert DesignError in dict(faults) and any(not arguments for _, arguments in faults)
    with Workers(1) as workers:
        for kind, arguments in [*faults, (OSError, (errno.ENOSPC, "Full", "a.csv"))]:
            with pytest.raises(kind) as raised:
                list(workers.map(fail, [(kind, arguments)]))
            expected = kind(*arguments)
            assert (type(raised.value), str(raised.value), vars(raised.value)) == (
                kind,
                str(expected),
                vars(expected),
            )


def test_a_worker_that_dies_fails_only_its_own_item():
    with Workers(1) as workers:
        assert dict(workers.map(halve_or_crash, [4, 0, 8], print)) == {0: 2, 1: None, 2: 4}


def test_a_key_that_is_refused_on_the_way_stops_the_run(server, tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise UnauthorizedError("No longer.")

    (tmp_path / "a.jpg").write_bytes(jpeg(SMILING))
    monkeypatch.setattr(Client, "image", refuse)
    with pytest.raises(UnauthorizedError):
        analyze(tmp_path / "a.jpg", "--server", server.url, "--summary", tmp_path / "s.csv")
    assert [path.name for path in tmp_path.iterdir()] == ["a.jpg"]


def test_the_usual_number_of_workers_keeps_within_a_limit_on_cores(monkeypatch):
    """joblib reads this variable where it reads a container's quota, which a test cannot set."""
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    assert local.LocalEngine("default").usual_workers == 1
