"""The real training faces: FER2013's Training part, and half of the London people."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from joblib import Parallel, delayed

from mien.arrays import Floats, Grey
from mien.datasets.dataset import Clip
from mien.datasets.fer import VOTES_NEEDED, read_fer
from mien.face.finder import shared_finder
from mien.face.geometry import Face
from mien.labels import LABELS, NEUTRAL
from mien.media.images import decode_image

ONE_HOT = dict(zip(LABELS, np.eye(len(LABELS), dtype=np.float32), strict=True))
_TAGGERS = 10
_SURE_LOG_ODDS = 8


@dataclass(frozen=True)
class RealFace:
    image: Grey
    face: Face
    votes: Floats
    """The share of taggers who chose each label; it sums to less than one if some chose none of ours."""
    sure: bool = True
    """Whether the landmark network believes its own fit."""
    source: Literal["web", "studio"] = "web"

    @property
    def label(self) -> Floats:
        return self.votes / self.votes.sum()


Labeller = Callable[[RealFace], tuple[Floats, Floats]]
"""Gives the level of each action on a face, and how far each can be trusted."""


def fer_faces(
    folder: Path, most_per_label: int | None = None, votes: int = VOTES_NEEDED["train"]
) -> list[RealFace]:
    """Those on which at least so many `votes` agree."""
    clips = read_fer(folder, VOTES_NEEDED | {"train": votes}).part("train").clips
    by_label = ([clip for clip in clips if clip.label == label][:most_per_label] for label in LABELS)
    return Parallel(n_jobs=-1)(delayed(_fit)(clip) for group in by_label for clip in group)


def _fit(clip: Clip) -> RealFace:
    finder = shared_finder()
    face = finder.fit_crop(clip.source)
    _, presence = finder.landmarker.fit_once(clip.source, face.region)
    votes = np.array([clip.votes[label] for label in LABELS], np.float32) / _TAGGERS
    return RealFace(clip.source, face, votes, sure=presence > _SURE_LOG_ODDS)


def london_faces(folder: Path) -> Iterator[RealFace]:
    """The neutral photo of every second person; the others, and all the smiles, are kept for measuring."""
    for path in sorted(folder.glob("*_neutral.jpg"))[::2]:
        image = decode_image(path.read_bytes())
        (face,), _ = shared_finder().search(image, 1)
        yield RealFace(image, face, ONE_HOT[NEUTRAL], source="studio")
