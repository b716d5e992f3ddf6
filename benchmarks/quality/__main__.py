import argparse
import csv
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

import mien
from benchmarks import quality
from benchmarks.accuracy.cameras import dim_and_noisy
from benchmarks.accuracy.judges import pixels
from benchmarks.accuracy.sets import ck_pairs, london_pairs, speech_clips
from benchmarks.quality.covers import COVERS
from mien.core.face.finder import shared_finder

_LIGHTS = (0.35, 0.25, 0.15)
_FRAMES_BEFORE = 3


def covered_rows(analyzer: mien.Analyzer, photos: list[Path]) -> Iterator[str]:
    """Each cover as a still, and as it arrives on a face that a session already follows."""
    rng = np.random.default_rng(0)
    pictures = [cv2.cvtColor(pixels(path), cv2.COLOR_GRAY2RGB) for path in photos]
    meshes = [shared_finder().search(pixels(path), 1)[0][0].mesh[:, :2] for path in photos]
    for name, cover in COVERS.items():
        stills, followed = [], []
        for picture, mesh in zip(pictures, meshes, strict=True):
            covered, session = cover(picture, mesh, rng), analyzer.session(fps=30)
            stills.append(analyzer.image(covered, color="rgb"))
            frames = [*[picture] * _FRAMES_BEFORE, covered]
            followed.append([session.frame(frame, color="rgb") for frame in frames][-1])
        yield f"| {name} | {_share('covered', stills)} | {_share('covered', followed)} |"


def bare_rows(analyzer: mien.Analyzer, photos: list[Path], videos: dict[str, list[Path]]) -> Iterator[str]:
    yield f"| Bare faces | {_share('covered', map(analyzer.image, photos))} | |"
    dim = (analyzer.image(dim_and_noisy(pixels(path), 0)) for path in photos)
    yield f"| Bare faces, dim and noisy | {_share('covered', dim)} | |"
    for name, paths in videos.items():
        frames = (frame for path in paths for frame in analyzer.video(path).frames)
        yield f"| {name} | | {_share('covered', frames)} |"


def dark_rows(analyzer: mien.Analyzer, groups: dict[str, list[Path]]) -> Iterator[str]:
    for name, photos in groups.items():
        dimmed = (((pixels(path) * light).astype(np.uint8) for path in photos) for light in _LIGHTS)
        yield f"| {name} | {' | '.join(_share('dark', map(analyzer.image, images)) for images in dimmed)} |"


def _share(flaw: str, results: Iterable[mien.FrameResult]) -> str:
    """Of the faces found."""
    flags = [flaw in result.faces[0].quality for result in results if result.faces]
    return f"{sum(flags)} of {len(flags)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=quality.__doc__)
    for name in ("ckplus", "london", "people", "speech", "clips"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--model", default="default")
    arguments = parser.parse_args()
    analyzer, london = mien.Analyzer(arguments.model), london_pairs(arguments.london)
    unseen = [pair for pair in (*ck_pairs(arguments.ckplus), *london) if pair.held_out]
    videos = {
        "Speech": [clip.last for clip in speech_clips(arguments.speech) if clip.held_out],
        "Signing": sorted(arguments.clips.glob("*.mkv")),
    }
    with arguments.people.open(newline="") as file:
        ethnicity = {row["face_id"]: row["face_eth"] for row in csv.DictReader(file)}
    groups: dict[str, list[Path]] = {}
    for pair in london:
        groups.setdefault("Black" if ethnicity[pair.person] == "black" else "Others", []).extend(pair.paths)

    print("| Flagged `covered` | Still | Followed |\n| --- | --- | --- |")
    print(*covered_rows(analyzer, list({pair.person: pair.paths[0] for pair in unseen}.values())), sep="\n")
    print(*bare_rows(analyzer, [path for pair in unseen for path in pair.paths], videos), sep="\n")
    print(f"\n| Flagged `dark` | {' | '.join(f'{light:.0%} light' for light in _LIGHTS)} |")
    print("| --- " * (1 + len(_LIGHTS)) + "|", *dark_rows(analyzer, groups), sep="\n")


if __name__ == "__main__":
    main()
