"""The real training faces: FER2013's Training part with the FER+ votes, and half of the London people."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from mien.arrays import Floats, Grey
from mien.datasets.dataset import Clip
from mien.datasets.fer import read_fer
from mien.face.finder import shared_finder
from mien.face.geometry import Face
from mien.labels import LABELS, NEUTRAL
from mien.media.images import decode_image

ONE_HOT = np.eye(len(LABELS), dtype=np.float32)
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
    studio: bool = False

    @property
    def label(self) -> Floats:
        return self.votes / self.votes.sum()


def fer_faces(folder: Path, most_per_label: int | None = None) -> list[RealFace]:
    clips = read_fer(folder).part("train").clips
    by_label = ([clip for clip in clips if clip.label == label][:most_per_label] for label in LABELS)
    return Parallel(n_jobs=-1)(delayed(_fit)(clip) for group in by_label for clip in group)


def _fit(clip: Clip) -> RealFace:
    finder = shared_finder()
    face = finder.fit_crop(clip.source)
    _, presence = finder.landmarker.fit_once(clip.source, face.region)
    votes = np.array([clip.votes[label] for label in LABELS], np.float32) / _TAGGERS
    return RealFace(clip.source, face, votes, sure=presence > _SURE_LOG_ODDS)


def london_faces(folder: Path) -> list[RealFace]:
    """The neutral photo of every second person; the others are kept for measuring."""
    faces = []
    for path in sorted(folder.glob("*_neutral.jpg"))[::2]:
        image = decode_image(path.read_bytes())
        (face,), _ = shared_finder().search(image, 1)
        faces.append(RealFace(image, face, ONE_HOT[LABELS.index(NEUTRAL)], studio=True))
    return faces
