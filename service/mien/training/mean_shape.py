"""The AAM's reference frame: a mean shape, and the pixels of the texture inside it."""

import numpy as np
from scipy.spatial import Delaunay

from mien.arrays import Floats
from mien.face.geometry import KEY_POINTS, Face
from mien.features.aam import AamFeatures, procrustes
from mien.features.network import patch_map

_ROUNDS = 3


def fit_mean_shape(meshes: list[Floats]) -> AamFeatures:
    """Generalised Procrustes analysis, from the plain mean, which faces the camera."""
    mean = np.mean([_in_patch_pixels(mesh) for mesh in meshes], axis=0)
    for _ in range(_ROUNDS):
        mean = _in_patch_pixels(np.mean([procrustes(mesh, mean) for mesh in meshes], axis=0))
    triangles = Delaunay(mean[:, :2])
    reach = int(np.abs(mean[:, :2]).max()) + 1
    grid = np.mgrid[-reach:reach, -reach:reach].reshape(2, -1).T + 0.5
    holders = triangles.find_simplex(grid)
    pixels, holders = grid[holders >= 0], holders[holders >= 0]
    maps = triangles.transform[holders]
    weights = np.einsum("pij,pj->pi", maps[:, :2], pixels - maps[:, 2])
    return AamFeatures(mean, triangles.simplices[holders], np.column_stack([weights, 1 - weights.sum(axis=1)]))


def _in_patch_pixels(mesh: Floats) -> Floats:
    scale = np.linalg.norm(patch_map(Face.from_points(mesh[KEY_POINTS]))[0, :2])
    centred: Floats = (mesh - mesh.mean(axis=0)) / scale
    return centred
