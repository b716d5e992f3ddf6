"""Outputs appear whole or not at all, and users' text stays text in them."""

import io
import itertools
import tomllib
import warnings
from pathlib import Path
from xml.etree import ElementTree

import pytest
from matplotlib.figure import Figure

from mien.commands.output_files import check_outputs, replacing, replacing_folder
from mien.core.text import printable
from mien.errors import InvalidRequestError
from mien.reports.figures import as_svg, save_figure
from tests.commands import call_mien, fork_mien

OLD = {"a": "old", "b": "old", "stale": "old", "notes.txt": "mine", "photos/1.jpg": "mine"}


def fill(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_text() for path in folder.rglob("*") if path.is_file()
    }


def test_a_folder_takes_the_new_files_and_keeps_the_users_own(tmp_path):
    fill(tmp_path, OLD)
    with replacing_folder(tmp_path, outdated=["stale"]) as draft:
        fill(draft, {"a": "new", "b": "new"})
    assert contents(tmp_path) == {"a": "new", "b": "new", "notes.txt": "mine", "photos/1.jpg": "mine"}
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize("before", [OLD, {}], ids=["over an old one", "new"])
def test_a_folder_that_cannot_be_finished_changes_nothing(tmp_path, before):
    fill(tmp_path / "out", before)
    with pytest.raises(OSError, match="full"), replacing_folder(tmp_path / "out") as draft:
        fill(draft, {"a": "new"})
        raise OSError("full")
    assert contents(tmp_path / "out") == before
    assert (tmp_path / "out").exists() == bool(before)
    assert not list(tmp_path.rglob(".*"))


@pytest.mark.parametrize("step", range(6))
def test_an_interruption_after_any_move_restores_the_folder(tmp_path, monkeypatch, step):
    fill(tmp_path, OLD)
    move, count = Path.replace, itertools.count()

    def interrupted(source, target):
        move(source, target)
        if next(count) == step:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt), replacing_folder(tmp_path, outdated=["stale"]) as draft:
        fill(draft, {"a": "new", "b": "new", "c": "new"})
    assert contents(tmp_path) == OLD


def test_a_replaced_file_keeps_its_link_and_its_privacy(tmp_path):
    real, link = tmp_path / f"{'笑' * 83}.csv", tmp_path / "link.csv"
    real.touch(0o600)
    link.symlink_to(real)
    with replacing(link) as draft:
        assert draft.suffix == ".csv"
        draft.write_text("new")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (True, "new", 0o600)


def test_an_output_that_could_not_be_written_is_refused_before_the_work(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InvalidRequestError, match="not a folder"):
        check_outputs([tmp_path / "file/deeper/out.csv"], [], force=False)


def test_a_name_cannot_steer_the_terminal_and_ordinary_ones_are_unchanged():
    assert printable("a\x1b[2J\x9b\r\u202e") == r"a\x1b[2J\x9b\r\u202e"
    assert printable("caf\udcc3\udca9 caf\udce9 笑\u3000顔") == "café caf\\xe9 笑\u3000顔"


def test_an_error_cannot_steer_the_terminal(tmp_path):
    (tmp_path / (name := "a\x1b[2Jb.csv")).touch()
    (tmp_path / "face.jpg").touch()
    run = fork_mien("analyze", "face.jpg", "--csv", name, cwd=tmp_path)
    assert (run.returncode, run.stderr.startswith("mien: a\\x1b[2Jb.csv "), "\x1b" in run.stderr) == (
        1,
        True,
        False,
    )


def test_a_missing_file_is_named_in_words(tmp_path):
    run = fork_mien("analyze", "--design", "gone.csv", cwd=tmp_path)
    assert (run.returncode, run.stderr) == (1, "mien: gone.csv: No such file or directory.\n")


def test_the_version_is_printed(capsys):
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    assert (call_mien("--version"), capsys.readouterr().out) == (0, f"mien {project['version']}\n")


def test_a_figure_takes_any_text_without_warnings():
    figure = Figure()
    axes = figure.subplots()
    axes.plot([0, 1], label="$_{ खुश$")
    axes.set_title("笑顔\x1b <b>")
    axes.legend()
    with warnings.catch_warnings(action="error"):
        save_figure(figure, io.BytesIO(), format="png")
        drawn = set(ElementTree.fromstring(as_svg(figure)).itertext())
    assert {"笑顔\\x1b <b>", "$_{ खुश$"} <= drawn
