"""SLPP against a dense textbook solution, and the fitting round it."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA

from mien.commands.train.embedding import Block, ManifoldPlan, principal_axes
from mien.commands.train.fitting import balanced_weights, condense, fit_manifold
from mien.core.features.lbp import LbpFeatures
from mien.core.manifold.gallery import MAX_POINTS
from mien.core.manifold.slpp import locality_preserving_axes, supervised_graph
from mien.core.model import Model, ModelSettings


def clouds(seed, count=90, length=10):
    """Three classes that differ in the first two values, under far larger variation in the others."""
    rng = np.random.default_rng(seed)
    classes = rng.permutation(count) % 3
    points = rng.normal(size=(count, length)) * [0.2, 0.2, *[3] * (length - 2)]
    points[:, :2] += np.array([(0, 0), (2, 0), (0, 2)])[classes]
    return points, classes


def textbook_graph(points, classes, neighbours):
    distances = cdist(points, points)
    distances += distances.max() * (classes[:, None] != classes)
    np.fill_diagonal(distances, np.inf)
    graph = np.zeros_like(distances)
    np.put_along_axis(graph, distances.argsort(axis=1)[:, :neighbours], 1, axis=1)
    return np.maximum(graph, graph.T)


@pytest.mark.parametrize("seed", range(4))
def test_graph_and_axes_equal_the_dense_solution(seed):
    points, classes = clouds(seed)
    dense, graph = textbook_graph(points, classes, 7), supervised_graph(points, classes, 7)
    assert np.array_equal(graph.toarray(), dense)

    degrees = np.diag(dense.sum(axis=1))
    x = (points - np.average(points, axis=0, weights=degrees.diagonal())).T
    values, vectors = np.linalg.eig(np.linalg.inv(x @ degrees @ x.T) @ x @ (degrees - dense) @ x.T)
    smallest = values.argsort()[:4]
    found, axes = locality_preserving_axes(points, graph, 4)
    assert np.allclose(found, values[smallest])
    assert np.allclose(np.abs((axes / np.linalg.norm(axes, axis=0) * vectors[:, smallest]).sum(axis=0)), 1)


@pytest.mark.parametrize("shape", [(20, 50), (5000, 12)])
def test_pca_equals_scikit_learns_for_wide_and_tall_data(shape):
    features = (np.random.default_rng(0).normal(size=shape) * np.arange(shape[1]) + 5).astype(np.float32)
    variances, axes = principal_axes(features, 5)
    expected = PCA(5, svd_solver="full").fit(features)
    assert np.allclose(variances * shape[0] / (shape[0] - 1), expected.explained_variance_, rtol=1e-3)
    assert np.allclose(np.abs((axes.T * expected.components_).sum(axis=1)), 1, atol=1e-3)


def test_a_fitted_model_tells_new_points_apart_despite_larger_irrelevant_variation():
    (points, classes), (probes, truth) = clouds(0, 300), clouds(1)
    settings = ModelSettings(recipe="lbp", labels=("a", "b", "c"), lbp=LbpFeatures(), k=9, tau=0.05)
    plan = ManifoldPlan((Block(4, 4), Block(6, 6)), ridge=0.01)
    arrays = fit_manifold(
        settings.labels, points.astype(np.float32), np.eye(3)[classes], plan, np.ones(3), seed=0
    )
    model = Model(settings, arrays)
    assert [model.likelihood(model.project(probe)).argmax() for probe in probes] == truth.tolist()


def test_a_large_gallery_is_thinned_without_losing_a_vote():
    points, classes = clouds(0, 3 * MAX_POINTS, 3)
    votes = np.eye(3)[classes] * (1, 2, 5)
    kept, pooled = condense(points, votes, seed=0)
    assert len(kept) == MAX_POINTS
    assert np.allclose(pooled.sum(axis=0), votes.sum(axis=0))


def test_balancing_gives_each_class_that_occurs_the_same_total():
    targets = np.eye(3)[[0, 0, 0, 1]]
    assert (targets.sum(axis=0) * balanced_weights(targets)).tolist() == pytest.approx([4 / 3, 4 / 3, 0])
