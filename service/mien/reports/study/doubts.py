"""Which results should be looked at before they are believed, and why."""

from dataclasses import dataclass, field

from mien.core.results import FaceResult, FrameResult
from mien.core.temporal.speech import is_speaking

LEAST_TRACKED = 0.9
MOST_FLAWED = 0.2
MOST_WITH_OTHERS = 0.1
"""Conventions for sorting a table, not measured limits of the model. The report states them."""


@dataclass(slots=True)
class FrameCounts:
    """Counts of the frames that showed a face, and of what it was like in them."""

    found: int = 0
    readable: int = 0
    speaking: int = 0
    on_screen: int = 0
    flawed: int = 0
    with_others: int = 0
    flaws: dict[str, int] = field(default_factory=dict)

    def add(self, face: FaceResult, frame: FrameResult) -> None:
        self.found += 1
        self.readable += face.readable
        self.speaking += is_speaking(face.speaking)
        self.on_screen += bool(face.on_screen)
        self.flawed += bool(face.quality)
        self.with_others += len(frame.faces) + frame.faces_ignored > 1
        for flaw in face.quality:
            self.flaws[flaw] = self.flaws.get(flaw, 0) + 1

    def __add__(self, other: FrameCounts) -> FrameCounts:
        counts = {name: getattr(self, name) + getattr(other, name) for name in _COUNTS}
        flaws = {
            flaw: self.flaws.get(flaw, 0) + other.flaws.get(flaw, 0) for flaw in self.flaws | other.flaws
        }
        return FrameCounts(**counts, flaws=flaws)

    def doubts(self, frames: int, *, is_chosen: bool, followed_a_picture: bool) -> list[str]:
        """`is_chosen`: one face stands for a participant, so others in view are a doubt."""
        if not self.found:
            return ["no_face"]
        doubts = ["face_often_lost"] * (self.found < LEAST_TRACKED * frames)
        if self.flawed > MOST_FLAWED * self.found:
            doubts.append(max(self.flaws, key=self.flaws.__getitem__))
        doubts += ["others_in_view"] * (is_chosen and self.with_others > MOST_WITH_OTHERS * self.found)
        return doubts + ["followed_a_picture"] * followed_a_picture


_COUNTS = ("found", "readable", "speaking", "on_screen", "flawed", "with_others")
