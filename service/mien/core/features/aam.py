"""What an active appearance model (Cheon 2009) measures: the aligned shape, and the shape-free texture.

The landmark network supplies the fit. The model's two PCAs are linear, so training folds them into the
projection onto the manifold, and the AAM parameters are never computed on their own.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, cast

import cv2
import numpy as np

from mien.core.arrays import Floats, Grey, Integers
from mien.core.face.alignment import warp_smoothly
from mien.core.face.geometry import REGION_MARGIN, Face

FACE_HEIGHT = 44
"""Of the mean shape, in pixels of the texture."""
_PATCH_SIDE = round(FACE_HEIGHT * REGION_MARGIN)
_LIGHT_SCALE = 4.0


def procrustes(shape: Floats, target: Floats) -> Floats:
    """`shape`, moved, turned in three dimensions and scaled to lie closest to `target`, which is centred."""
    centred = shape - shape.mean(axis=0)
    left, strengths, right = np.linalg.svd(centred.T @ target)
    return cast(Floats, centred @ (left @ right * (strengths.sum() / np.vdot(centred, centred))))


@dataclass(frozen=True, eq=False)
class AamFeatures:
    mean_shape: Floats
    """(468, 3), centred, in pixels of the texture."""
    corners: Integers
    """(3, pixels): for each pixel of the texture, the vertices of the mean shape's triangle that holds it."""
    weights: Floats
    """(3, pixels): its barycentric coordinates there."""

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any]) -> AamFeatures:
        return cls(arrays["mean_shape"], arrays["corners"], arrays["weights"])

    @property
    def lengths(self) -> tuple[int, int]:
        """Of the shape and of the texture."""
        return 2 * len(self.mean_shape), self.corners.shape[1]

    def __call__(self, image: Grey, face: Face) -> Floats:
        if face.mesh is None:
            raise ValueError("AAM features need the face's whole mesh.")
        return np.concatenate([self.shape(face.mesh), self.texture(image, face, face.mesh)], dtype=np.float32)

    def shape(self, mesh: Floats) -> Floats:
        """Seen from the front. Depth serves only to undo the head's turn."""
        return (procrustes(mesh, self.mean_shape) - self.mean_shape)[:, :2].ravel()

    def texture(self, image: Grey, face: Face, mesh: Floats) -> Floats:
        """The face warped, triangle by triangle, to the mean shape, with the lighting taken out."""
        to_image = face.region.to_image(_PATCH_SIDE)
        patch = _even_light(warp_smoothly(image, to_image, (_PATCH_SIDE, _PATCH_SIDE)))
        vertices = (mesh[:, :2] - to_image[:, 2]) @ np.linalg.inv(to_image[:, :2]).T
        xs, ys = (
            np.einsum("cp,cp->p", self.weights, axis.take(self.corners))[None]
            for axis in vertices.T.astype(np.float32)
        )
        samples = cv2.remap(patch, xs, ys, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        texture = samples.ravel() - samples.mean()
        return cast(Floats, texture / (np.linalg.norm(texture) + 1e-6))


def _even_light(patch: Grey) -> Floats:
    pixels = patch.astype(np.float32)
    detail = pixels - cv2.GaussianBlur(pixels, (0, 0), _LIGHT_SCALE)
    return cast(Floats, detail / np.sqrt(cv2.GaussianBlur(detail**2, (0, 0), _LIGHT_SCALE) + 4))
