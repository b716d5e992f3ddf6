"""k nearest sequences by directed Hausdorff distance (Cheon 2009)."""

from dataclasses import dataclass, field
from typing import cast

import numpy as np

from mien.core.arrays import Floats, Integers

NEAREST = 9
TIME_WEIGHT = 0.3
"""λ: what the whole of a sequence's time counts for, beside distance on the manifold."""
MAX_POINTS = 12
_PLATEAU = 0.9
_FIRST_PHASE = 0.5
"""An episode begins when the label changes, about halfway through the rise that a gallery sequence shows."""


@dataclass(slots=True)
class Trail:
    """An episode's way across the manifold, in bounded space."""

    recent: list[list[float]] = field(default_factory=list)
    """The last three frames."""
    points: list[list[float]] = field(default_factory=list)
    """Seconds into the episode, then the median of three frames: the distance heeds the worst point alone,
    so one bad frame would otherwise decide it."""

    def extend(self, point: Floats, seconds: float) -> None:
        is_provisional = len(self.recent) < 3
        self.recent = [*self.recent[-2:], point.round(4).tolist()]
        median = [round(seconds, 4), *np.sort(self.recent, axis=0)[len(self.recent) // 2].tolist()]
        self.points = [median] if is_provisional else [*self.points, median]
        if len(self.points) > MAX_POINTS:
            moves = np.linalg.norm(np.diff(np.array(self.points)[:-1, 1:], axis=0), axis=1)
            del self.points[1 + int(moves.argmin())]


def phases(seconds: Floats, strengths: Floats) -> Floats:
    """Time as gallery sequences have it: rising to 1 at the apex, 1 while held, falling back after."""
    rise_end, fall_start = seconds[strengths >= _PLATEAU * strengths.max()][[0, -1]]
    rising = (rise_end - seconds) / max(rise_end - seconds[0], 1e-9)
    falling = (seconds - fall_start) / max(seconds[-1] - fall_start, 1e-9)
    return cast(Floats, 1 - (1 - _FIRST_PHASE) * np.maximum(np.maximum(rising, falling), 0))


class SequenceGallery:
    def __init__(self, paths: Floats, labels: Integers, rest: Floats, classes: int) -> None:
        """`paths` is (sequences, steps, dimensions), each evenly timed from its start to its apex."""
        self.paths, self.labels, self._rest, self._classes = paths, labels, rest, classes
        self._by_step = np.ascontiguousarray(paths.transpose(1, 2, 0), np.float32)
        self._squares = (self._by_step**2).sum(axis=1, keepdims=True)
        self._times = np.linspace(0, 1, paths.shape[1], dtype=np.float32)[:, None, None]
        # With few examples of each class, a fixed k would always reach into the other classes.
        self._nearest = min(NEAREST, max(len(labels) // len(set(labels.tolist())), 1))

    def directed_hausdorff(self, points: Floats, times: Floats) -> Floats:
        """To each gallery sequence: max over i of min over j of ‖xᵢ − yⱼ‖ + λ|uᵢ − vⱼ|."""
        points, times = points.astype(np.float32), times.astype(np.float32)
        squares = self._squares - 2 * points @ self._by_step + (points**2).sum(axis=1, keepdims=True)
        apart = np.sqrt(np.abs(squares)) + TIME_WEIGHT * np.abs(times[:, None] - self._times)
        return cast(Floats, apart.min(axis=0).max(axis=0))

    def vote(self, trail: Trail) -> list[float]:
        """Each class's share of the nearest sequences. A tie goes to the class whose sequences are nearer."""
        timed = np.array(trail.points)
        seconds, points = timed[:, 0], timed[:, 1:]
        times = phases(seconds, np.linalg.norm(points - self._rest, axis=1))
        nearest = self.directed_hausdorff(points, times).argsort(kind="stable")[: self._nearest]
        votes = np.bincount(self.labels[nearest], 1 - 1e-3 * np.arange(len(nearest)), self._classes)
        return (votes / votes.sum()).tolist()
