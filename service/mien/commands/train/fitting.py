"""From features and labels, as plain arrays, to a model."""

from typing import Any

import numpy as np
from scipy.spatial import KDTree

from mien.commands.train.embedding import ManifoldPlan, fit_projection
from mien.core.arrays import Floats
from mien.core.labels import NEUTRAL
from mien.core.manifold.gallery import MAX_POINTS
from mien.core.temporal.filter import dwell_transitions

DWELL_S = 2.0
"""How long a label is taken to last, where no sequence says."""
_MIN_DIMENSIONS = 3


def balanced_weights(targets: Floats, balance: float = 1.0) -> Floats:
    """Class weights that leave the classes as they are (0) or give each the same total (1)."""
    totals = targets.sum(axis=0, dtype=np.float64)
    weights: Floats = np.divide(totals.mean(), totals, out=np.zeros_like(totals), where=totals > 0) ** balance
    return weights


def fit_manifold(
    labels: tuple[str, ...],
    features: Floats,
    targets: Floats,
    plan: ManifoldPlan,
    class_weights: Floats,
    seed: int,
) -> dict[str, Any]:
    """The arrays of `Model`, with a flat prior and transitions from a dwell time."""
    classes = targets.argmax(axis=1)
    weights = class_weights[classes] * targets.max(axis=1)
    dimensions = plan.dimensions or max(len(labels) - 1, _MIN_DIMENSIONS)
    projection = fit_projection(features, classes, weights, plan, dimensions)
    points = features @ projection
    offset = -np.average(points, axis=0, weights=weights).astype(np.float32)
    points += offset
    resting = points[classes == labels.index(NEUTRAL)] if NEUTRAL in labels else points[:0]
    kept, votes = condense(points, targets * class_weights, seed)
    return {
        "projection": projection,
        "offset": offset,
        "points": kept,
        "votes": votes.astype(np.float32),
        "rest": resting.mean(axis=0, dtype=np.float64) if len(resting) else np.zeros(len(offset)),
        "prior": np.full(len(labels), 1 / len(labels)),
        "transitions": dwell_transitions(len(labels), DWELL_S),
    }


def condense(points: Floats, votes: Floats, seed: int) -> tuple[Floats, Floats]:
    """At most MAX_POINTS points. Each of the others hands its votes to the nearest that is kept."""
    if len(points) <= MAX_POINTS:
        return points, votes
    mass = votes.sum(axis=1, dtype=np.float64)
    chosen = np.random.default_rng(seed).choice(len(points), MAX_POINTS, replace=False, p=mass / mass.sum())
    kept = np.unique(points[chosen], axis=0)
    pooled = np.zeros((len(kept), votes.shape[1]))
    np.add.at(pooled, KDTree(kept).query(points)[1], votes)
    return kept, pooled
