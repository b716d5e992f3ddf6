"""Uniform local binary patterns, 8 neighbours at radius 2, in 6×7 regions (Shan 2006, §4.1)."""

import math
from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np

from mien.core.arrays import Floats, Grey
from mien.core.face.alignment import three_point_map, warp_smoothly
from mien.core.face.geometry import Face

FACE_SIZE = (110, 150)
EYE_DISTANCE = 62
_TEMPLATE = np.array([[23.5, 50], [23.5 + EYE_DISTANCE, 50], [54.5, 116]])
BINS = 59
_RADIUS = 2
_COLUMNS, _ROWS = 6, 7
LENGTH = BINS * _COLUMNS * _ROWS


def _uniform_bins() -> Grey:
    """Bin of each 8-bit pattern: one for every circular run of ones, and the last for all other patterns."""
    bins = np.full(256, BINS - 1, np.uint8)
    bins[0], bins[255] = 0, BINS - 2
    for ones in range(1, 8):
        for turn in range(8):
            run = ((1 << ones) - 1) << (-turn % 8)
            bins[(run | run >> 8) & 255] = 1 + (ones - 1) * 8 + turn
    return bins


def _region_of_each_pixel() -> Grey:
    width, height = (side - 2 * _RADIUS for side in FACE_SIZE)
    rows, columns = np.arange(height) * _ROWS // height, np.arange(width) * _COLUMNS // width
    return (rows[:, None] * _COLUMNS + columns).astype(np.uint8)


_BIN_OF_PATTERN = _uniform_bins()
_REGION = _region_of_each_pixel()
_REGION_AREA = np.bincount(_REGION.ravel()).astype(np.float32)[:, None]
_FRACTION = np.float32(_RADIUS * math.sqrt(0.5) - 1)


def lbp_codes(image: Grey) -> Grey:
    """The uniform-pattern bin, 0 to 58, of each pixel at least two from the border."""
    height, width = image.shape
    # Flattened, a neighbour is one offset, so every comparison runs over one contiguous block.
    flat = np.ascontiguousarray(image).ravel()
    start, count = _RADIUS * (width + 1), (height - 2 * _RADIUS) * width - 2 * _RADIUS
    pixels = flat.astype(np.float32)
    brighter = np.zeros((8, count + 2 * _RADIUS), np.bool_)
    for bit, offset in ((0, 2), (2, -2 * width), (4, -2), (6, 2 * width)):
        straight = flat[start + offset : start + offset + count]
        np.greater_equal(straight, flat[start : start + count], out=brighter[bit, :count])
    step = (pixels[1:] - pixels[:-1]) * _FRACTION
    # Index i of `rightwards` lies a fraction right of pixel i; of `leftwards`, as far left of pixel i + 1.
    rightwards, leftwards = pixels[:-1] + step, pixels[1:] - step
    for bit, row, column, across in (
        (1, -width, 1, rightwards),
        (3, -width, -2, leftwards),
        (5, width, -2, leftwards),
        (7, width, 1, rightwards),
    ):
        near, far = (across[start + column + rows :][:count] for rows in (row, 2 * row))
        neighbour = near + (far - near) * _FRACTION
        np.greater_equal(neighbour, pixels[start : start + count], out=brighter[bit, :count])
    patterns = brighter[7].view(np.uint8)
    for bit in range(6, -1, -1):
        patterns += patterns
        patterns += brighter[bit].view(np.uint8)
    return cast(Grey, cv2.LUT(patterns.reshape(-1, width)[:, : -2 * _RADIUS], _BIN_OF_PATTERN))


def lbp_histogram(face: Grey) -> Floats:
    """The 2,478 values of a 110×150 face: each region's histogram, summing to one."""
    regions = _COLUMNS * _ROWS
    counts = cv2.calcHist([_REGION, lbp_codes(face)], [0, 1], None, [regions, BINS], [0, regions, 0, BINS])
    return cast(Floats, (counts / _REGION_AREA).ravel())


@dataclass(frozen=True)
class LbpFeatures:
    eye_distance: float = EYE_DISTANCE
    """The detail of the training faces, in pixels between the eyes. LBP compares like with like only,
    so a sharper face is first brought down to this."""
    square_root: bool = True
    """Makes Euclidean distance the Hellinger distance, which suits histograms. The paper does without."""

    def __call__(self, image: Grey, face: Face) -> Floats:
        histogram = lbp_histogram(self.aligned_face(image, face))
        return np.sqrt(histogram) if self.square_root else histogram

    def aligned_face(self, image: Grey, face: Face) -> Grey:
        zoom = min(self.eye_distance / EYE_DISTANCE, 1)
        width, height = (round(side * zoom) for side in FACE_SIZE)
        template = (_TEMPLATE + 0.5) * (width / FACE_SIZE[0], height / FACE_SIZE[1]) - 0.5
        patch = warp_smoothly(image, three_point_map(template, face.anchors), (width, height))
        return cast(Grey, cv2.resize(patch, FACE_SIZE, interpolation=cv2.INTER_LINEAR))
