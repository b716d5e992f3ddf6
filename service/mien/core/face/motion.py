"""Which face is which, judged by position and motion alone. Lengths are in image widths."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from mien.core.face.geometry import Region

_VELOCITY_MEMORY_S = 0.2
_REACH = 0.5
_REACH_PER_S = 0.6
_MAX_COAST_S = 1.0
_MISSED_PENALTY = 0.1
_DIGITS = 6
"""A hundredth of a pixel at any size. More would only be stored after every frame."""
STIRRED = 0.04
"""In sides of its region: several times the noise of a fit, and less than anyone sways who sits still."""
_STIRRED_FOR_S = 0.25
"""Someone who passes in front of a picture moves its fit for a moment."""


@dataclass(slots=True)
class Motion:
    region: Region
    seen_s: float
    velocity: tuple[float, float] = (0.0, 0.0)
    missed: bool = False
    """The face was not in the latest frame."""
    home: Region | None = None
    """Where it was first seen, for as long as it has shown no sign of life."""
    away_s: float = 0.0
    is_picture: bool = False

    @property
    def is_in_person(self) -> bool:
        return not (self.missed or self.is_picture)

    def show_life(self) -> None:
        self.home, self.is_picture = None, False

    def expected(self, now_s: float) -> Region:
        x, y, size, angle = self.region
        elapsed = min(now_s - self.seen_s, _MAX_COAST_S)
        return Region(x + self.velocity[0] * elapsed, y + self.velocity[1] * elapsed, size, angle)

    def move_to(self, region: Region, now_s: float, seconds: float) -> None:
        """It is at `region` in a frame that stands for so many `seconds`."""
        if self.home:
            self.away_s = self.away_s + seconds if self.home.distance(region) > STIRRED else 0.0
            if self.away_s >= _STIRRED_FOR_S:
                self.show_life()
        expected = self.expected(now_s)
        gain = 1 / (now_s - self.seen_s + _VELOCITY_MEMORY_S)
        self.velocity = (
            round(self.velocity[0] + gain * (region.x - expected.x), _DIGITS),
            round(self.velocity[1] + gain * (region.y - expected.y), _DIGITS),
        )
        self.region = Region(*[round(each, _DIGITS) for each in region])
        self.seen_s, self.missed = now_s, False

    def resume_at(self, region: Region) -> None:
        """How it got here was not seen."""
        self.region, self.velocity = region, (0.0, 0.0)

    def mismatch(self, region: Region, now_s: float) -> float:
        """How unlike this track `region` is; infinite if it is out of reach."""
        expected = self.expected(now_s)
        # A hidden face may have gone on or stopped, so both places count.
        distance = min(expected.distance(region), self.region.distance(region) + _MISSED_PENALTY)
        distance += abs(math.log(region.size / expected.size)) / 2
        if distance > _REACH + _REACH_PER_S * min(now_s - self.seen_s, _MAX_COAST_S):
            return math.inf
        return distance + _MISSED_PENALTY * self.missed


def match(motions: Sequence[Motion], regions: Sequence[Region], now_s: float) -> dict[int, int]:
    """The region that each track continues in, by index, closest pairs first."""
    pairs = sorted(
        (motion.mismatch(region, now_s), track, index)
        for track, motion in enumerate(motions)
        for index, region in enumerate(regions)
    )
    matched: dict[int, int] = {}
    for mismatch, track, index in pairs:
        if mismatch < math.inf and track not in matched and index not in matched.values():
            matched[track] = index
    return matched
