"""Measures `mien watch`: python -m benchmarks.watch [delay] [cameras] [memory] [--against COMMIT]

Cameras, the webhook's receiver and the command are real processes on loopback. `mediamtx` must be on PATH.
"""

import argparse
import contextlib
import itertools
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import psutil

from benchmarks.speed.meter import cpu_ms, report
from tests.faces import CALM, SMILING
from tests.processes import Server, wait_until
from tests.watching import CURTAIN, PANNING, MjpegCamera, Receiver, RtspCamera, Watch, check_pairs

HD, TINY = (1280, 720), (192, 144)
CHANGES, CAMERAS, FPS, FRAMES = 12, 8, 10, 200_000
ROUNDS, SETTLING_S, MEASURED_S = 3, 3, 6
# High profile at 2 Mbit/s with a key frame every 20, as IP cameras are commonly set.
H264 = {"g": "20", "b": "2M", "maxrate": "2M", "bufsize": "2M"}
# The module has moved since 0.2.0.
_COUNTING = """
import importlib, mmap, os, runpy, sys, threading

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OPENCV_FOR_THREADS_NUM"] = "1"
sys.path.insert(0, site := sys.argv.pop(1))
package = "mien" if os.path.isdir(site + "/mien/watch") else "mien.commands"
Watcher = importlib.import_module(package + ".watch.watcher").Watcher
with open(sys.argv.pop(1), "r+b") as file:
    totals, lock = memoryview(mmap.mmap(file.fileno(), 0)).cast("d"), threading.Lock()

def count(name, place):
    method = getattr(Watcher, name)
    def call(*arguments):
        with lock:
            totals[place] += 1
        return method(*arguments)
    setattr(Watcher, name, call)

count("_analyse", 0)
count("_decode", 1)
runpy.run_module("mien", run_name="__main__")
"""


class CountedWatch(Watch):
    """The command, with its frames counted."""

    def __init__(self, *arguments: object, installed_in: str = "") -> None:
        super().__init__(*arguments)
        (self.folder / "totals").write_bytes(bytes(16))
        self.program = (sys.executable, "-c", _COUNTING, installed_in, self.folder / "totals")

    def totals(self) -> np.ndarray:
        """The frames that were analysed, and those that were looked at."""
        return np.fromfile(self.folder / "totals")


def hd_camera(kind: str, fps: int) -> RtspCamera | MjpegCamera:
    return (
        RtspCamera(None, size=HD, fps=fps, encoding=H264)
        if kind == "RTSP"
        else MjpegCamera(None, size=HD, fps=fps)
    )


def delay() -> None:
    for kind, fps, remote in (
        ("RTSP", 25, False),
        ("RTSP", 10, False),
        ("MJPEG", 10, False),
        ("MJPEG", 10, True),
    ):
        with contextlib.ExitStack() as stack:
            camera, receiver = stack.enter_context(hd_camera(kind, fps)), stack.enter_context(Receiver())
            server = ("--server", stack.enter_context(Server()).url) if remote else ()
            stack.enter_context(Watch(camera.url, "--webhook", receiver.url, *server))
            rounds = [_delays_ms(camera, receiver) for _ in range(CHANGES + 1)][1:]
        changes = ("a face appears", "it smiles", "it stops", "a face appears amid movement")
        for change, delays in zip(changes, np.transpose(rounds), strict=True):
            name = f"{kind} at {fps} fps{' through a server' if remote else ''}: {change}"
            report(name, delays, note=f"longest of {CHANGES}: {delays.max():.0f} ms")


def _delays_ms(camera: RtspCamera | MjpegCamera, receiver: Receiver) -> list[float]:
    """From each change of scene, at a random moment between two frames, until the receiver has its event.

    The face appears in a room that has been empty for two seconds: first a still one, then one that moves.
    """

    def change(who: str | None, kind: str) -> float:
        time.sleep(random.uniform(0.5, 0.6) + (1.5 if kind == "face_found" else 0))
        changed = time.time()
        camera.show(who)
        requests = wait_until(
            lambda: [each for each in receiver.requests() if each["at"] > changed and kind in each["body"]],
            60,
        )
        return 1000 * (requests[0]["at"] - changed)

    steps = (
        (CALM, "face_found"),
        (SMILING, "expression_started"),
        (CALM, "expression_ended"),
        (PANNING, "face_lost"),
        (CALM, "face_found"),
        (None, "face_lost"),
    )
    appears, smiles, stops, _, appears_amid_movement, _ = [change(*step) for step in steps]
    return [appears, smiles, stops, appears_amid_movement]


def cameras(against: str | None, count: int) -> None:
    """The share of a core that eight cameras need, from the CPU time of each frame of `count` cameras.

    Versions take turns. Skipped frames make the share too high, so a busy machine needs a lower `count`.
    """
    scenes = {
        "a face": SMILING,
        "a still, empty room": None,
        "movement at one side, no face": CURTAIN,
        "movement everywhere, no face": PANNING,
    }
    with tempfile.TemporaryDirectory() as folder:
        versions = {"this tree": ""} | ({against: _install(against, Path(folder))} if against else {})
        for kind in ("RTSP", "MJPEG"):
            shares = defaultdict(list)
            with hd_camera(kind, FPS) as camera:
                for _, (version, path) in itertools.product(range(ROUNDS), versions.items()):
                    with CountedWatch(*[camera.url] * count, installed_in=path) as watch:
                        wait_until(lambda: watch.totals()[1] > 10 * count, 120)
                        for scene, who in scenes.items():
                            camera.show(who)
                            shares[scene, version].append(_share_of_a_core(watch))
            for scene, version in itertools.product(scenes, versions):
                each = shares[scene, version]
                name = f"{CAMERAS} {kind} cameras, 720p, {scene}: {version}"
                report(name, np.array(each), "% of a core", f"{min(each):.0f}–{max(each):.0f}")


def _share_of_a_core(watch: CountedWatch) -> float:
    time.sleep(SETTLING_S)
    frames, cpu = watch.totals()[1], cpu_ms(watch)
    time.sleep(MEASURED_S)
    return (cpu_ms(watch) - cpu) / (watch.totals()[1] - frames) * CAMERAS * FPS / 10


def _install(commit: str, folder: Path) -> str:
    """That commit's package and models, to be run with this environment's libraries."""
    archive, site = folder / "mien.tar.gz", folder / "site"
    subprocess.run(["git", "archive", "--prefix=mien/", "--output", archive, commit], check=True)
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "-t", site, archive], check=True
    )
    return str(site)


def memory() -> None:
    """Faces come and go, every event is posted, and one camera hangs up every eleven seconds."""
    with (
        RtspCamera(size=TINY, fps=40) as rtsp,
        MjpegCamera(size=TINY, fps=300, hang_up_after=3300) as mjpeg,
        Receiver() as receiver,
        CountedWatch(rtsp.url, mjpeg.url, "--webhook", receiver.url, "--gestures", "smile") as watch,
    ):
        ended, process = threading.Event(), psutil.Process(watch.process.pid)

        def act() -> None:
            for who in itertools.cycle([CALM, SMILING] * 8 + [None]):
                if ended.wait(1.2):
                    return
                rtsp.show(who)
                mjpeg.show(who)

        actor = threading.Thread(target=act, daemon=True)
        actor.start()
        for frames in range(FRAMES // 10, FRAMES + 1, FRAMES // 10):
            wait_until(lambda frames=frames: watch.totals()[0] >= frames, 600)
            note = f"{process.num_threads()} threads, {process.num_fds()} open files"
            report(f"Memory after {frames:,} frames", process.memory_info().rss / 1e6, "MB", note)
        ended.set()
        actor.join()
        events = watch.end()
        check_pairs(receiver.events())
        print(f"{len(events):,} events were printed, and {len(receiver.events()):,} delivered.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=["delay", "cameras", "memory"])
    parser.add_argument("--against", metavar="COMMIT", help="measure the cameras with this commit too")
    parser.add_argument("--cameras", type=int, default=CAMERAS, help="how many to run; figures are for eight")
    arguments = parser.parse_args()
    parts = {
        "delay": delay,
        "cameras": lambda: cameras(arguments.against, arguments.cameras),
        "memory": memory,
    }
    for name in arguments.parts or parts:
        parts[name]()


if __name__ == "__main__":
    main()
