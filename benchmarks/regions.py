"""What regions save, and what they change: `mien.Client` with and without them, on the same frames."""

import argparse
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import av
import cv2
import numpy as np
import psutil

import mien
from benchmarks.accuracy import plays
from benchmarks.speed.inputs import enlarge, to_and_fro, without_face
from tests.processes import Server

SIZES = ((640, 480), (1280, 720), (1280, 960), (1920, 1080))


@dataclass
class Tally:
    labels: list = field(default_factory=list)
    verdicts: list = field(default_factory=list)
    sent_bytes: int = 0


def read(path: Path) -> list[np.ndarray]:
    with av.open(str(path)) as file:
        return [frame.to_ndarray(format="bgr24") for frame in file.decode(video=0)]


def half(paths: Iterable[Path], *, tuning: bool) -> list[Path]:
    paths = sorted(paths)
    return paths[: len(paths) // 2] if tuning else paths[len(paths) // 2 :]


def smiles(neutral_photos: list[Path]) -> Iterator[list[np.ndarray]]:
    for rest in neutral_photos:
        (smile,) = set(rest.parent.glob(f"{rest.stem.partition('_')[0]}_*")) - {rest}
        yield list(plays.filmed(plays.rest_then_pose(plays.photo(rest), plays.photo(smile)), rest.name))


def compare(name: str, server: Server, clips: Iterable[list[np.ndarray]], model: str, **options) -> None:
    """A frame's label is that of each of its faces, so a face that only one way finds is a difference."""
    worker, tallies = psutil.Process(server.process.pid), {True: Tally(), False: Tally()}
    resent = server.metric("mien_whole_frames_needed_total")
    for clip in clips:
        for regions, tally in tallies.items():
            with mien.Client(server.url, regions=regions, model=model) as client:
                session, before = client.session(fps=30, **options), worker.io_counters().read_chars
                results = [session.frame(frame, color="bgr") for frame in clip]
                tally.sent_bytes += worker.io_counters().read_chars - before
            tally.labels += [[face.label for face in result.faces] for result in results]
            tally.verdicts.append(results[-1].verdict and results[-1].verdict.label)
    parts, whole = tallies.values()
    resent, frames = server.metric("mien_whole_frames_needed_total") - resent, len(whole.labels)
    same_labels = sum(one == other for one, other in zip(parts.labels, whole.labels, strict=True))
    same_verdicts = sum(one == other for one, other in zip(parts.verdicts, whole.verdicts, strict=True))
    print(
        f"| {name} | {whole.sent_bytes / frames / 1000:.1f} | {parts.sent_bytes / frames / 1000:.1f} "
        f"| {parts.sent_bytes / frames * 8 * 30 / 1e6:.2f} | {resent / frames:.1%} "
        f"| {same_labels / frames:.1%} | {same_verdicts} of {len(whole.verdicts)} |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("clips", "speech", "london"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--tuning", action="store_true", help="use the earlier half of each set")
    parser.add_argument("--model", default="default")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    tuning, model = arguments.tuning, arguments.model
    clips = [read(path) for path in half(arguments.clips.glob("*.mkv"), tuning=tuning)]
    print("| Frames | kB whole | kB in regions | Mbit/s | Sent again | Same labels | Same verdicts |")
    print("| --- " * 7 + "|")
    with Server() as server:
        for width, height in SIZES:
            sized = ([enlarge(frame, width, height) for frame in clip] for clip in clips)
            compare(f"Clips, {width}×{height}", server, (to_and_fro(clip, 10) for clip in sized), model=model)
        hd = [to_and_fro([enlarge(frame, 1280, 720) for frame in clip], 10) for clip in clips]
        compare("720p, one person, `max_faces` 4", server, hd, model=model, max_faces=4)
        empty = (
            to_and_fro([enlarge(without_face(frame), 1280, 720) for frame in clip], 10) for clip in clips
        )
        compare("720p, nobody", server, empty, model=model)
        speech = map(read, half(arguments.speech.iterdir(), tuning=tuning))
        compare("Speech", server, speech, model=model)
        london = half(arguments.london.glob("*_neutral.jpg"), tuning=tuning)
        compare("London, rest then smile", server, smiles(london), model=model)
        two = [read(arguments.clips / "two-people-turning.mp4")]
        compare("Two people, `max_faces` 4", server, two, model=model, max_faces=4)


if __name__ == "__main__":
    main()
