"""The package as users get it: built from a copy of the sources, and installed away from them."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from mien.core.catalog import SHIPPED_NAMES
from tests.faces import SMILING, jpeg
from tests.heavy import still_video
from tests.processes import Server, exchange, require, wait_until

ROOT = Path(__file__).parents[1]
PIP_OFFLINE = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir"]

# Runs before the server does, and makes it a plain install with no network.
BARE_AND_OFFLINE = """
import sys

sys.modules.update(dict.fromkeys(["matplotlib", "scipy", "sklearn", "skimage", "torch"]))

def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        print("reached for the network", flush=True)
        raise OSError(event)

sys.addaudithook(refuse)
"""


def run(*command, cwd=None):
    finished = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=120)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """Only what the image is built from, which shows that .dockerignore lets enough through."""
    copy = tmp_path_factory.mktemp("sources")
    for line in (ROOT / ".dockerignore").read_text().splitlines():
        if not line.startswith("!"):
            continue
        source, target = ROOT / line[1:], copy / line[1:]
        target.parent.mkdir(exist_ok=True)
        if source.is_dir():
            shutil.copytree(source, target, ignore=shutil.ignore_patterns("__pycache__", "*.egg-info", ".*"))
        else:
            shutil.copy(source, target)
    return copy


@pytest.fixture(scope="module")
def wheel(sources, tmp_path_factory):
    """Built from a git URL, so that a file which git ignores is missing from it."""
    git, repository = require("git"), tmp_path_factory.mktemp("repository")
    shutil.copytree(sources, repository, dirs_exist_ok=True)
    shutil.copy(ROOT / ".gitignore", repository)
    author = ["-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"]
    for arguments in (
        ["init"],
        ["config", "core.compression", "0"],
        ["add", "."],
        [*author, "commit", "-m", "Sources"],
    ):
        run(git, *arguments, cwd=repository)
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", *PIP_OFFLINE, f"git+{repository.as_uri()}", cwd=folder)
    return next(folder.glob("mien-*.whl"))


class InstalledServer(Server):
    def __init__(self, environment):
        super().__init__()
        self._script = environment / "bin" / "mien"

    def command(self):
        return [self._script, "serve", "--port", str(self.port)]


@pytest.fixture(scope="module")
def environment(wheel, tmp_path_factory):
    """A new virtual environment with the wheel in it, which borrows its libraries from this one."""
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder, symlinks=True)
    run(sys.executable, "-m", "uv", "pip", "install", "--python", folder, "--no-deps", "--no-index", wheel)
    packages = next(folder.glob("lib/*/site-packages"))
    (packages / "bare_and_offline.py").write_text(BARE_AND_OFFLINE)
    (packages / "libraries.pth").write_text(f"{sysconfig.get_path('purelib')}\nimport bare_and_offline\n")
    return folder


def test_the_wheel_holds_every_module_model_and_page_file(wheel, sources):
    expected = files_in(sources / "service") | {
        f"mien_models/{name}" for name in files_in(sources / "model_store")
    }
    with zipfile.ZipFile(wheel) as archive:
        held = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert held == expected
    assert {"mien/web/index.html", "mien/serving/stores/record.lua", "mien/py.typed"} <= held


def test_the_installed_command_does_the_job_offline_without_the_extras(environment):
    where = run(environment / "bin" / "python", "-c", "import mien_models as m; print(m.__file__)", cwd="/")
    assert Path(where).is_relative_to(environment)
    with InstalledServer(environment) as server:
        for model in SHIPPED_NAMES:
            with server.stream(server.session(model=model)) as stream:
                assert len(exchange(stream, jpeg(SMILING))["faces"]) == 1
        assert server.http.post("/v1/images", content=jpeg(SMILING)).json()["verdict"]["label"] == "joy"
        job = server.http.post("/v1/jobs", content=still_video((64, 64), 2)).headers["location"]
        wait_until(lambda: server.http.get(job).json()["status"] == "done")
        for path in ("/", "/docs", "/openapi.json", "/readyz"):
            assert server.http.get(path).status_code == 200
        assert "reached for the network" not in server.log()


def pins(lock):
    return [Requirement(line) for line in (ROOT / "requirements" / f"{lock}.txt").read_text().splitlines()]


@pytest.mark.parametrize(("lock", "extras"), [("serve", []), ("train", ["train"]), ("dev", ["train", "dev"])])
def test_the_locks_are_current(lock, extras):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lines = project["dependencies"] + [
        line for name in extras for line in project["optional-dependencies"][name]
    ]
    for needed in (Requirement(line) for line in lines if not line.startswith("mien[")):
        versions = [
            next(iter(pin.specifier)).version
            for pin in pins(lock)
            if pin.name == canonicalize_name(needed.name) and needed.marker in (None, pin.marker)
        ]
        assert versions, f"{needed} is not in requirements/{lock}.txt: run `make lock`"
        assert all(version in needed.specifier for version in versions), f"{needed}: run `make lock`"
        # A floor below the lock would allow versions that no test has run on.
        floors = {each.version for each in needed.specifier if each.operator == ">="}
        assert floors <= set(versions) or needed.name == "setuptools", f"{needed}: raise it to {versions}"
    assert {(pin.name, pin.specifier) for pin in pins(lock)} <= {
        (pin.name, pin.specifier) for pin in pins("dev")
    }


@pytest.mark.parametrize(
    "platform", ["x86_64-manylinux_2_28", "aarch64-manylinux_2_28", "aarch64-apple-darwin"]
)
def test_the_lock_has_a_wheel_of_everything_for_each_platform_that_the_readme_promises(platform):
    python = (ROOT / ".python-version").read_text().strip()
    wanted = [
        "--no-deps",
        "--only-binary",
        ":all:",
        "--python-version",
        python,
        "--python-platform",
        platform,
    ]
    resolved = subprocess.run(
        [sys.executable, "-m", "uv", "pip", "compile", ROOT / "requirements/train.txt", *wanted],
        env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": "14.0"},
        capture_output=True,
        text=True,
    )
    assert resolved.returncode == 0, resolved.stderr
    assert "opencv-python-headless==" in resolved.stdout
