"""Measures over time, in a bounded number of bins however long the time is."""

from dataclasses import dataclass

import numpy as np

from mien.core.arrays import Floats


@dataclass(frozen=True)
class BinnedMeans:
    """Bins of one width, as JSON can hold them."""

    width_ms: float
    frames: list[int]
    found: list[int]
    readable: list[int]
    """The frames that had a face, and those in which it was readable."""
    means: list[list[float | None]]
    """For each bin, of each measure."""


@dataclass(frozen=True)
class Series:
    """`BinnedMeans` as arrays, which take a quarter of the memory."""

    width_ms: float
    frames: Floats
    found: Floats
    readable: Floats
    means: Floats
    """(bins, measures), with NaN where no face was readable."""

    @classmethod
    def of(cls, binned: BinnedMeans) -> Series:
        lists = binned.frames, binned.found, binned.readable, binned.means
        return cls(binned.width_ms, *(np.array(each, float) for each in lists))

    @property
    def tracked_share(self) -> float:
        return float(self.found.sum() / self.frames.sum())

    def coarser(self, factor: int) -> Floats:
        """The means, with each `factor` bins taken as one.

        A frame lasts until the next, so a bin with no frame at all repeats the one before it.
        """
        weights = self.readable[:, np.newaxis] * ~np.isnan(self.means)
        means = mean_of(_joined(np.nan_to_num(self.means) * weights, factor), _joined(weights, factor))
        has_frames = _joined(self.frames, factor) > 0
        return means[np.maximum.accumulate(np.arange(len(means)) * has_frames)]


class Binner:
    """Sums frames into at most `most` bins, and doubles their width whenever more would be needed."""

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
            self._frames, self._sums = _joined(self._frames, 2), _joined(self._sums, 2)
        if index >= len(self._frames):
            count = min(2 * index, self._most)
            self._frames, self._sums = _lengthened(self._frames, count), _lengthened(self._sums, count)
        self._used = index + 1
        self._frames[index] += 1, sample is not None
        if sample is not None:
            self._sums[index] += sample

    def means(self, wanted: list[int]) -> BinnedMeans:
        """Of the measures at these places."""
        sums = self._sums[: self._used]
        means = mean_of(sums[:, 0, wanted], sums[:, 1, wanted]).round(4)
        return BinnedMeans(
            width_ms=self._width_ms,
            frames=self._frames[: self._used, 0].astype(int).tolist(),
            found=self._frames[: self._used, 1].astype(int).tolist(),
            readable=sums[:, 1].max(axis=1).astype(int).tolist(),
            means=np.where(np.isnan(means), np.array(None), means).tolist(),
        )


def _joined(bins: Floats, factor: int) -> Floats:
    """The sums of each `factor` neighbours."""
    return np.add.reduceat(bins, np.arange(0, len(bins), factor))


def _lengthened(bins: Floats, count: int) -> Floats:
    return np.concatenate([bins, np.zeros((count - len(bins), *bins.shape[1:]))])


def mean_of(sums: Floats, weights: Floats) -> Floats:
    """NaN where there is nothing to average."""
    means: Floats = sums / np.where(weights > 0, weights, np.nan)
    return means
