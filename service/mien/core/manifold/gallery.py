"""Labelled points on the manifold, and the neighbourhood likelihood (Shan 2006, Eq. 6)."""

from typing import cast

import numpy as np

from mien.core.arrays import Floats

MAX_POINTS = 4096
"""Training thins the gallery to this, so that a frame costs the same however much data there was."""


class Gallery:
    def __init__(self, points: Floats, votes: Floats) -> None:
        """`points` is (n, dimensions); `votes` is (n, classes), what each point says about each class."""
        self.points, self.votes = points, votes
        self._by_dimension = np.ascontiguousarray(points.T, np.float32)
        self._half_squares = (self._by_dimension**2).sum(axis=0) / 2

    def neighbourhood(self, point: Floats, k: int) -> Floats:
        """The paper's M: the votes of the k nearest points, as shares."""
        distances = self._half_squares - point.astype(np.float32) @ self._by_dimension
        nearest = distances.argpartition(min(k, len(distances)) - 1)[:k]
        nearest.sort()  # The order of a partition, and so the rounding of the sum, varies by processor.
        votes = self.votes.take(nearest, axis=0).sum(axis=0, dtype=np.float64)
        return cast(Floats, votes / votes.sum())

    def tapered_neighbourhood(self, point: Floats, k: int) -> Floats:
        """The same with nearer points counting more, so that the shares never jump as a face moves."""
        point = point.astype(np.float32)
        distances = self._half_squares - point @ self._by_dimension
        nearest = distances.argpartition(min(k, len(distances) - 1))[: k + 1]
        votes = tapered(distances.take(nearest).astype(np.float64)) @ self.votes.take(nearest, axis=0)
        return cast(Floats, votes / votes.sum())


def tapered(squares: Floats) -> Floats:
    """Weights that fall to nothing at the last, the furthest, of these squared distances."""
    return (squares[..., -1:] - squares) ** 2 + 1e-12


def reserve_for_absent(counts: Floats, reserve: float) -> Floats:
    """Eq. 4 and Eq. 6: `reserve` (ε or τ) where the count is zero, the rest in proportion to the counts."""
    absent = counts == 0
    total = counts.sum(axis=-1, keepdims=True)
    shares = counts / np.where(total > 0, total, 1) * (1 - reserve * absent.sum(axis=-1, keepdims=True))
    return cast(Floats, np.where(absent, np.where(total > 0, reserve, 1 / counts.shape[-1]), shares))


def raise_floor(shares: Floats, floor: float) -> Floats:
    """Give every class at least `floor`. Unlike Eq. 6 this keeps the classes in order when k is large."""
    return shares * (1 - floor * len(shares)) + floor
