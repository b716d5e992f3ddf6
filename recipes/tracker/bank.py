"""Training faces and backdrops, brought to one frame and held on the training device.

Coordinates are in sides of the face's region, measured from its centre, with the eyes level.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
import skimage.data
import torch
from torch import Tensor

from mien.core.arrays import Floats, Grey
from mien.core.face.alignment import warp_smoothly
from mien.core.face.geometry import Face
from recipes.tracker.teacher import Labelled

SCENE = 96
SPAN = 1.1
"""A scene is SCENE pixels and SPAN region sides wide."""
PICTURES = [
    "brick",
    "cat",
    "cell",
    "clock",
    "coins",
    "grass",
    "gravel",
    "hubble_deep_field",
    "rocket",
    "text",
]
"""scikit-image's pictures that show no person and are free of copyright, less the one that tests use."""


class Faces(NamedTuple):
    pixels: Tensor
    """(n, 1, SCENE, SCENE) uint8."""
    points: Tensor
    """(n, 14, 3)."""
    to_source: Tensor
    """(n, 2, 3): maps the scene to the picture it was cut from, both spanning -1 to 1."""
    weights: Tensor
    """(n,): how often to draw each."""


def gather(faces: Sequence[Labelled], device: torch.device) -> Faces:
    columns = zip(*(_upright(*face) for face in faces), strict=True)
    return Faces(*(torch.from_numpy(np.stack(column)).to(device) for column in columns))


def backdrops(device: torch.device) -> Tensor:
    """(1, 1, height, width) from 0 to 1: all the pictures, side by side."""
    pictures = [getattr(skimage.data, name)() for name in PICTURES]
    greys = [each if each.ndim == 2 else cv2.cvtColor(each, cv2.COLOR_RGB2GRAY) for each in pictures]
    strip = np.hstack([cv2.resize(grey, (256, 256), interpolation=cv2.INTER_AREA) for grey in greys])
    return torch.from_numpy(strip).to(device)[None, None] / 255


def _upright(image: Grey, points: Floats) -> tuple[Grey, Floats, Floats, np.float32]:
    face = Face.from_points(points)
    x, y, size, _ = face.region
    to_image = face.region._replace(size=SPAN * size).to_image(SCENE)
    if SPAN * size > SCENE:
        pixels = warp_smoothly(image, to_image, (SCENE, SCENE))
    else:
        flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
        pixels = cv2.warpAffine(image, to_image, (SCENE, SCENE), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    axes = face.region.to_image(1)[:, :2]
    upright = np.column_stack([(points[:, :2] - (x, y)) @ axes / size**2, points[:, 2] / size])
    extent = np.array(image.shape[::-1])
    to_source = np.column_stack([SPAN * axes, 2 * np.array([x, y]) + 1 - extent]) / extent[:, None]
    return pixels[None], upright.astype(np.float32), to_source.astype(np.float32), _weight(face)


def _weight(face: Face) -> np.float32:
    """Turned heads and open mouths are rare in photographs, so they are drawn more often."""
    yaw, pitch, _ = face.pose()
    gape = np.linalg.norm(face.points[6] - face.points[7]) / face.region.size
    return np.float32(1 + min(abs(yaw), 40) / 25 + min(abs(pitch + 5), 30) / 30 + 8 * gape)
