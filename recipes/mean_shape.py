"""The AAM's reference frame: a mean shape, and the pixels of the texture inside it."""

import numpy as np
from scipy.spatial import Delaunay

from mien.core.arrays import Floats
from mien.core.features.aam import FACE_HEIGHT, AamFeatures, procrustes

_ROUNDS = 3


def fit_mean_shape(meshes: list[Floats]) -> AamFeatures:
    """Generalised Procrustes analysis, starting from the plain mean, which faces the camera."""
    mean = _standard(np.mean([_standard(mesh) for mesh in meshes], axis=0))
    for _ in range(_ROUNDS):
        mean = _standard(np.mean([procrustes(mesh, mean) for mesh in meshes], axis=0))
    triangles = Delaunay(mean[:, :2])
    grid = np.mgrid[-FACE_HEIGHT:FACE_HEIGHT, -FACE_HEIGHT:FACE_HEIGHT].reshape(2, -1).T
    holders = triangles.find_simplex(grid)
    pixels, holders = grid[holders >= 0], holders[holders >= 0]
    maps = triangles.transform[holders]
    weights = np.einsum("pij,pj->ip", maps[:, :2], pixels - maps[:, 2])
    corners = np.ascontiguousarray(triangles.simplices[holders].T)
    return AamFeatures(mean, corners, np.array([*weights, 1 - weights.sum(axis=0)], np.float32))


def _standard(mesh: Floats) -> Floats:
    centred: Floats = (mesh - mesh.mean(axis=0)) * FACE_HEIGHT / np.ptp(mesh[:, 1])
    return centred
