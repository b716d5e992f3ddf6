"""k nearest sequences by directed Hausdorff distance (Cheon 2009)."""

import numpy as np

from mien.arrays import Floats, Integers

_NEAREST = 9
_MAX_PATH = 32


class SequenceGallery:
    def __init__(self, paths: Floats, labels: Integers, classes: int) -> None:
        """`paths` is (sequences, steps, dimensions)."""
        self.paths, self.labels, self._classes = paths, labels, classes

    def extend(self, path: list[list[float]], point: Floats) -> list[list[float]]:
        """`path` with one more point, thinned so that it stays bounded."""
        return [*(path[::2] if len(path) >= _MAX_PATH else path), point.tolist()]

    def vote(self, path: list[list[float]]) -> list[float]:
        """Each class's share of the nearest sequences."""
        apart = np.linalg.norm(np.array(path)[None, :, None] - self.paths[:, None], axis=-1)
        nearest = np.argsort(apart.min(axis=2).max(axis=1), kind="stable")[:_NEAREST]
        shares: list[float] = (
            np.bincount(self.labels[nearest], minlength=self._classes) / len(nearest)
        ).tolist()
        return shares
