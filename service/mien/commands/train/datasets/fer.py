"""FER2013 as its publishers lay it out, with the FER+ votes if they lie beside it."""

import csv
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from mien.commands.train.datasets.dataset import Clip, DataError, Dataset, Split
from mien.core.labels import LABELS
from mien.core.text import counted

IMAGES, VOTES = "fer2013.csv", "fer2013new.csv"
_BY_NUMBER = dict(
    zip("0123456", ("anger", "disgust", "fear", "joy", "sadness", "surprise", "neutral"), strict=True)
)
_SIDE = 48
VOTES_NEEDED = {"train": 5, "test": 6}
"""Of ten. A test image needs a majority to have a right answer."""


def read_fer(root: Path, votes_needed: Mapping[str, int] = VOTES_NEEDED) -> Dataset:
    clips, notes, dropped = list(read_images(root / IMAGES)), [], {}
    seen = {np.asarray(clip.source).tobytes() for clip in clips if clip.split == "train"}
    if (root / VOTES).exists():
        voted = _with_votes(clips, root / VOTES, votes_needed)
        notes.append("Labels are the FER+ votes.")
        dropped["too few of the FER+ votes agree on one of the seven labels"] = len(clips) - len(voted)
        clips = voted
    fresh = [clip for clip in clips if clip.split == "train" or np.asarray(clip.source).tobytes() not in seen]
    dropped["they are in the test part and in the training part too"] = len(clips) - len(fresh)
    return Dataset(
        fresh, notes, set_aside=[(counted(count, "image"), why) for why, count in dropped.items() if count]
    )


def read_images(path: Path) -> Iterator[Clip]:
    for line, row in _rows(path):
        try:
            pixels = np.fromstring(row["pixels"], np.uint8, sep=" ").reshape(_SIDE, _SIDE)
            split: Split = "train" if row["Usage"] == "Training" else "test"
            yield Clip(f"{IMAGES}:{line}", _BY_NUMBER[row["emotion"]], pixels, split=split)
        except KeyError, ValueError:
            raise DataError(
                f"{path}, line {line}: expected emotion (0 to 6), pixels (48×48 numbers) and Usage."
            ) from None


def _with_votes(clips: list[Clip], path: Path, votes_needed: Mapping[str, int]) -> list[Clip]:
    rows, voted = list(_rows(path)), []
    if len(rows) != len(clips):
        raise DataError(
            f"{path} has {len(rows):,} rows and {IMAGES} {len(clips):,}. They must match row for row."
        )
    for clip, (line, row) in zip(clips, rows, strict=True):
        try:
            votes = {label: int(row["happiness" if label == "joy" else label]) for label in LABELS}
        except KeyError, ValueError:
            raise DataError(f"{path}, line {line}: expected a count of votes for each expression.") from None
        label = max(votes, key=votes.__getitem__)
        if votes[label] >= votes_needed[clip.split]:
            voted.append(replace(clip, label=label, votes=votes))
    return voted


def _rows(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        yield from enumerate(csv.DictReader(file, restval=""), start=2)
