"""Tells which layout some data has, reads it, and gives each label and person one name."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from mien.commands.train.datasets import ckplus, fer
from mien.commands.train.datasets.dataset import Clip, DataError, Dataset
from mien.commands.train.datasets.folders import read_folders
from mien.commands.train.datasets.label_names import Spellings, name_labels
from mien.commands.train.datasets.patterns import PathPattern
from mien.commands.train.datasets.table import read_table
from mien.core.labels import NEUTRAL
from mien.core.text import folded


@dataclass(frozen=True)
class Naming:
    """What the user says about the names in the data."""

    subject_pattern: str | None = None
    label_pattern: str | None = None
    renamed_labels: Mapping[str, str] = field(default_factory=dict)


def read_dataset(path: Path, naming: Naming | None = None, known_labels: Collection[str] = ()) -> Dataset:
    """`known_labels` are a model's; the data's take their spelling."""
    naming = naming or Naming()
    people = PathPattern.given_as("--subject-pattern", naming.subject_pattern)
    labels = PathPattern.given_as("--label-pattern", naming.label_pattern)
    data = _read(path, labels, people, [*known_labels, *naming.renamed_labels])
    if not data.clips:
        first = " ({}: {})".format(*data.left_out[0]) if data.left_out else ""
        raise DataError(
            f"{path} holds no labelled faces{first}. Give a folder with a subfolder for each label, "
            "a CSV with the columns path and label, or a CK+ or FER2013 folder. If the labels are in the "
            "files' names, add --label-pattern."
        )
    names = name_labels(_written(data), naming.renamed_labels, known_labels, codes=labels is not None)
    spell_person = Spellings()
    clips = []
    for clip in data.clips:
        subject = _person_in(clip, people) if people else clip.subject
        clips.append(replace(_relabelled(clip, names), subject=subject and spell_person(subject)))
    changed = [f"{old} as {new}" for old, new in names.items() if folded(old) != folded(new)]
    notes = [f"Labels are read so: {', '.join(changed)}."] if changed and labels else []
    return replace(data, clips=clips, notes=data.notes + notes)


def _read(
    path: Path, labels: PathPattern | None, people: PathPattern | None, known: Collection[str]
) -> Dataset:
    if not path.exists():
        raise DataError(f"There is no file or folder {path}.")
    is_ckplus, is_fer = (
        (path / ckplus.IMAGES).is_dir(),
        path.name == fer.IMAGES or (path / fer.IMAGES).exists(),
    )
    if not (is_ckplus or is_fer):
        return read_folders(path, labels, people, known) if path.is_dir() else read_table(path, labels)
    if labels:
        raise DataError(f"{path} comes with its labels, and its names hold none. Leave out --label-pattern.")
    return ckplus.read_ckplus(path) if is_ckplus else fer.read_fer(path if path.is_dir() else path.parent)


def _written(data: Dataset) -> Iterator[str]:
    for clip in data.clips:
        yield clip.label
        if isinstance(clip.source, tuple):
            yield from (frame.label for frame in clip.source if frame.label)


def _relabelled(clip: Clip, names: Mapping[str, str]) -> Clip:
    """One label, on any number of a sequence's frames, is the sequence's. Several label them one by one."""
    if clip.votes:
        votes: dict[str, float] = {}
        for label, count in clip.votes.items():
            name = names.get(label, label)
            votes[name] = votes.get(name, 0) + count
        return replace(clip, label=names[clip.label], votes=votes)
    if not (isinstance(clip.source, tuple) and any(frame.label for frame in clip.source)):
        return replace(clip, label=names[clip.label])
    counts = Counter(names[frame.label] for frame in clip.source if frame.label)
    frames = tuple(
        replace(frame, label=names[frame.label] if frame.label and len(counts) > 1 else None)
        for frame in clip.source
    )
    return replace(
        clip, label=max(counts, key=lambda label: (label != NEUTRAL, counts[label])), source=frames
    )


def _person_in(clip: Clip, pattern: PathPattern) -> str:
    """A sequence's person may be named only by its frames."""
    paths = [clip.name]
    if isinstance(clip.source, tuple):
        paths += [f"{clip.name}/{frame.path.name}" for frame in clip.source[:1]]
    for path in paths:
        if found := pattern.find(path):
            return found.text
    raise DataError(f"--subject-pattern finds no person in {clip.name}. It must match every path.")
