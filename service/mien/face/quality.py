"""What makes a face hard to read."""

import cv2

from mien.arrays import Grey
from mien.face.alignment import warp
from mien.face.geometry import REGION_MARGIN, Face
from mien.results import Box, Flaw

_MIN_SIZE = 40
_MAX_YAW, _MAX_PITCH = 35, 30
# Judged by highlights, not the mean, so that dark skin in good light is not taken for a dark picture.
_MIN_HIGHLIGHT = 50
_MIN_SHARPNESS = 0.27
_MIN_INSIDE = 0.88
_PATCH_SIDE = 32


def visible_box(image: Grey, face: Face) -> Box:
    height, width = image.shape
    left, top, right, bottom = map(round, face.bounds())
    left, top = min(max(left, 0), width - 1), min(max(top, 0), height - 1)
    return Box(left, top, max(min(right, width) - left, 1), max(min(bottom, height) - top, 1))


def find_flaws(image: Grey, face: Face, box: Box, yaw: float, pitch: float) -> list[Flaw]:
    left, top, right, bottom = face.bounds()
    highlight, sharpness = light_and_sharpness(image, face)
    checks: tuple[tuple[Flaw, bool], ...] = (
        ("too_small", face.region.size < _MIN_SIZE * REGION_MARGIN),
        ("turned_away", abs(yaw) > _MAX_YAW or abs(pitch) > _MAX_PITCH),
        ("dark", highlight < _MIN_HIGHLIGHT),
        ("blurred", sharpness < _MIN_SHARPNESS),
        ("cut_off", box.width * box.height < _MIN_INSIDE * (right - left) * (bottom - top)),
    )
    return [flaw for flaw, present in checks if present]


def light_and_sharpness(image: Grey, face: Face) -> tuple[float, float]:
    """Of the middle of the face: the grey level of its highlights, and its detail relative to contrast."""
    middle = face.region._replace(size=0.45 * face.region.size)
    patch = warp(image, middle.to_image(_PATCH_SIDE), (_PATCH_SIDE, _PATCH_SIDE))
    mean, contrast = (value.item() for value in cv2.meanStdDev(patch))
    detail = cv2.norm(cv2.Laplacian(patch, cv2.CV_16S), cv2.NORM_L1) / patch.size
    return mean + 2 * contrast, detail / max(contrast, 1)
