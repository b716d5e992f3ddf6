"""Labelled stills and sequences, whatever layout they came in."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from mien.core.arrays import Grey
from mien.core.labels import LABELS
from mien.errors import MienError
from mien.media.kinds import kind_of

Split = Literal["train", "test"]


class DataError(MienError):
    code = "invalid_data"


@dataclass(frozen=True)
class FrameFile:
    path: Path
    number: int
    label: str | None = None
    """Only where a sequence's frames are labelled one by one."""


@dataclass(frozen=True, eq=False)
class Clip:
    name: str
    """Its place in the data, for messages and `--subject-pattern`."""
    label: str
    source: Path | tuple[FrameFile, ...] | Grey
    """An image or video file, the frames of a sequence, or the pixels of a face crop."""
    subject: str | None = None
    votes: Mapping[str, float] | None = None
    """Where several people labelled it."""
    split: Split = "train"
    ends_at_apex: bool = False

    @functools.cached_property
    def is_video(self) -> bool:
        return isinstance(self.source, Path) and kind_of(self.source) == "video"


@dataclass(frozen=True)
class Dataset:
    clips: list[Clip]
    notes: list[str] = field(default_factory=list)
    left_out: list[tuple[str, str]] = field(default_factory=list)
    """The name of each file that cannot be used, and why."""
    onset: bool | None = None
    """Whether sequences begin with a resting face; None if the layout does not say."""
    implied_labels: tuple[str, ...] = ()
    """Labels that frames have though no clip does."""
    set_aside: list[tuple[str, str]] = field(default_factory=list)
    """Each group of examples that is sound but not meant to be used, and why."""

    @property
    def labels(self) -> tuple[str, ...]:
        """Ours in their usual order, then the user's own."""
        found = {clip.label for clip in self.clips} | set(self.implied_labels)
        for clip in self.clips:
            if isinstance(clip.source, tuple):
                found.update(frame.label for frame in clip.source if frame.label)
        return (*(label for label in LABELS if label in found), *sorted(found - set(LABELS)))

    def part(self, split: Split) -> Dataset:
        """The publisher's training or test part; everything, where there is no such division."""
        clips = [clip for clip in self.clips if clip.split == split]
        if len(clips) in (0, len(self.clips)):
            return self
        other = "test" if split == "train" else "training"
        rest = (
            f"{len(self.clips) - len(clips):,} of {len(self.clips):,} examples",
            f"they are the {other} part",
        )
        return replace(self, clips=clips, set_aside=[*self.set_aside, rest])
