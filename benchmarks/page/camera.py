"""What a live 720p camera sends through the JavaScript client and the page, and what regions change.

python -m benchmarks.page.camera CLIPS_FOLDER
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from benchmarks.page.clock import ThreadClock
from benchmarks.speed.inputs import enlarge, jpeg, read_clips, to_and_fro, without_face
from tests.browser import Tab, as_text, chromium
from tests.processes import Server

SETTLE_S, WATCH_S, CLIP_S = 2, 6, 4
WATCH = """async (regions) => {
    const { Client } = await import("./mien.js");
    const video = Object.assign(document.body.appendChild(document.createElement("video")), { muted: true });
    video.srcObject = await navigator.mediaDevices.getUserMedia({ video: { width: 1280, height: 720 } });
    await video.play();
    new Client(".", { regions }).watch(video);
}"""
LOAD = """async (files) => {
    const bytes = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
    for (const bitmap of window.bitmaps ?? []) bitmap.close();
    window.bitmaps = await Promise.all(files.map((text) => createImageBitmap(new Blob([bytes(text)]))));
}"""
REPLAY = """async ({ order, regions, max_faces }) => {
    const { Client } = await import("./mien.js");
    const session = await new Client(".", { regions }).session({ fps: 30, max_faces });
    const results = [];
    for (const index of order) results.push(await session.frame(bitmaps[index], { longestSide: 640 }));
    await session.delete();
    return [results.map(({ faces }) => `${faces.map(({ label }) => label)}`), results.at(-1).verdict?.label];
}"""


def in_720p(frames):
    return [jpeg(enlarge(frame, 1280, 720), quality=92) for frame in frames]


def received_bytes(server):
    return psutil.Process(server.process.pid).io_counters().read_chars


def live(server, browser, title):
    print(f"\n| {title} | fps | Mbit/s | kB a frame | Browser's ms a frame |\n" + "| --- " * 5 + "|")
    for name, regions in {"`watch`, whole": False, "`watch`": True, "The page": None}.items():
        tab = Tab(browser.new_page(permissions=["camera"]))
        tab.page.goto(server.url)
        tab.reaches("idle")
        tab.start_camera() if regions is None else tab.page.evaluate(WATCH, regions)
        tab.page.wait_for_timeout(1000 * SETTLE_S)
        clock, marks = ThreadClock(tab.page), []
        for wait_s in (0, WATCH_S):
            tab.page.wait_for_timeout(1000 * wait_s)
            frames = server.summary(tab.session)["frame_count"]
            marks.append((time.monotonic(), frames, received_bytes(server)))
            busy_ms = clock.lap_ms()
        seconds, frames, size = (after - before for before, after in zip(*marks, strict=True))
        print(
            f"| {name} | {frames / seconds:.1f} | {8 * size / seconds / 1e6:.2f} "
            f"| {size / frames / 1000:.1f} | {busy_ms / frames:.1f} |",
            flush=True,
        )
        tab.page.close()


def replayed(server, browser, clips):
    """Every frame is sent, at 30 fps by the session's clock, however busy the machine is."""
    page = browser.new_page()
    page.goto(server.url)
    runs = {(max_faces, regions): [] for max_faces in (1, 8) for regions in (False, True)}
    for files in clips:
        page.evaluate(LOAD, [as_text(file) for file in files])
        order = to_and_fro(list(range(len(files))), CLIP_S)
        for (max_faces, regions), outcomes in runs.items():
            before = received_bytes(server)
            labels, verdict = page.evaluate(
                REPLAY, {"order": order, "regions": regions, "max_faces": max_faces}
            )
            outcomes.append((labels, verdict, 8 * (received_bytes(server) - before) / CLIP_S / 1e6))
    print("\n| `max_faces` | Mbit/s whole | In regions | Worst clip | Same labels | Same verdicts |")
    print("| --- " * 6 + "|")
    for max_faces in (1, 8):
        (labels, verdicts, rates), (new_labels, new_verdicts, new_rates) = (
            zip(*runs[max_faces, regions], strict=True) for regions in (False, True)
        )
        print(
            f"| {max_faces} | {np.mean(rates):.2f} | {np.mean(new_rates):.2f} | {max(new_rates):.2f} "
            f"| {np.equal(labels, new_labels).mean():.1%} "
            f"| {np.equal(verdicts, new_verdicts).sum()} of {len(verdicts)} |"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path)
    parser.add_argument("--live-only", action="store_true", help="leave out the comparison of labels")
    arguments = parser.parse_args()
    pixels = read_clips(arguments.clips)[: 1 if arguments.live_only else None]
    clips, empty = list(map(in_720p, pixels)), in_720p(map(without_face, pixels[0]))
    with tempfile.TemporaryDirectory() as folder, Server() as server:
        for title, clip in {"Nobody": empty, "One person": clips[0]}.items():
            (camera := Path(folder, "camera.mjpeg")).write_bytes(b"".join(clip + clip[::-1]))
            with chromium(camera, few_processes=False) as browser:
                live(server, browser, title)
                if clip is not empty and not arguments.live_only:
                    replayed(server, browser, clips)


if __name__ == "__main__":
    main()
