"""From the paths on a command line to the inputs to analyse."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from mien.media.files import visible_children
from mien.media.frame_files import FrameFiles
from mien.media.kinds import kind_of
from mien.study.windows import Extent
from mien.videos import Footage


@dataclass(frozen=True)
class Input:
    path: Path
    kind: Literal["still", "video", "sequence", "other"]
    """`other` is a file in a folder that is neither picture nor video."""
    frames: tuple[Path, ...] = ()

    @property
    def files(self) -> tuple[Path, ...]:
        return self.frames or (self.path,)


def find_inputs(paths: list[Path], *, sequence: bool) -> list[Input]:
    found = []
    for path in paths:
        found += list(_in_folder(path, sequence, ())) if path.is_dir() else [named_input(path)]
    return list(dict.fromkeys(found))


def named_input(path: Path) -> Input:
    """A folder is the sequence of its pictures. A file of no known kind is tried as a video, to learn why."""
    if path.is_dir():
        return Input(path, "sequence", tuple(p for p in visible_children(path) if kind_of(p) == "still"))
    return Input(path, kind_of(path) or "video")


@contextmanager
def open_footage(source: Input, fps: float | None) -> Iterator[tuple[Footage, Extent | None]]:
    """Its frames, and the time that its header says they cover, which may be too short."""
    if source.kind == "sequence":
        frames = FrameFiles(source.frames, fps)
        yield frames, Extent(0.0, 1000 * frames.duration_s)
        return
    from mien.media.video import open_video  # FFmpeg takes a while to load, and stills do not need it.

    with open_video(source.path) as video:
        length_s = video.duration_s
        yield video, Extent(video.start_ms, video.start_ms + 1000 * length_s) if length_s else None


def _in_folder(folder: Path, sequence: bool, above: tuple[Path, ...]) -> Iterator[Input]:
    if folder.resolve() in above:
        return
    kinds = {path: kind_of(path) for path in visible_children(folder)}
    frames = tuple(path for path, kind in kinds.items() if sequence and kind == "still")
    if frames:
        yield Input(folder, "sequence", frames)
    for path, kind in kinds.items():
        if path.is_dir():
            yield from _in_folder(path, sequence, (*above, folder.resolve()))
        elif not (sequence and kind == "still"):
            yield Input(path, kind or "other")
