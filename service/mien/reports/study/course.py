"""Measures over time, in a bounded number of bins however long the time is."""

from dataclasses import dataclass

import numpy as np

from mien.core.arrays import Floats


@dataclass(frozen=True)
class Course:
    """Bins of one width, from some start."""

    width_ms: float
    frames: list[int]
    found: list[int]
    readable: list[int]
    """The frames that had a face, and those in which it was readable."""
    means: list[list[float | None]]
    """For each bin, of each measure."""


class Bins:
    """When time outruns them, neighbours are joined. So any two that began alike can be laid side by side."""

    def __init__(self, width_ms: float, most: int, measures: int) -> None:
        self._width_ms, self._most, self._used = width_ms, most, 0
        # They grow with use, since a design may have thousands of windows of a few bins each.
        self._frames: Floats = np.zeros((1, 2))
        """All, and those with a face."""
        self._sums: Floats = np.zeros((1, 2, measures))

    def add(self, elapsed_ms: float, sample: Floats | None) -> None:
        """`sample` is (2, measures): the values over their weights. None is a frame with no face."""
        while (index := int(elapsed_ms / self._width_ms)) >= self._most:
            self._width_ms *= 2
            self._frames, self._sums = joined(self._frames, 2), joined(self._sums, 2)
        if index >= len(self._frames):
            count = min(2 * index, self._most)
            self._frames, self._sums = _lengthened(self._frames, count), _lengthened(self._sums, count)
        self._used = index + 1
        self._frames[index] += 1, sample is not None
        if sample is not None:
            self._sums[index] += sample

    def course(self, wanted: list[int]) -> Course:
        """Of the measures at these places."""
        sums = self._sums[: self._used]
        means = mean_of(sums[:, 0, wanted], sums[:, 1, wanted]).round(4)
        return Course(
            width_ms=self._width_ms,
            frames=self._frames[: self._used, 0].astype(int).tolist(),
            found=self._frames[: self._used, 1].astype(int).tolist(),
            readable=sums[:, 1].max(axis=1).astype(int).tolist(),
            means=np.where(np.isnan(means), np.array(None), means).tolist(),
        )


def joined(bins: Floats, factor: int) -> Floats:
    """The sums of each `factor` neighbours."""
    return np.add.reduceat(bins, np.arange(0, len(bins), factor))


def _lengthened(bins: Floats, count: int) -> Floats:
    return np.concatenate([bins, np.zeros((count - len(bins), *bins.shape[1:]))])


def mean_of(sums: Floats, weights: Floats) -> Floats:
    """NaN where there is nothing to average."""
    means: Floats = sums / np.where(weights > 0, weights, np.nan)
    return means
