"""Through the Python API and the command line."""

import itertools
from pathlib import Path

import av

import mien
from benchmarks.speed.meter import cpu_ms, ms_each, report, wall_s
from mien.media.video import Video
from mien.model import Model
from mien.options import MAX_FACES
from tests.processes import run_mien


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
    face_ms = ms_each(lambda: play(analyzer, [decoded], max_faces=MAX_FACES))
    decoding, whole = ms_each(decode), ms_each(lambda: analyzer.video(path).frame_count)
    note = f"{whole / (decoding + face_ms):.2f}× decoding ({decoding:.2f}) plus the face ({face_ms:.2f})"
    note += f"; {1000 / 30 / whole:.1f}× real time"
    report("Video file, 720p at 4 Mbit/s", whole, note=note)


def report_gallery_size(clips: list[list[bytes]]) -> None:
    """The shipped gallery is at the cap, so no amount of data makes a larger one."""
    full = mien.Analyzer().model
    tenth = {name: full.arrays[name][::10] for name in ("points", "votes")}
    small = Model(full.settings, dict(full.arrays) | tenth, full.network)
    small_ms, full_ms = (
        ms_each(lambda model=model: play(mien.Analyzer(model), clips)) for model in (small, full)
    )
    report("The largest gallery", full_ms / small_ms, "×", "the time with a tenth of it")


def report_long_session(server, clip: list[bytes], redis) -> None:
    """An old session takes turns with a new one, so that any drift in the machine cancels."""
    with mien.Client(server.url) as client:
        old, new, frames = client.session(fps=30), client.session(fps=30), itertools.cycle(clip + clip[::-1])
        for image in itertools.islice(frames, 100_000):
            old.frame(image)
        spent = {old: 0.0, new: 0.0}
        for session in (old, new) * 10:
            before = cpu_ms(server, redis)
            for image in clip + clip[::-1]:
                session.frame(image)
            spent[session] += cpu_ms(server, redis) - before
    report("Frame 100,000 of a session", spent[old] / spent[new], "×", "a new session's")


def report_commands(photo: Path) -> None:
    for name, arguments in (("`mien analyze photo.jpg`", ("analyze", photo)), ("`mien --help`", ("--help",))):
        report(name, wall_s(lambda arguments=arguments: run_mien(*arguments).check_returncode()), "s")
