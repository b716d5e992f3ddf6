"""The real training faces: FER2013's Training part, and some people of London, Pointing'04 and GRID."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from joblib import Parallel, delayed

from mien.commands.train.datasets.dataset import Clip
from mien.commands.train.datasets.fer import VOTES_NEEDED, read_fer
from mien.core.arrays import Floats, Grey
from mien.core.face.finder import shared_finder
from mien.core.face.geometry import Face
from mien.core.labels import LABELS, NEUTRAL
from mien.media.images import decode_image
from mien.media.video import open_video

ONE_HOT = dict(zip(LABELS, np.eye(len(LABELS), dtype=np.float32), strict=True))
TRAINING_SPEAKERS = ("a", "s1", "s2", "s10", "s14", "s29", "s34")
"""The others are kept for measuring."""
_TAGGERS = 10
_SURE_LOG_ODDS = 8
_FRAMES_PER_SPEAKER = 150
"""One speaker has eighteen clips, and most have one."""

Source = Literal["web", "studio", "turned", "speech"]


@dataclass(frozen=True)
class RealFace:
    image: Grey
    face: Face
    votes: Floats
    """The share of taggers who chose each label; it sums to less than one if some chose none of ours."""
    sure: bool = True
    """Whether the landmark network believes its own fit."""
    source: Source = "web"

    @property
    def label(self) -> Floats:
        return self.votes / self.votes.sum()


Labeller = Callable[[RealFace], tuple[Floats, Floats]]
"""Gives the level of each action on a face, and how far each can be trusted."""


class Laboratory(NamedTuple):
    """The folders of the sets that were taken under known conditions."""

    london: Path
    london_turned: Path
    pointing: Path
    speech: Path

    def faces(self, frames_per_speaker: int = _FRAMES_PER_SPEAKER) -> list[RealFace]:
        """Calm people from every side and in speech, and some turned smiles."""
        return [
            *london_faces(self.london),
            *_turned_london_faces(self.london_turned),
            *_pointing_faces(self.pointing),
            *_speaking_faces(self.speech, frames_per_speaker),
        ]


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
    """The neutral photo of every second person; the others, and all these smiles, are kept for measuring."""
    for path in sorted(folder.glob("*_neutral.jpg"))[::2]:
        yield from _found(decode_image(path.read_bytes()), ONE_HOT[NEUTRAL], "studio")


def _turned_london_faces(folder: Path) -> Iterator[RealFace]:
    """Of the same people. Many of their smiles are faint, so each is taught as a smile by only two to one."""
    smiling = (ONE_HOT[NEUTRAL] + 2 * ONE_HOT["joy"]) / 3
    for person in sorted({path.name[:3] for path in folder.glob("*.jpg")})[::2]:
        for pattern, votes in (("neutral_*", ONE_HOT[NEUTRAL]), ("smiling_*_3quarter", smiling)):
            for path in sorted(folder.glob(f"{person}_{pattern}.jpg")):
                yield from _found(decode_image(path.read_bytes()), votes, "turned")


def pointing_people(folder: Path) -> tuple[list[str], list[str]]:
    """The beginnings of the file names of those who are trained on, and of every third, who is not."""
    people = sorted({path.name[: len("person01")] for path in folder.glob("*.jpg")})
    return [person for person in people if person not in people[2::3]], people[2::3]


def _pointing_faces(folder: Path) -> Iterator[RealFace]:
    for person in pointing_people(folder)[0]:
        for path in sorted(folder.glob(f"{person}*.jpg")):
            yield from _found(decode_image(path.read_bytes()), ONE_HOT[NEUTRAL], "turned")


def _speaking_faces(folder: Path, most: int) -> Iterator[RealFace]:
    for speaker in TRAINING_SPEAKERS:
        frames = []
        for path in sorted(folder.glob(f"{speaker}_*.mp4")):
            with open_video(path) as video:
                frames += [video.upright(frame).copy() for _, frame in video.frames()]
        for image in islice(frames, 0, None, max(len(frames) // most, 1)):
            yield from _found(image, ONE_HOT[NEUTRAL], "speech")


def _found(image: Grey, votes: Floats, source: Source) -> Iterator[RealFace]:
    """Nothing where the finder misses the face, as it does two profiles in three."""
    for face in shared_finder().search(image, 1)[0]:
        yield RealFace(image, face, votes, source=source)
