"""A folder for each class, holding images, videos, or folders of frames."""

from collections.abc import Iterator
from pathlib import Path

from mien.datasets.dataset import Clip, Dataset, FrameFile, Split
from mien.datasets.label_names import LabelNames
from mien.media.files import is_image, is_picture, is_video, visible_children

_SPLITS: dict[str, Split] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("test", "testing", "val", "valid", "validation"), "test"),
}


def read_folders(root: Path) -> Dataset:
    folders = _subfolders(root)
    parts: list[tuple[Path, Split]] = [(root, "train")]
    if folders and all(folder.name.casefold() in _SPLITS for folder in folders):
        parts = [(folder, _SPLITS[folder.name.casefold()]) for folder in folders]
    names, data = LabelNames(), Dataset([])
    for part, split in parts:
        loose = [path for path in visible_children(part) if is_image(path) or is_video(path)]
        data.left_out.extend((_name(path, root), "not in a class's folder") for path in loose)
        for folder in _subfolders(part):
            for path, source in _contents(folder, ()):
                if source is None:
                    data.left_out.append((_name(path, root), "neither an image nor a video"))
                else:
                    data.clips.append(Clip(_name(path, root), names(folder.name), source, split=split))
    return data


def frames_in(folder: Path) -> tuple[FrameFile, ...]:
    paths = [path for path in visible_children(folder) if is_picture(path)]
    return tuple(FrameFile(path, number) for number, path in enumerate(paths))


def _contents(
    folder: Path, above: tuple[Path, ...]
) -> Iterator[tuple[Path, Path | tuple[FrameFile, ...] | None]]:
    """Images directly in a class's folder are stills; those in any folder below it are one sequence."""
    if folder.resolve() in above:
        return
    if above and (frames := frames_in(folder)):
        yield folder, frames
    for path in visible_children(folder):
        if path.is_dir():
            yield from _contents(path, (*above, folder.resolve()))
        elif not is_picture(path):
            yield path, path if is_video(path) else None
        elif not above:
            yield path, path


def _subfolders(folder: Path) -> list[Path]:
    return [path for path in visible_children(folder) if path.is_dir()]


def _name(path: Path, root: Path) -> str:
    return path.relative_to(root).as_posix()
