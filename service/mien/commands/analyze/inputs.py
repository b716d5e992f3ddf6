"""From the paths on a command line to the inputs to analyse."""

import functools
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from PIL import Image

from mien.core.results import FrameResult
from mien.media.analysis import Footage
from mien.media.files import visible_children
from mien.media.frame_files import FrameFiles
from mien.media.kinds import kind_of
from mien.reports.study.windows import Extent

LazyPicture = Callable[[], Image.Image]
"""Decodes a frame in colour when it is called. Most frames are never wanted so."""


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


@contextmanager
def with_pictures(
    results: Iterable[FrameResult], source: Input, fps: float | None
) -> Iterator[Iterator[tuple[FrameResult, LazyPicture]]]:
    """Results come without pixels, so the input is decoded again, but only as far as pictures are wanted."""
    with ExitStack() as opened:

        def decoded() -> Iterator[LazyPicture]:
            footage, _ = opened.enter_context(open_footage(source, fps))
            for _, frame in footage.frames():
                yield functools.partial(footage.in_colour, frame)

        pictures = enumerate(decoded())

        @functools.lru_cache(maxsize=1)
        def picture_at(wanted: int) -> LazyPicture:
            return next(picture for index, picture in pictures if index == wanted)

        def in_colour(index: int) -> Image.Image:
            return picture_at(index)()

        yield ((result, functools.partial(in_colour, result.frame_index)) for result in results)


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
