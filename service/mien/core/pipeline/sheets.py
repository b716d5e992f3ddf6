"""A sheet is one image that holds a frame's regions, one below another at its left edge."""

from collections.abc import Sequence
from typing import cast

import cv2
import numpy as np

from mien.core.arrays import Grey
from mien.core.options import FrameRegion
from mien.errors import InvalidImageError

_SAMPLES = 2
"""Samples a side for each pixel that is sent. They come close to an area filter, at a fixed cost."""


def pack(picture: Grey, regions: Sequence[FrameRegion]) -> Grey:
    sheet = np.full(shape_of(regions), 128, np.uint8)
    for region, place in zip(regions, unpack(sheet, regions), strict=True):
        part = picture[region.y : region.y + region.height, region.x : region.x + region.width]
        place[:] = _shrunk(part, region.scaled_width, region.scaled_height)
    return sheet


def unpack(sheet: Grey, regions: Sequence[FrameRegion]) -> list[Grey]:
    """Each region's pixels, as views of the sheet."""
    height, width = shape_of(regions)
    if sheet.shape != (height, width):
        raise InvalidImageError(
            f"The image is {sheet.shape[1]}×{sheet.shape[0]}, but its regions make {width}×{height}. "
            "Draw them one below another at their scaled sizes, or send the whole picture with no regions."
        )
    parts, top = [], 0
    for region in regions:
        parts.append(sheet[top : top + region.scaled_height, : region.scaled_width])
        top += region.scaled_height
    return parts


def shape_of(regions: Sequence[FrameRegion]) -> tuple[int, int]:
    return sum(region.scaled_height for region in regions), max(region.scaled_width for region in regions)


def _shrunk(part: Grey, width: int, height: int) -> Grey:
    if part.shape[1] > _SAMPLES * width:
        part = cast(Grey, cv2.resize(part, (_SAMPLES * width, _SAMPLES * height)))
    return cast(Grey, cv2.resize(part, (width, height), interpolation=cv2.INTER_AREA))
