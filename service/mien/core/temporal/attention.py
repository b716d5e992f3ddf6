"""Where a person usually looks, which is taken for their screen: that is seldom just where the camera is."""

import math
from dataclasses import dataclass, field

from mien.core.temporal.gain import Turn

_SMOOTHING_S = 0.1
"""A blink drags the gaze down for less than this."""
_SPOT_DEGREES, _MOST_SPOTS, _MEMORY_S = 15.0, 4, 120.0
_HEAD_START, _LONGEST_HEAD_START_S = 4.0, 20.0
"""The usual spot is credited so many times its own time, so that a long glance does not replace it."""
_BESIDE_CAMERA_DEGREES, _FAR_FROM_CAMERA = 20.0, 0.3
"""A screen is mostly near the camera. Time at a spot so many degrees from it counts half, and further
off it still counts for this much."""


@dataclass(slots=True)
class Attention:
    direction: Turn | None = None
    """The smoothed gaze."""
    eyes: Turn = (0.0, 0.0)
    """How they were turned within the head when they were last seen."""
    spots: list[tuple[float, float, float]] = field(default_factory=list)
    """Yaw, pitch and the seconds spent there, the usual one first."""
    came_late: bool = False
    """The usual spot is not the one that the face's first frame looked at."""

    def follow(self, head: Turn, eyes: Turn | None, seconds: float) -> float:
        """Returns how many degrees the gaze is from the usual spot."""
        self.eyes = _rounded(eyes) if eyes else self.eyes
        gaze = head[0] + self.eyes[0], head[1] + self.eyes[1]
        self.direction = _towards(self.direction or gaze, gaze, -math.expm1(-seconds / _SMOOTHING_S))
        self._dwell(self.direction, seconds)
        return math.dist(self.direction, self.spots[0][:2])

    def _dwell(self, direction: Turn, seconds: float) -> None:
        kept = math.exp(-seconds / _MEMORY_S)
        spots = self.spots = [(yaw, pitch, round(time * kept, 4)) for yaw, pitch, time in self.spots]
        index = next(
            (i for i, spot in enumerate(spots) if math.dist(spot[:2], direction) < _SPOT_DEGREES), None
        )
        if index is None:
            if len(spots) == _MOST_SPOTS:
                spots.remove(min(spots[1:], key=_standing))
            spots.append((*direction, round(seconds, 4)))
            return
        yaw, pitch, time = spots[index]
        spots[index] = (
            *_towards((yaw, pitch), direction, seconds / (time + seconds or 1)),
            round(time + seconds, 4),
        )
        head_start_s = min(_HEAD_START * spots[0][2], _LONGEST_HEAD_START_S)
        if index and _standing(spots[index]) > _standing(spots[0], head_start_s):
            spots.insert(0, spots.pop(index))
            self.came_late = True


def _standing(spot: tuple[float, float, float], head_start_s: float = 0.0) -> float:
    yaw, pitch, seconds = spot
    nearness = 1 / (1 + (yaw**2 + pitch**2) / _BESIDE_CAMERA_DEGREES**2)
    return (seconds + head_start_s) * max(nearness, _FAR_FROM_CAMERA)


def _towards(start: Turn, end: Turn, part: float) -> Turn:
    return _rounded((start[0] + part * (end[0] - start[0]), start[1] + part * (end[1] - start[1])))


def _rounded(turn: Turn) -> Turn:
    """Short enough to store."""
    return round(turn[0], 3), round(turn[1], 3)
