"""Through the Python API and the command line."""

from functools import partial
from pathlib import Path

import av
import numpy as np

import mien
from benchmarks.speed.meter import in_turns, report, spread, timer, wall_s
from mien.core.model import Model
from mien.core.options import MAX_FACES
from mien.media.video import Video
from tests.processes import RedisServer, Server, run_mien


def play(analyzer: mien.Analyzer | mien.Client, clips: list[list], color=None, **options) -> int:
    for clip in clips:
        with analyzer.session(fps=30, **options) as session:
            for image in clip:
                session.frame(image, color=color)
    return sum(map(len, clips))


def report_video(path: Path) -> None:
    def decode() -> int:
        with av.open(str(path)) as file:
            file.streams.video[0].codec_context.thread_count = 1
            return sum(1 for _ in file.decode(video=0))

    analyzer = mien.Analyzer()
    with path.open("rb") as file, Video(file) as video:
        decoded = [video.upright(frame) for _, frame in video.frames()]
    face = timer(lambda: play(analyzer, [decoded], max_faces=MAX_FACES))
    decoding, face, whole = in_turns(
        {"decoding": timer(decode), "face": face, "whole": timer(lambda: analyzer.video(path).frame_count)}
    ).values()
    note = f"{spread(whole / (decoding + face))} decoding plus the face"
    report(
        "Video file, 720p at 4 Mbit/s", whole, note=f"{note}; {1000 / 30 / np.median(whole):.1f}× real time"
    )


def report_gallery_size(clips: list[list[bytes]]) -> None:
    """The shipped gallery is at the cap, so no amount of data makes a larger one."""
    full = mien.Analyzer().model
    tenth = {name: full.arrays[name][::10] for name in ("points", "votes")}
    small = Model(full.settings, dict(full.arrays) | tenth, full.network)
    times = in_turns(
        {
            name: timer(partial(play, mien.Analyzer(model), clips))
            for name, model in (("small", small), ("full", full))
        }
    )
    report(
        "The largest gallery", times["full"], note=f"{spread(times['full'] / times['small'])} a tenth of it"
    )


def report_long_session(server: Server, redis: RedisServer, clip: list[bytes]) -> None:
    with mien.Client(server.url) as client:
        old, new, loop = client.session(fps=30), client.session(fps=30), clip + clip[::-1]

        def send(session, loops: int = 2) -> int:
            return len([session.frame(image).seq for image in loop * loops])

        send(old, 100_000 // len(loop) + 1)
        times = in_turns(
            {"old": timer(partial(send, old), server, redis), "new": timer(partial(send, new), server, redis)}
        )
    report(
        "Frame 100,000 of a session",
        times["old"],
        note=f"{spread(times['old'] / times['new'])} a new session's",
    )


def report_commands(photo: Path) -> None:
    for name, arguments in (("`mien analyze photo.jpg`", ("analyze", photo)), ("`mien --help`", ("--help",))):
        report(name, wall_s(lambda arguments=arguments: run_mien(*arguments).check_returncode()), "s")
