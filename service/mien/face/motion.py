"""Which face is which, judged by position and motion alone. Lengths are in image widths."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from mien.face.geometry import Region

_VELOCITY_MEMORY_S = 0.2
_REACH = 0.5
_REACH_PER_S = 0.6
_MAX_COAST_S = 1.0
_MISSED_PENALTY = 0.1


@dataclass(slots=True)
class Motion:
    region: Region
    seen_s: float
    velocity: tuple[float, float] = (0.0, 0.0)
    missed: bool = False
    """The face was not in the latest frame."""

    def expected(self, now_s: float) -> Region:
        x, y, size, angle = self.region
        elapsed = min(now_s - self.seen_s, _MAX_COAST_S)
        return Region(x + self.velocity[0] * elapsed, y + self.velocity[1] * elapsed, size, angle)

    def move_to(self, region: Region, now_s: float) -> None:
        expected = self.expected(now_s)
        gain = 1 / (now_s - self.seen_s + _VELOCITY_MEMORY_S)
        self.velocity = (
            self.velocity[0] + gain * (region.x - expected.x),
            self.velocity[1] + gain * (region.y - expected.y),
        )
        self.region, self.seen_s, self.missed = region, now_s, False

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
