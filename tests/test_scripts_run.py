"""recipes/ and benchmarks/ still load, and those that can run on a few made-up faces still do."""

import ast
import importlib
import pkgutil
import runpy
import shutil
import sys
from pathlib import Path

import cv2
import pytest

from tests.faces import CALM, OTHER, SMILING, encode, face, scene, story, write_video

ROOT = Path(__file__).parent.parent
FILES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): path
    for folder in ("recipes", "benchmarks")
    for path in sorted((ROOT / folder).rglob("*.py"))
}
NOT_INSTALLED = {"torch", "onnx", "mediapipe", "fer", "serve"}
"""Each has an environment of its own. `serve` lies beside the peers' workers, which are run as files."""


def run(module, *arguments):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", [module, *map(str, arguments)])
        try:
            runpy.run_path(str(FILES[module]), run_name="__main__")
        except SystemExit as ending:
            assert not ending.code


def names_in(module):
    """What a script defines, read without running it."""
    for node in ast.parse(FILES[module].read_bytes()).body:
        yield getattr(node, "name", None)
        yield from (
            each.id for each in ast.walk(node) if isinstance(node, ast.Assign) and hasattr(each, "id")
        )


@pytest.mark.parametrize("module", FILES)
def test_a_script_loads_and_all_that_it_imports_from_the_project_exists(module, capsys):
    source = FILES[module].read_text("utf-8")
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] in (
            "mien",
            "tests",
            "recipes",
            "benchmarks",
        ):
            for alias in node.names:
                if not (node.module in FILES and alias.name in names_in(node.module)):
                    exists(node.module, alias.name)
    try:
        importlib.import_module(module)
    except ModuleNotFoundError as error:
        assert error.name in NOT_INSTALLED
        return
    if "ArgumentParser(" in source or "typer.run(" in source:
        run(module, "--help")
        assert "usage:" in capsys.readouterr().out.lower()


def exists(module, name):
    if f"{module}.{name}" not in FILES:
        pkgutil.resolve_name(f"{module}.{name}")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Tiny copies of the layouts of CK+, FER2013, the London Set and the clips of talk."""
    root = tmp_path_factory.mktemp("data")

    def save(name, content):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)

    def photo(who, person):
        return encode(scene(face(who, 120, 120, 100 + 9 * person), size=(240, 240)))

    for person in range(3):
        for take, (emotion, apex) in enumerate([(5, SMILING), (7, OTHER)], start=1):
            name = f"S00{person}/00{take}/S00{person}_00{take}"
            for number, who in enumerate([CALM, CALM, apex, apex], start=1):
                save(f"ck/cohn-kanade-images/{name}_0000000{number}.jpg", photo(who, person))
            save(f"ck/Emotion/{name}_00000004_emotion.txt", f"{emotion}")
            save(f"ck/FACS/{name}_00000004_facs.txt", "6 0\n12 0\n25 0")
    shutil.copytree(root / "ck", root / "ck-one", ignore=shutil.ignore_patterns("S00[1-9]"))
    for person in range(2):
        for mood, who in {"neutral": CALM, "smiling": SMILING}.items():
            save(f"london/00{person}_{mood}.jpg", photo(who, person))
            save(f"turned/00{person}_{mood}_left_3quarter.jpg", photo(who, person))
    save("london.csv", "face_id,face_gender,face_eth\n000,female,white\n001,female,black")
    crop = cv2.cvtColor(scene(face(SMILING, 24, 24, 40), size=(48, 48)), cv2.COLOR_RGB2GRAY)
    save(
        "fer/fer2013.csv", "emotion,pixels,Usage\n" + f"3,{' '.join(map(str, crop.ravel()))},PublicTest\n" * 2
    )
    save(
        "talk/labels.csv",
        "file,repository,negative,smiles,clear_smile_s,seconds,people,one_shot\n"
        "a_1.mp4,ours/,no,clear,,0.3,1,yes",
    )
    save("acted/labels.csv", "file,repository,label\n../talk/a_1.mp4,ours/,joy")
    frames = [frame[::2, ::2] for frame in story((CALM, 4), (SMILING, 5))]
    for name in ("talk/a_1.mp4", "talk/b.mkv", "talk/c.mkv"):
        write_video(root / name, frames)
    return root


RUNS = {
    "benchmarks.turns turned pointing": "London, smiling, 3quarter | 1 of 1 | 1 | 0 | 1",
    "benchmarks.conversation.__main__ talk acted --ways file stream": "| stream |",
    "benchmarks.quality.__main__ ck london london.csv talk talk": "| Bare faces | 0 of 6 |",
    "benchmarks.gestures.__main__ ck london talk none --only presets": "smile",
    "benchmarks.papers.__main__ ck --only shan": "lbp recipe",
    "benchmarks.papers.__main__ ck --only cheon": "daf recipe",
    "benchmarks.accuracy.__main__ ck-one fer london talk talk --tuning": "CK+ 415",
    "recipes.tracker.measure talk/b.mkv": "declined 0 of",
    "benchmarks.study --recordings 1 --seconds 1 --rounds 0 --long-minutes 0 --trials 4": "4 windows",
    "benchmarks.results --minutes 0.01 --sessions 10": "Its job's `table`",
}


@pytest.mark.parametrize("command", RUNS, ids=lambda command: command.split()[0].removesuffix(".__main__"))
def test_a_script_runs(data, monkeypatch, capsys, command):
    monkeypatch.chdir(data)
    # The accuracy benchmark plays each photo as seconds of video, many times over.
    for module in ("measures", "plays"):
        monkeypatch.setattr(f"benchmarks.accuracy.{module}.FPS", 6)
    run(*command.split())
    assert RUNS[command] in capsys.readouterr().out
