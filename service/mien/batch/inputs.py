"""From the paths on a command line to the inputs to analyse."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from mien.media.files import is_image, is_picture, is_video, visible_children


@dataclass(frozen=True)
class Input:
    path: Path
    kind: Literal["image", "video", "sequence", "other"]
    """`other` is a file in a folder that is neither picture nor video."""
    frames: tuple[Path, ...] = ()


def find_inputs(paths: list[Path], *, sequence: bool) -> list[Input]:
    found = []
    for path in dict.fromkeys(paths):
        found += list(_in_folder(path, sequence, ())) if path.is_dir() else [_file(path, named=True)]
    return found


def _in_folder(folder: Path, sequence: bool, above: tuple[Path, ...]) -> Iterator[Input]:
    if folder.resolve() in above:
        return
    children = visible_children(folder)
    frames = tuple(path for path in children if sequence and is_image(path) and not path.is_dir())
    if frames:
        yield Input(folder, "sequence", frames)
    for path in children:
        if path.is_dir():
            yield from _in_folder(path, sequence, (*above, folder.resolve()))
        elif not (sequence and is_image(path)):
            yield _file(path, named=False)


def _file(path: Path, *, named: bool) -> Input:
    if is_picture(path):
        return Input(path, "image")
    return Input(path, "video" if named or is_video(path) else "other")
