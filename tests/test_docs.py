"""The docs' snippets and the examples run as written, and the docs' links lead somewhere."""

import importlib.util
import json
import os
import pkgutil
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from matplotlib import cbook

from mien.reports.study.methods import ACCURACY
from tests.faces import CALM, SMILING, story, write_video
from tests.processes import Server, clean_environment, require

ROOT = Path(__file__).parent.parent
PAGES = [
    *ROOT.glob("*.md"),
    *(page for part in ("docs", "model_store", "models", "recipes") for page in (ROOT / part).rglob("*.md")),
]


def snippets(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


@pytest.fixture(scope="module")
def run(tmp_path_factory, server):
    """Runs a command in a folder with the files that the docs name, against the test server."""
    folder = tmp_path_factory.mktemp("docs")
    shutil.copy(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False), folder / "face.jpg")
    write_video(folder / "clip.mp4", story((CALM, 10), (SMILING, 15)))
    environment = clean_environment() | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    }

    def run(*command):
        local = [
            re.sub(r"(localhost|127\.0\.0\.1):8000", f"127.0.0.1:{server.port}", str(part))
            for part in command
        ]
        done = subprocess.run(local, cwd=folder, env=environment, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.mark.parametrize(
    "code", snippets("docs/python.md", "python") + snippets("docs/long-videos.md", "python"), ids=len
)
def test_python_snippets_run(run, code):
    assert re.search("neutral|joy", run(sys.executable, "-c", code))


def test_the_readmes_stream_prints_what_it_shows(run):
    (code,), (shown,) = snippets("README.md", "python"), snippets("README.md", "text")
    actual, expected = (
        [float(word) if word[0].isdigit() else word for word in text.split()]
        for text in (run(sys.executable, "-c", code), shown)
    )
    assert actual == pytest.approx(expected, abs=0.05)


def test_the_guide_to_long_videos_gets_a_summary_and_a_table(run):
    require("curl")
    (commands,) = snippets("docs/long-videos.md", "sh")
    assert json.loads(run("sh", "-c", commands))["summary"]["verdict"]["label"] == "joy"
    assert run("wc", "-l", "frames.csv").split()[0] == "26"


def test_the_readmes_analyze_command_runs(run):
    (line,) = (
        line for code in snippets("README.md", "sh") for line in code.splitlines() if "mien analyze" in line
    )
    assert "verdict joy" in run("sh", "-c", line.removeprefix(".venv/bin/"))


def test_the_curl_example_runs(run):
    require("curl")
    *_, summary = (
        run("sh", ROOT / "examples/curl.sh", "face.jpg", "http://127.0.0.1:8000")
        .split("\n\n")[0]
        .splitlines()
    )
    assert json.loads(summary)["frame_count"] == 3


@pytest.mark.parametrize("remote", [[], ["http://127.0.0.1:8000"]])
def test_the_webcam_example_runs(run, remote):
    assert "expression_started joy" in run(sys.executable, ROOT / "examples/webcam.py", "clip.mp4", *remote)


def test_the_examples_take_a_key(run):
    require("curl")
    with Server(api_keys="a-long-key") as keyed:
        with_key = ("env", "MIEN_API_KEY=a-long-key")
        assert "face_found" in run(*with_key, "sh", ROOT / "examples/curl.sh", "face.jpg", keyed.url)
        assert "joy" in run(*with_key, sys.executable, ROOT / "examples/webcam.py", "clip.mp4", keyed.url)


@pytest.fixture(scope="module")
def source_files():
    folders = ("benchmarks", "deploy", "examples", "recipes", "scripts", "service", "tests")
    return [path.as_posix() for folder in folders for path in (ROOT / folder).rglob("*")]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_files_programs_and_functions_that_a_page_names_exist(page, source_files):
    text = page.read_text("utf-8")
    # The reader makes the first, and the server the second.
    names = set(re.findall(r"`([\w/]+\.(?:py|js|lua))`", text)) - {"receiver.py", "/mien.js"}
    assert [name for name in names if not any(path.endswith(f"/{name}") for path in source_files)] == []
    modules = re.findall(r"python -m ([\w.]+)", text)
    assert [module for module in modules if not importlib.util.find_spec(module)] == []
    for name in re.findall(r"`(mien\.core\.[\w.]+)`", text):
        pkgutil.resolve_name(name)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_files_and_headings_that_exist(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings
        ]


@pytest.mark.parametrize("model", ACCURACY)
def test_a_studys_methods_paragraph_has_the_manuals_figures(model):
    accuracy, papers = ((ROOT / "docs" / name).read_text() for name in ("accuracy.md", "papers.md"))
    recall, episodes = ACCURACY[model]
    cells = re.search(r"^\| Negative episodes a minute.*", accuracy, re.M)[0].replace("*", "").split("|")
    assert cells[{"default": 2, "lbp": 5, "daf": 6}[model]].split()[0] == episodes
    assert f"mean recall | {recall} |" in accuracy if model == "default" else f"recall {recall}%" in papers
