"""The real training faces: FER2013's Training part, half of the London people, and three GRID speakers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import av
import numpy as np
from joblib import Parallel, delayed

from mien.arrays import Floats, Grey
from mien.datasets.dataset import Clip
from mien.datasets.fer import read_fer
from mien.face.finder import shared_finder
from mien.face.geometry import Face
from mien.labels import LABELS, NEUTRAL
from mien.media.images import decode_image

ONE_HOT = dict(zip(LABELS, np.eye(len(LABELS), dtype=np.float32), strict=True))
SPEAKERS = ("s1", "s2", "s29")
"""The other speakers are kept for measuring."""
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
    source: Literal["web", "studio", "speech"] = "web"

    @property
    def label(self) -> Floats:
        return self.votes / self.votes.sum()


Labeller = Callable[[RealFace], tuple[Floats, Floats]]
"""Gives the level of each action on a face, and how far each can be trusted."""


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


def london_faces(folder: Path) -> Iterator[RealFace]:
    """The neutral photo of every second person; the others, and all the smiles, are kept for measuring."""
    for path in sorted(folder.glob("*_neutral.jpg"))[::2]:
        image = decode_image(path.read_bytes())
        (face,), _ = shared_finder().search(image, 1)
        yield RealFace(image, face, ONE_HOT[NEUTRAL], source="studio")


def speech_faces(folder: Path) -> Iterator[RealFace]:
    """Every frame of SPEAKERS, who speak calmly."""
    for path in sorted(path for speaker in SPEAKERS for path in folder.glob(f"{speaker}_*.mp4")):
        for image, face in video_faces(path):
            yield RealFace(image, face, ONE_HOT[NEUTRAL], source="speech")


def video_faces(path: Path) -> Iterator[tuple[Grey, Face]]:
    """Each frame that has a face, with its mesh."""
    finder, faces = shared_finder(), []
    with av.open(str(path)) as video:
        for frame in video.decode(video=0):
            image = frame.to_ndarray(format="gray")
            followed = finder.follow(image, [face.region for face in faces], quickly=False)
            faces = followed or finder.search(image, 1)[0]
            yield from ((image, face) for face in faces)
