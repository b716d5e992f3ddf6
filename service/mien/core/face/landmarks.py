"""Fits the 468-point face mesh inside a region."""

import math

import cv2
import numpy as np

from mien.core.arrays import Floats, Grey
from mien.core.face.alignment import warp
from mien.core.face.geometry import KEY_POINTS, Face, Region
from mien.core.runtime import Network

_SIDE = 192
_MAX_PASSES = 3
_SETTLED = 0.1
"""A fit that moves its own region by less than this was made from a good enough crop."""


class Landmarker:
    def __init__(self, onnx: bytes) -> None:
        self._network = Network(onnx)

    def fit(self, image: Grey, region: Region, min_presence: float = 0.0) -> Face | None:
        """The face in `region`, or None if there is none. A poorly centred crop is refitted."""
        for _ in range(_MAX_PASSES):
            face, presence = self.fit_once(image, region)
            if presence < 0:
                return None
            if face.region.change(region) < _SETTLED:
                break
            region = face.region
        return face if presence >= min_presence else None

    def fit_once(self, image: Grey, region: Region) -> tuple[Face, float]:
        """One pass of the network: its best fit, and the log-odds that a face is there at all."""
        to_image = region.to_image(_SIDE)
        raw, presence = self._network(warp(image, to_image, (_SIDE, _SIDE)))
        # The network counts from the patch's corner; OpenCV from the centre of its first pixel.
        mesh = to_image_space(raw.reshape(-1, 3) - (0.5, 0.5, 0), to_image)
        return Face.from_points(mesh[KEY_POINTS], mesh), presence.item()


def to_image_space(points: Floats, to_image: Floats) -> Floats:
    """Carry (n, 3) patch points through a similarity map, scaling depth with them."""
    (cos, _, x), (sin, _, y) = to_image.tolist()
    affine = np.array([[cos, -sin, 0, x], [sin, cos, 0, y], [0, 0, math.hypot(cos, sin), 0]])
    return np.asarray(cv2.transform(points[np.newaxis], affine)[0], np.float64)
