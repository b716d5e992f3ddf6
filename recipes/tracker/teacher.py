"""Labels training pictures with the landmark network's key points."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from mien.core.arrays import Floats, Grey
from mien.core.face.finder import shared_finder
from mien.core.face.geometry import REGION_MARGIN, Face, Region

NUDGES = [(0.015, 0.0, 1.0, 0.03), (-0.01, 0.015, 0.97, 0.0), (-0.005, -0.015, 1.03, -0.03)]
"""Shift, zoom and turn of the crops whose fits are averaged, so that labels lack the teacher's own jitter."""
MIN_PRESENCE = 4.0
MAX_SPREAD = 0.02
"""In face widths. Where nudged crops give fits further apart, the teacher is guessing."""


class Labelled(NamedTuple):
    image: Grey
    points: Floats


def label_crops(images: Iterable[Grey]) -> list[Labelled]:
    return [each for image in images for each in _label(image, shared_finder().fit_crop(image).region)]


def label_portraits(images: Iterable[Grey]) -> list[Labelled]:
    found = ((image, face) for image in images for face in shared_finder().search(image, 1)[0])
    return [each for image, face in found for each in _label(image, face.region)]


def _label(image: Grey, region: Region) -> list[Labelled]:
    """The picture and its mirror image, or neither. The teacher is not quite symmetric, so it sees both."""
    mirror = np.ascontiguousarray(image[:, ::-1])
    mirrored = region._replace(x=image.shape[1] - 1 - region.x, angle=-region.angle)
    points, mirror_points = _steady_fit(image, region), _steady_fit(mirror, mirrored)
    if points is None or mirror_points is None:
        return []
    return [Labelled(image, points), Labelled(mirror, mirror_points)]


def _steady_fit(image: Grey, region: Region) -> Floats | None:
    x, y, size, angle = region
    faces = []
    for right, down, zoom, turn in NUDGES:
        nudged = Region(x + right * size, y + down * size, size * zoom, angle + turn)
        face, presence = shared_finder().landmarker.fit_once(image, nudged)
        if presence < MIN_PRESENCE:
            return None
        faces.append(face)
    mean = Face.from_points(np.mean([face.points for face in faces], axis=0))
    spread = np.mean([np.linalg.norm(face.anchors - mean.anchors, axis=1) for face in faces])
    return mean.points if spread < MAX_SPREAD * size / REGION_MARGIN else None
