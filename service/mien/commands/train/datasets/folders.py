"""Images, videos and folders of frames, labelled by the name of a folder or by a pattern."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

from mien.commands.train.datasets import levels
from mien.commands.train.datasets.dataset import Clip, Dataset, FrameFile
from mien.commands.train.datasets.levels import Place
from mien.commands.train.datasets.patterns import Found, PathPattern, find_labels
from mien.core.text import as_typed, folded
from mien.media.files import visible_children
from mien.media.kinds import kind_of


def read_folders(
    root: Path, labels: PathPattern | None, people: PathPattern | None, known: Collection[str]
) -> Dataset:
    """Images directly in a label's folder are stills; those in any folder below it are one sequence."""
    data = Dataset([])
    files, videos = _media_below(root, data)
    splits_at = levels.split_level(list(files))
    if splits_at is not None:
        files = _only_in_parts(files, splits_at, data)
    if labels:
        found, people_at = find_labels(labels, map(_name, files)), None
    else:
        found, people_at = _label_by_folder(list(files), splits_at, people, known, data)

    clips: defaultdict[Place, list[Place]] = defaultdict(list)
    for place in files:
        if label := found.get(_name(place)):
            folders_below_label = set(range(label.level + 1, len(place) - 1)) - {splits_at}
            clips[place[:-1] if folders_below_label and place not in videos else place].append(place)
        else:
            reason = "--label-pattern finds no label in it" if labels else "not in a label's folder"
            data.left_out.append((_name(place), reason))
    data.clips.extend(
        Clip(
            name=_name(place),
            label=found[_name(members[0])].text,
            source=files[place] if place in files else _numbered([files[member] for member in members]),
            subject=None if people_at is None else place[people_at],
            split=(None if splits_at is None else levels.split_named(place[splits_at])) or "train",
        )
        for place, members in clips.items()
    )
    return data


def stills_in(folder: Path) -> list[Path]:
    return [path for path in visible_children(folder) if kind_of(path) == "still"]


def frames_in(folder: Path) -> tuple[FrameFile, ...]:
    return _numbered(stills_in(folder))


def _label_by_folder(
    places: list[Place],
    splits_at: int | None,
    people: PathPattern | None,
    known: Collection[str],
    data: Dataset,
) -> tuple[dict[str, Found], int | None]:
    """Each file's label, by the file's name, and the level of the folders that are people."""
    places = [place for place in places if len(place) > (1 if splits_at is None else 2)]
    if not places:
        return {}, None
    pointed_at = _level_found_by(people, places[0]) if people else None
    labels_at = levels.label_level(places, splits_at=splits_at, people_at=pointed_at, known=known)
    people_at = (
        pointed_at if people else levels.people_level(places, splits_at=splits_at, labels_at=labels_at)
    )
    if any(level != splits_at for level in range(labels_at)):
        roles = {splits_at: "part", people_at: "person", labels_at: "label"}
        layout = "/".join(roles.get(level, "any") for level in range(labels_at + 1))
        data.notes.append(f"The folders are read as {layout}/. If they are not, give --label-pattern.")
    found = {_name(place): Found(place[labels_at], labels_at) for place in places if place[labels_at + 1 :]}
    return found, None if people else people_at


def _numbered(paths: list[Path]) -> tuple[FrameFile, ...]:
    return tuple(FrameFile(path, number) for number, path in enumerate(paths))


def _media_below(root: Path, data: Dataset) -> tuple[dict[Place, Path], set[Place]]:
    """Every image and video, and which of them are videos."""
    files, videos = {}, set()
    for path in _files_below(root, ()):
        place = tuple(map(as_typed, path.relative_to(root).parts))
        if kind := kind_of(path):
            files[place] = path
        else:
            data.left_out.append((_name(place), "neither an image nor a video"))
        if kind == "video":
            videos.add(place)
    return files, videos


def _files_below(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    """Links are followed, but not round a loop."""
    if folder.resolve() not in above:
        for path in visible_children(folder):
            yield from _files_below(path, (*above, folder.resolve())) if path.is_dir() else [path]


def _only_in_parts(files: dict[Place, Path], splits_at: int, data: Dataset) -> dict[Place, Path]:
    inside = {
        place: path
        for place, path in files.items()
        if place[splits_at + 1 :] and levels.split_named(place[splits_at])
    }
    outside = [_name(place) for place in files if place not in inside]
    data.left_out.extend((name, "in neither the training part nor the test part") for name in outside)
    return inside


def _level_found_by(people: PathPattern, place: Place) -> int | None:
    """The first folder that is named for the person, or in whose name the pattern finds them."""
    person = people.find(_name(place))
    for level, folder in enumerate(place[:-1]):
        if person and (level == person.level or folded(folder) == folded(person.text)):
            return level
    return None


def _name(place: Place) -> str:
    return "/".join(place)
