"""`mien train` as a process: what it leaves on the disk and in the terminal when things go wrong."""

import os
import resource
import shutil
import signal
from contextlib import ExitStack

import psutil
import pytest
from joblib import cpu_count

import mien
from mien.commands.locks import LOCK_FILE
from mien.commands.train.model_folder import check_model_folder, reserving_model_folder, save_model
from mien.core.manifest import SHIPPED
from mien.errors import InvalidRequestError, MienError
from tests.commands import call_mien, mien_in_a_terminal
from tests.faces import CALM, SMILING, story, write_video
from tests.labelled import write_stills
from tests.processes import PATIENCE_S, wait_until

ASCII_LOCALE = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


def contents(folder):
    return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def old_model(tmp_path):
    folder = shutil.copytree(SHIPPED / "default", tmp_path / "models/old")
    (folder / "notes.txt").write_text("mine")
    return folder


def test_the_old_model_survives_a_full_disk(old_model):
    model, before = mien.Analyzer("lbp").model, contents(old_model.parent)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(MienError, match="could not be written"), ExitStack() as undo:
        undo.callback(resource.setrlimit, resource.RLIMIT_FSIZE, limits)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, limits[1]))
        save_model(model, old_model)
    assert contents(old_model.parent) == before


def test_a_new_model_takes_the_place_of_the_old_ones_files_alone(old_model):
    save_model(mien.Analyzer("lbp").model, old_model)
    assert mien.Analyzer(old_model).model.settings.recipe == "lbp"
    assert sorted(map(str, contents(old_model))) == ["README.md", "arrays.npz", "manifest.json", "notes.txt"]


@pytest.mark.parametrize("name", ["manifest.json", "network.onnx", "arrays.npz"])
def test_force_spares_a_users_file_that_has_the_name_of_a_models(tmp_path, name):
    (tmp_path / name).write_text('{"name": "my web app"}')
    with pytest.raises(InvalidRequestError, match=f"{name} is not part of a mien model"):
        check_model_folder(tmp_path, force=True)


def test_the_lock_file_of_a_killed_run_is_not_in_the_way(tmp_path):
    (tmp_path / LOCK_FILE).touch()
    with reserving_model_folder(tmp_path, force=False):
        pass
    assert list(tmp_path.iterdir()) == []


def test_a_damaged_model_can_be_trained_over(old_model):
    (old_model / "manifest.json").write_text('{"format_ver')
    check_model_folder(old_model, force=True)
    save_model(mien.Analyzer("lbp").model, old_model)
    assert mien.Analyzer(old_model).model.settings.recipe == "lbp"


def test_names_keep_their_letters_in_an_ascii_locale_and_cannot_steer_the_terminal(tmp_path):
    data = write_stills(tmp_path / "data", {"gêne": CALM, "gène": SMILING}, people=3)
    (data / "gêne/a\x1b[2J.jpg").touch()
    command = "train", data, "--recipe", "lbp", "--out", tmp_path / "modèle"
    with mien_in_a_terminal(*command, environment=ASCII_LOCALE) as run:
        said = "".join(run.communicate(timeout=PATIENCE_S))
    assert (run.returncode, "\x1b" in said, r"g\xeane/a\x1b[2J.jpg" in said) == (0, False, True), said
    assert r"right on: g\xe8ne 3 of 3" in said
    assert mien.Analyzer(tmp_path / "modèle").model.labels == ("gène", "gêne")


@pytest.mark.skipif(cpu_count() < 2, reason="One core needs no workers.")
@pytest.mark.parametrize(
    ("command", "send", "number"),
    [
        (("train", "--recipe", "daf", "--out"), os.kill, signal.SIGTERM),
        (("evaluate", "--model", "lbp", "--report"), os.killpg, signal.SIGINT),
    ],
    ids=["SIGTERM", "Ctrl-C"],
)
def test_a_stopped_command_leaves_no_worker_and_no_file(tmp_path, command, send, number):
    clip = write_video(tmp_path / "clip.mp4", story((SMILING, 20)))
    (tmp_path / "data.csv").write_text("path,label\n" + f"{clip},joy\n{clip},neutral\n" * 500)
    (scratch := tmp_path / "scratch").mkdir()
    environment = {"TMPDIR": str(scratch)}
    with mien_in_a_terminal(*command, scratch / "out", tmp_path / "data.csv", environment=environment) as run:
        family = psutil.Process(run.pid)
        wait_until(lambda: sum("spawn_main" in " ".join(each.cmdline()) for each in family.children()) > 1)
        with pytest.raises(InvalidRequestError, match="Another run of mien is writing"):
            call_mien(*command, scratch / "out", tmp_path / "data.csv", "--force")
        send(run.pid, number)
        # Every worker holds the pipe, so it closes only when the last has gone.
        _, said = run.communicate(timeout=PATIENCE_S)
    assert (run.returncode, said, list(scratch.iterdir())) == (128 + number, "", [])
