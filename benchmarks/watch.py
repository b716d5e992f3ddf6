"""Measures `mien watch`: python -m benchmarks.watch [delay] [cameras] [memory]

Cameras, the webhook's receiver and the command are real processes on loopback. `mediamtx` must be on PATH.
"""

import contextlib
import itertools
import random
import sys
import threading
import time

import numpy as np
import psutil

from benchmarks.speed.meter import cpu_ms, report
from tests.faces import CALM, SMILING
from tests.processes import Server, wait_until
from tests.watching import CURTAIN, MjpegCamera, Receiver, RtspCamera, Watch, check_pairs

HD, TINY = (1280, 720), (192, 144)
CHANGES, CAMERAS, FPS, MEASURED_S, FRAMES = 12, 8, 10, 20, 200_000
# High profile at 2 Mbit/s with a key frame every 20, as IP cameras are commonly set.
H264 = {"g": "20", "b": "2M", "maxrate": "2M", "bufsize": "2M"}
_COUNTING = """
import mmap, sys, threading, time
from mien.commands import main
from mien.commands.watch.watcher import Watcher

with open(sys.argv.pop(1), "r+b") as file:
    totals, lock = memoryview(mmap.mmap(file.fileno(), 0)).cast("d"), threading.Lock()

def timed(name, place):
    method = getattr(Watcher, name)
    def call(*arguments):
        began = time.thread_time()
        result = method(*arguments)
        with lock:
            totals[0] += name == "_analyse"
            totals[3] += name == "_decode"
            totals[place] += 1000 * (time.thread_time() - began)
        return result
    setattr(Watcher, name, call)

timed("_decode", 1)
timed("_analyse", 2)
main()
"""


class CountedWatch(Watch):
    """The command, with two of its methods timed."""

    def start(self):
        (self.folder / "totals").write_bytes(bytes(32))
        self.program = (sys.executable, "-c", _COUNTING, self.folder / "totals")
        return super().start()

    def totals(self) -> np.ndarray:
        """Frames analysed; milliseconds of CPU time spent decoding, and analysing; newest frames taken."""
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
        for change, delays in zip(
            ("a face appears", "it smiles", "it stops"), np.transpose(rounds), strict=True
        ):
            name = f"{kind} at {fps} fps{' through a server' if remote else ''}: {change}"
            report(name, delays, note=f"longest of {CHANGES}: {delays.max():.0f} ms")


def _delays_ms(camera: RtspCamera | MjpegCamera, receiver: Receiver) -> list[float]:
    """From each change of scene, at a random moment between two frames, until the receiver has its event.

    The face appears in a room that has been empty and still for long enough not to be searched.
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
        (None, "face_lost"),
    )
    return [change(*step) for step in steps][:3]


def cameras() -> None:
    """The share that the full rate needs, by each frame's CPU time. Skipped frames make it too high."""
    for kind in ("RTSP", "MJPEG"):
        with hd_camera(kind, FPS) as camera, CountedWatch(*[camera.url] * CAMERAS) as watch:
            wait_until(lambda: watch.totals()[3] > 30 * CAMERAS, 120)
            for scene, who in (
                ("a face", SMILING),
                ("a still, empty room", None),
                ("movement, no face", CURTAIN),
            ):
                camera.show(who)
                time.sleep(4)
                before = np.array([*watch.totals(), cpu_ms(watch), time.monotonic()])
                time.sleep(MEASURED_S)
                _, decoding, analysis, frames, cpu, seconds = [
                    *watch.totals(),
                    cpu_ms(watch),
                    time.monotonic(),
                ] - before
                note = (
                    f"{frames / seconds / CAMERAS:.1f} fps each; a frame takes {cpu / frames:.1f} ms: "
                    f"{decoding / frames:.1f} to decode, {analysis / frames:.1f} to analyse"
                )
                report(
                    f"{CAMERAS} {kind} cameras, 720p, {scene}",
                    cpu / frames * CAMERAS * FPS / 10,
                    "% of a core",
                    note,
                )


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


if __name__ == "__main__":
    parts = {part.__name__: part for part in (delay, cameras, memory)}
    for name in sys.argv[1:] or parts:
        parts[name]()
