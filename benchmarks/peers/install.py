"""Install a peer under `.peers/` on first use, away from mien's own environment."""

import fcntl
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from benchmarks.peers.catalogue import Peer

ROOT = Path(__file__).parents[2] / ".peers"


def worker_command(peer: Peer) -> list[str]:
    """The command that starts the peer's worker, which is installed by the time this returns."""
    if peer.script.suffix == ".js":
        modules = _installed(peer.pins, _install_node) / "node_modules"
        return ["env", f"NODE_PATH={modules}", "node", str(peer.script)]
    return [str(_installed(peer.pins, _install_python) / "bin" / "python"), str(peer.script)]


def _installed(pins: Path, install: Callable[[Path, Path], None]) -> Path:
    folder = ROOT / pins.stem
    # Written last, so that an interrupted install or a changed pin starts again from nothing.
    receipt = folder / "installed-pins"
    ROOT.mkdir(exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not receipt.exists() or receipt.read_bytes() != pins.read_bytes():
            print(f"Installing the packages of {pins.name} into {folder}", file=sys.stderr)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            install(pins, folder)
            shutil.copyfile(pins, receipt)
    return folder


def _install_python(pins: Path, folder: Path) -> None:
    if (python := shutil.which("python3.12")) is None:
        raise RuntimeError(f"The packages of {pins.name} need python3.12 on PATH: they have no later wheels.")
    _run(python, "-m", "venv", folder)
    _run(
        folder / "bin" / "python", "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile", "-r", pins
    )


def _install_node(pins: Path, folder: Path) -> None:
    if shutil.which("npm") is None:
        raise RuntimeError("The JavaScript peers need Node.js 26, with npm, on PATH.")
    shutil.copyfile(pins, folder / "package.json")
    _run("npm", "install", "--prefix", folder, "--ignore-scripts", "--no-audit", "--no-fund")


def _run(*command: str | Path) -> None:
    # Standard output belongs to the benchmark's results.
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
