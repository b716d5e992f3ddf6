"""Supervised locality preserving projections (Shan 2006, §2). Only training imports this."""

import numpy as np
from scipy import linalg, sparse
from sklearn.neighbors import kneighbors_graph

from mien.core.arrays import Floats, Integers


def supervised_graph(points: Floats, classes: Integers, neighbours: int) -> sparse.csr_array:
    """The symmetric 0/1 graph that joins each point to its nearest neighbours.

    Distances between classes are inflated past every distance within one, so each class is searched alone.
    """
    members = [np.flatnonzero(classes == label) for label in np.unique(classes)]
    blocks = [
        kneighbors_graph(points[rows], min(neighbours, len(rows) - 1)) if len(rows) > 1 else np.ones((1, 1))
        for rows in members
    ]
    place = np.argsort(np.concatenate(members))
    graph = sparse.csr_array(sparse.block_diag(blocks))[place][:, place]
    return graph.maximum(graph.T)


def weigh_graph(graph: sparse.csr_array, weights: Floats) -> sparse.csr_array:
    """Rescale the edges so that each point counts about as much as its weight, however many it has."""
    scale = sparse.diags_array(np.sqrt(weights / graph.sum(axis=1)))
    return scale @ graph @ scale


def locality_preserving_axes(
    points: Floats, graph: sparse.csr_array, dimensions: int, ridge: float = 0.0
) -> tuple[Floats, Floats]:
    """The smallest solutions of X L Xᵀ a = λ X D Xᵀ a: their λ, and the axes a as columns.

    Points are centred by degree, which removes the constant solution, and the degrees are scaled to sum to
    one, so the points have unit variance along each axis. `ridge`, a fraction of the mean variance, is added
    on both sides and keeps directions of little variance from fitting noise.
    """
    graph = graph / graph.sum()
    degrees = graph.sum(axis=1)
    centred = points - degrees @ points
    spread = (centred.T * degrees) @ centred
    shared = centred.T @ (graph @ centred)
    spread += np.eye(len(spread)) * ridge * np.trace(spread) / len(spread)
    last = min(dimensions, len(spread)) - 1
    values, axes = linalg.eigh(spread - shared, spread, subset_by_index=(0, last))
    # The solver's choice of sign varies between machines.
    return values, axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(last + 1)])
