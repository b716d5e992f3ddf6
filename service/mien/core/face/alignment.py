"""Cutting an aligned patch out of a frame."""

import math
from typing import cast

import cv2
import numpy as np

from mien.core.arrays import Floats, Grey

_MAX_SUPERSAMPLED_SIDE = 400


def three_point_map(template: Floats, anchors: Floats) -> Floats:
    """The 2×3 affine map that takes three template points to the face's three anchors (Shan 2006, §4.1)."""
    return np.asarray(cv2.getAffineTransform(template.astype(np.float32), anchors.astype(np.float32)))


def warp(image: Grey, to_image: Floats, size: tuple[int, int]) -> Grey:
    """Sample a (width, height) patch bilinearly; `to_image` maps patch pixels to image pixels."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cast(Grey, cv2.warpAffine(image, to_image, size, flags=flags, borderMode=cv2.BORDER_REPLICATE))


def warp_smoothly(image: Grey, to_image: Floats, size: tuple[int, int]) -> Grey:
    """Like `warp`, but each patch pixel averages the area that it covers, so a large face does not alias."""
    (a, b, x), (c, d, y) = to_image.tolist()
    shrinkage = math.sqrt(abs(a * d - b * c))
    factor = min(math.ceil(shrinkage - 0.2), _MAX_SUPERSAMPLED_SIDE // max(size))
    if factor <= 1:
        return warp(image, to_image, size)
    shift = (1 / factor - 1) / 2
    finer = [[a / factor, b / factor, x + (a + b) * shift], [c / factor, d / factor, y + (c + d) * shift]]
    large = warp(image, np.array(finer), (size[0] * factor, size[1] * factor))
    return cast(Grey, cv2.resize(large, size, interpolation=cv2.INTER_AREA))
