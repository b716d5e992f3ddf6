"""The sets that are scored, each divided into a half for tuning and a held-out half."""

from dataclasses import dataclass, replace
from pathlib import Path

import av
import cv2

from mien.commands.train.datasets.ckplus import read_ckplus
from mien.commands.train.datasets.dataset import Clip
from mien.commands.train.datasets.fer import read_fer
from mien.core.labels import NEUTRAL
from recipes.network.faces import TRAINING_SPEAKERS


@dataclass(frozen=True)
class Item:
    """A still, or a sequence at 30 fps."""

    paths: tuple[Path, ...]
    label: str | None
    held_out: bool
    person: str = ""

    @property
    def last(self) -> Path:
        return self.paths[-1]


@dataclass(frozen=True)
class Sets:
    ck415: list[Item]
    ck_pairs: list[Item]
    ck_rests: list[Item]
    """The first frames of two takes of one person."""
    ck45: list[Item]
    fer: list[Item]
    london: list[Item]
    """Each person's neutral photo, then the smiling one."""
    clips: list[Item]
    speech: list[Item]


def read_sets(
    ckplus: Path, fer: Path, london: Path, clips: Path, scratch: Path, speech: Path | None = None
) -> Sets:
    sequences = read_ckplus(ckplus).clips
    takes = _takes(sequences)
    first_takes = {clip.subject: take for clip, take in reversed(list(zip(sequences, takes, strict=True)))}
    resting = [Item(take.paths[:1], NEUTRAL, take.held_out) for take in first_takes.values()]
    complete = [
        take for clip, take in zip(sequences, takes, strict=True) if len(take.paths) == clip.source[-1].number
    ]
    last_takes = {take.person: take for take in takes}
    rests = [
        Item((first.paths[0], last_takes[person].paths[0]), NEUTRAL, first.held_out)
        for person, first in first_takes.items()
        if last_takes[person] is not first
    ]
    return Sets(
        ck415=takes + resting,
        ck_pairs=list(map(_ends, takes)),
        ck_rests=rests,
        ck45=complete,
        fer=_fer(fer, scratch),
        london=london_pairs(london),
        clips=_clips(clips, scratch),
        speech=speech_clips(speech) if speech else [],
    )


def ck_pairs(folder: Path) -> list[Item]:
    return list(map(_ends, _takes(read_ckplus(folder).clips)))


def _takes(sequences: list[Clip]) -> list[Item]:
    people = sorted({clip.subject for clip in sequences})
    return [
        Item(
            tuple(frame.path for frame in clip.source),
            clip.label,
            people.index(clip.subject) % 2 == 1,
            clip.subject,
        )
        for clip in sequences
    ]


def _ends(take: Item) -> Item:
    return replace(take, paths=(take.paths[0], take.last))


def _fer(folder: Path, scratch: Path) -> list[Item]:
    items = []
    for clip in read_fer(folder).part("test").clips:
        row = int(clip.name.rpartition(":")[2]) - 2
        cv2.imwrite(path := scratch / f"fer-{row}.png", clip.source)
        items.append(Item((path,), clip.label, row % 2 == 1))
    return items


def london_pairs(folder: Path) -> list[Item]:
    return [
        Item(
            (path, path.with_name(path.name.replace("neutral", "smiling"))),
            "joy",
            index % 2 == 1,
            path.name[:3],
        )
        for index, path in enumerate(sorted(folder.glob("*_neutral.jpg")))
    ]


def speech_clips(folder: Path) -> list[Item]:
    """Files are named after their speaker."""
    speakers = {path: path.stem.rpartition("_")[0] for path in sorted(folder.glob("*.mp4"))}
    return [Item((path,), NEUTRAL, who not in TRAINING_SPEAKERS, who) for path, who in speakers.items()]


def _clips(folder: Path, scratch: Path) -> list[Item]:
    items, videos = [], sorted(folder.glob("*.mkv"))
    for index, video in enumerate(videos):
        paths = []
        with av.open(str(video)) as file:
            for frame in file.decode(video=0):
                paths.append(scratch / f"{video.stem}-{len(paths)}.jpg")
                cv2.imwrite(paths[-1], frame.to_ndarray(format="bgr24"), [cv2.IMWRITE_JPEG_QUALITY, 90])
        items.append(Item(tuple(paths), None, index >= len(videos) // 2))
    return items
