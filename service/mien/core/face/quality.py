"""What makes a face hard to read."""

from typing import NamedTuple

import cv2
import numpy as np

from mien.core.arrays import Grey
from mien.core.face.alignment import warp, warp_smoothly
from mien.core.face.geometry import REGION_MARGIN, Face, Region
from mien.core.results import Box, Flaw, Pose

_MIN_SIZE = 40
_MAX_YAW, _LOWEST_PITCH, _HIGHEST_PITCH = 35, -28, 30
_PROFILE, _THROWN_BACK = 49, 38
"""Degrees as the key points give them, which fall short of a large turn: a true profile measures about 57."""
_WELL_LIT = 65
"""The grey level of a face's highlights above which no more need be asked."""
_DIM_EYES, _DIM_PICTURE = 38, 58
"""The whites of the eyes and the bright parts of a picture, at a quarter of a good exposure."""
_BLACK_EYES, _BLACK_FACE = 18, 30
"""A silhouette. Both must hold, since dark glasses hide the eyes of a face that is lit."""
_EYE_PATCH = (32, 4)
_PICTURE_SAMPLES = 32
_MIN_SHARPNESS = 0.27
_MIN_INSIDE = 0.88
_PATCH_SIDE = 32


class Whole(NamedTuple):
    """The picture that a face is in. Its pixels may have been scaled down; its size and the face have not."""

    pixels: Grey
    width: int
    height: int
    face: Face

    @classmethod
    def of(cls, image: Grey, face: Face) -> Whole:
        return cls(image, image.shape[1], image.shape[0], face)


def visible_box(face: Face, width: int, height: int) -> Box:
    left, top, right, bottom = map(round, face.bounds())
    left, top = min(max(left, 0), width - 1), min(max(top, 0), height - 1)
    return Box(left, top, max(min(right, width) - left, 1), max(min(bottom, height) - top, 1))


def find_flaws(image: Grey, face: Face, whole: Whole, box: Box, yaw: float, pitch: float) -> list[Flaw]:
    """`image` need show only the face. `box` is what the whole picture shows of it."""
    left, top, right, bottom = whole.face.bounds()
    highlight, sharpness = light_and_sharpness(image, face)
    checks: tuple[tuple[Flaw, bool], ...] = (
        ("too_small", whole.face.region.size < _MIN_SIZE * REGION_MARGIN),
        ("turned_away", abs(yaw) > _MAX_YAW or not _LOWEST_PITCH < pitch <= _HIGHEST_PITCH),
        ("dark", _is_dark(image, face, highlight, whole.pixels)),
        ("blurred", sharpness < _MIN_SHARPNESS),
        ("cut_off", box.width * box.height < _MIN_INSIDE * (right - left) * (bottom - top)),
    )
    return [flaw for flaw, present in checks if present]


def is_readable(pose: Pose, quality: list[Flaw]) -> bool:
    """Whether enough of the face shows for its expression to be judged."""
    return abs(pose.yaw) < _PROFILE and _LOWEST_PITCH < pose.pitch < _THROWN_BACK and "covered" not in quality


def light_and_sharpness(image: Grey, face: Face) -> tuple[float, float]:
    """Of the middle of the face: the grey level of its highlights, and its detail relative to contrast."""
    x, y, size, angle = face.region
    middle = Region(x, y, 0.45 * size, angle)
    patch = warp(image, middle.to_image(_PATCH_SIDE), (_PATCH_SIDE, _PATCH_SIDE))
    means, deviations = cv2.meanStdDev(patch)
    mean, contrast = means.item(), deviations.item()
    detail = cv2.norm(cv2.Laplacian(patch, cv2.CV_16S), cv2.NORM_L1) / patch.size
    return mean + 2 * contrast, detail / max(contrast, 1)


def _is_dark(image: Grey, face: Face, highlight: float, picture: Grey) -> bool:
    """Whether light is lacking. It goes by the eyes and the surroundings, since skin tones differ twofold."""
    if highlight >= _WELL_LIT:
        return False
    eyes = _whites_of_eyes(image, face)
    if eyes < _BLACK_EYES and highlight < _BLACK_FACE:
        return True
    step = max(min(picture.shape) // _PICTURE_SAMPLES, 1)
    # A lamp or a screen in a dark room is too small to reach this percentile.
    return eyes < _DIM_EYES and bool(np.percentile(picture[::step, ::step], 95) < _DIM_PICTURE)


def _whites_of_eyes(image: Grey, face: Face) -> float:
    """The brightest spot of each eye, averaged. A strip from one outer corner to the other holds both."""
    width, height = _EYE_PATCH
    start, end = face.points[[0, 3], :2] @ (1, 1j)
    step = (end - start) / (width - 1)
    corner = start - 1j * step * (height - 1) / 2
    to_image = np.array([[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag]])
    strip, third = warp_smoothly(image, to_image, _EYE_PATCH), width // 3
    return (int(strip[:, :third].max()) + int(strip[:, -third:].max())) / 2
