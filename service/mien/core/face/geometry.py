"""Where a face is: its key points, and the box, pose and next crop that follow from them."""

import math
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mien.core.arrays import Floats
from mien.core.face.points import VERTEX_OF_POINT

KEY_POINTS = np.array(list(VERTEX_OF_POINT.values()))

_UPPER_LIP, _LOWER_LIP = 6, 7
_BROW, _CHIN, _CHEEK_ON_LEFT, _CHEEK_ON_RIGHT = 10, 11, 12, 13
_ANCHOR_WEIGHTS = np.zeros((3, len(KEY_POINTS)))
_ANCHOR_WEIGHTS[0, 0:2] = _ANCHOR_WEIGHTS[1, 2:4] = 1 / 2
_ANCHOR_WEIGHTS[2, 4:8] = 1 / 4

STEADY_POINTS = np.array([0, 1, 2, 3, 8, 9, 10, 12, 13])
"""Eye corners, nose, forehead and cheeks. The mouth and chin are left out, since an expression moves them."""
_MEAN_HEAD = np.array(
    [
        (-0.72, -0.01, 0.04),
        (-0.28, 0.01, -0.04),
        (0.28, 0.01, -0.04),
        (0.72, -0.01, 0.04),
        (0.0, 0.56, -0.67),
        (0.0, 0.68, -0.43),
        (0.0, -0.87, -0.19),
        (-1.09, 0.34, 0.9),
        (1.09, 0.34, 0.9),
    ]
)
"""Those points in eye spans, with depth growing away from the camera: the mean of the London set's faces."""
_WEIGHTS = np.array([1, 1, 1, 1, 1, 1, 1, 0.4, 0.4])
"""Faces differ most in the width of their cheeks."""
_PLANE_DEPTH, _PLANE_SLOPE = -0.03, -0.15
"""The plane through the corners of the eyes and of the mouth: its depth at the eyes, and its change for each
eye span downwards."""
_CAMERA = (
    np.linalg.pinv(_WEIGHTS[:, None] * np.column_stack([_MEAN_HEAD, np.ones(len(_MEAN_HEAD))])) * _WEIGHTS
)
_PLANE = np.zeros((len(KEY_POINTS), 3))
_PLANE[STEADY_POINTS] = _CAMERA.T @ np.array(
    [[1, 0, 0], [0, 1, 0], [0, _PLANE_SLOPE, _PLANE_DEPTH], [0, 0, 1]]
)

_CROSS = np.array([0, 3, 9, 10])
_USUAL_BUILD, _NATURAL_BUILDS = -0.08, 0.12
"""The log of the eyes' width over the height from nose to forehead, and how far real faces stray."""
_UNSEEN_STRETCH, _MOST_STRETCH = 1.2, 0.35
"""Beyond that the picture is stretched, and the fit, which expects a natural face, shows half of it."""

REGION_MARGIN = 1.5
"""The landmark network was trained on crops this many times the size of the face."""


class Fit(Enum):
    """How much of the finding and following is left to the tracker, in place of the landmark network."""

    MESH = "none"
    TRACKED = "following"
    QUICK = "following, and finding clear faces"


class Region(NamedTuple):
    """A square round a face: its centre, its side, and the angle in radians that levels the eyes."""

    x: float
    y: float
    size: float
    angle: float

    def to_image(self, side: int) -> Floats:
        """The 2×3 map from a side×side patch of this region to the image."""
        scale, half = self.size / side, (side - 1) / 2
        cos, sin = scale * math.cos(self.angle), scale * math.sin(self.angle)
        return np.array([[cos, -sin, self.x - half * (cos - sin)], [sin, cos, self.y - half * (sin + cos)]])

    def scaled(self, factor: float) -> Region:
        return Region(self.x * factor, self.y * factor, self.size * factor, self.angle)

    def distance(self, other: Region) -> float:
        """How far apart the centres are, in sides of the larger region."""
        return math.hypot(self.x - other.x, self.y - other.y) / max(self.size, other.size)

    def change(self, other: Region) -> float:
        """Shift, zoom and turn together, roughly as the fraction of a side that a corner moves."""
        turn = math.remainder(self.angle - other.angle, math.tau)
        return self.distance(other) + (abs(math.log(self.size / other.size)) + abs(turn)) / 2


@dataclass(frozen=True)
class Face:
    """A face fitted to one picture."""

    points: Floats
    """(14, 3): KEY_POINTS in image pixels; depth is on the same scale and grows away from the camera."""
    region: Region
    mesh: Floats | None = None
    """(468, 3), when the landmark network ran on this frame."""
    is_doubtful: bool = False
    """The tracker sees no face here: it is hidden, turned far away, or only half of a face beside it."""

    @classmethod
    def from_points(cls, points: Floats, mesh: Floats | None = None) -> Face:
        return cls(points, _enclosing_region(points), mesh)

    @property
    def anchors(self) -> Floats:
        """(3, 2): the centres of the eye on the image's left, the other eye, and the mouth."""
        anchors: Floats = _ANCHOR_WEIGHTS @ self.points[:, :2]
        return anchors

    @cached_property
    def plane(self) -> Floats:
        """The 2×3 map to the image from the face's own plane, in eye spans from between the eyes.

        It comes of an affine camera that is fitted to the steady points by least squares. So in that plane
        the eyes and mouth keep their places when the head turns or the picture is stretched.
        """
        to_image: Floats = self.points.T[:2] @ _PLANE
        if stretch := self.stretch:
            to_image[:, 0] *= math.exp(min(max(_UNSEEN_STRETCH * stretch, -_MOST_STRETCH), _MOST_STRETCH))
        return to_image

    @cached_property
    def stretch(self) -> float:
        """The log of how much wider the face is than any natural one: below 0 if narrower, and mostly 0."""
        right_eye, left_eye, nose, brow = self.points.take(_CROSS, axis=0).tolist()
        build = math.log((math.dist(right_eye, left_eye) + 1e-9) / (math.dist(nose, brow) + 1e-9))
        return math.copysign(max(abs(build - _USUAL_BUILD) - _NATURAL_BUILDS, 0), build - _USUAL_BUILD)

    @property
    def lip_gap(self) -> float:
        """In pixels."""
        return math.dist(*self.points[_UPPER_LIP : _LOWER_LIP + 1, :2].tolist())

    def bounds(self) -> tuple[float, float, float, float]:
        """Left, top, right and bottom; they may lie outside the image."""
        xs, ys, _ = self.points.T.tolist()
        return min(xs), min(ys), max(xs), max(ys)

    def pose(self) -> tuple[float, float, float]:
        """Degrees of yaw (towards the image's right), pitch (up) and roll (clockwise)."""
        return self._pose

    @cached_property
    def _pose(self) -> tuple[float, float, float]:
        points = self.points.tolist()
        yaw = _tilt(points[_CHEEK_ON_LEFT], points[_CHEEK_ON_RIGHT])
        return yaw, -_tilt(points[_BROW], points[_CHIN]), math.degrees(self.region.angle)


def _tilt(start: list[float], end: list[float]) -> float:
    return math.degrees(math.atan2(end[2] - start[2], math.dist(start[:2], end[:2])))


def _enclosing_region(points: Floats) -> Region:
    # On fourteen points, complex scalars are several times quicker than array calls.
    flat = [complex(x, y) for x, y, _ in points.tolist()]
    eye_line = flat[3] - flat[0]
    angle = math.atan2(eye_line.imag, eye_line.real)
    turn = complex(math.cos(angle), math.sin(angle))
    level = [point / turn for point in flat]
    xs, ys = [point.real for point in level], [point.imag for point in level]
    centre = complex(min(xs) + max(xs), min(ys) + max(ys)) / 2 * turn
    extent = max(max(xs) - min(xs), max(ys) - min(ys), 1.0)
    return Region(centre.real, centre.imag, REGION_MARGIN * extent, angle)
