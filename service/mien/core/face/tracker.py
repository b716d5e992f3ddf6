"""Follows a known face with a network that imitates the landmark network at a fraction of its cost."""

import math
from typing import cast

import cv2

from mien.core.arrays import Grey
from mien.core.face.alignment import warp
from mien.core.face.geometry import Face, Region
from mien.core.face.landmarks import to_image_space
from mien.core.runtime import Network

SIDE = 48
WINDOW = 0.8
"""The network sees this much of the region's side: the face and little else."""

_SAMPLES = 2
"""Samples a side for each patch pixel. A fixed number makes a large face as cheap as a small one."""
_MIN_PRESENCE = 3.0
_MAX_ERROR = 0.02
_MAX_CHANGE = 0.15
"""Beyond this much shift, zoom and turn (`Region.change`), one pass falls short of the face."""
_MAX_TURN_DEGREES = 45


class Tracker:
    def __init__(self, onnx: bytes) -> None:
        self._network = Network(onnx)

    def fit(self, image: Grey, region: Region) -> Face | None:
        """The face expected in `region`, without a mesh, or None where the landmark network should decide."""
        face, presence, error = self.fit_once(image, region)
        return face if is_trusted(face, presence, error, region) else None

    def fit_once(self, image: Grey, region: Region) -> tuple[Face, float, float]:
        """The best fit, the log-odds that a face is there, and the anchors' likely error in face widths."""
        window = Region(region.x, region.y, WINDOW * region.size, region.angle)
        fine = warp(image, window.to_image(_SAMPLES * SIDE), (_SAMPLES * SIDE, _SAMPLES * SIDE))
        patch = cast(Grey, cv2.resize(fine, (SIDE, SIDE), interpolation=cv2.INTER_AREA))
        (fit,) = self._network(patch)
        presence, log_error = fit[0, -2:].tolist()
        points = to_image_space(fit[0, :-2].reshape(-1, 3), window.to_image(SIDE))
        return Face.from_points(points), presence, math.exp(log_error)


def is_trusted(face: Face, presence: float, error: float, expected: Region) -> bool:
    if presence < _MIN_PRESENCE or error > _MAX_ERROR or face.region.change(expected) > _MAX_CHANGE:
        return False
    yaw, pitch, _ = face.pose()
    return max(abs(yaw), abs(pitch)) <= _MAX_TURN_DEGREES
