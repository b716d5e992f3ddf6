"""PCA and SLPP, folded into one affine map from features to the manifold."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from mien.core.arrays import Floats, Integers
from mien.core.manifold.slpp import locality_preserving_axes, supervised_graph, weigh_graph

_NEGLIGIBLE_VARIANCE = 1e-6
_CHUNK = 4096


@dataclass(frozen=True)
class Block:
    """A run of feature values of one kind, which gets a PCA of its own."""

    length: int
    components: int
    weight: float = 1.0
    """Its spread, beside the other blocks'."""


@dataclass(frozen=True)
class ManifoldPlan:
    blocks: tuple[Block, ...]
    neighbours: int = 100
    ridge: float = 0.1
    dimensions: int | None = None
    """One fewer than the classes, and at least three, unless given."""


def principal_axes(features: Floats, components: int) -> tuple[Floats, Floats]:
    """The largest variances, and their axes as columns. Memory is linear in the number of rows."""
    count, length = features.shape
    mean = features.mean(axis=0, dtype=np.float64).astype(np.float32)
    if count < length:
        centred = (features - mean).astype(np.float64)
        scatter = centred @ centred.T
    else:
        scatter = np.zeros((length, length))
        for start in range(0, count, _CHUNK):
            chunk = features[start : start + _CHUNK] - mean
            scatter += chunk.T @ chunk
    size = len(scatter)
    values, vectors = linalg.eigh(scatter, subset_by_index=(max(size - components, 0), size - 1))
    kept = np.flatnonzero(values > _NEGLIGIBLE_VARIANCE * values[-1])[::-1]
    values, vectors = values[kept], vectors[:, kept]
    return values / count, centred.T @ vectors / np.sqrt(values) if count < length else vectors


def fit_reduction(features: Floats, blocks: tuple[Block, ...]) -> Floats:
    """(features, components): each block's PCA, scaled so that its total variance is its weight squared."""
    parts = np.split(features, np.cumsum([block.length for block in blocks])[:-1], axis=1)
    # With nearly as many components as faces, any labelling could be fitted perfectly.
    affordable = min(len(features) / 3, 5 * len(features) ** 0.5)
    share = min(affordable / sum(block.components for block in blocks), 1)
    bases = []
    for block, part in zip(blocks, parts, strict=True):
        variances, axes = principal_axes(part, max(round(block.components * share), 3))
        bases.append(axes * block.weight / np.sqrt(variances.sum()))
    return np.asarray(linalg.block_diag(*bases), np.float32)


def fit_projection(
    features: Floats, classes: Integers, weights: Floats, plan: ManifoldPlan, dimensions: int
) -> Floats:
    """(features, dimensions), the axes that best keep each class's neighbours together coming first."""
    reduction = fit_reduction(features, plan.blocks)
    reduced = features @ reduction
    reduced -= reduced.mean(axis=0)
    # Unwhitened, neighbours would be the faces alike in lighting and pose, and SLPP would preserve those.
    graph = weigh_graph(supervised_graph(reduced / reduced.std(axis=0), classes, plan.neighbours), weights)
    _, axes = locality_preserving_axes(reduced, graph, dimensions, plan.ridge)
    return np.asarray(reduction @ axes, np.float32)
