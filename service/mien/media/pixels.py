"""Decoded pixels of any depth, colour order and orientation to upright 8-bit arrays."""

from typing import Any, Literal

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from mien.core.arrays import Grey
from mien.core.options import LONGEST_SIDE
from mien.errors import InvalidImageError, TooLargeError

ColorOrder = Literal["rgb", "bgr"]
Pixels = NDArray[np.uint8]
"""Grey of shape (height, width), or RGB of shape (height, width, 3)."""

_SENSOR_BITS = (8, 10, 12, 14, 16)
_TO_GREY = {
    ("rgb", 3): cv2.COLOR_RGB2GRAY,
    ("rgb", 4): cv2.COLOR_RGBA2GRAY,
    ("bgr", 3): cv2.COLOR_BGR2GRAY,
    ("bgr", 4): cv2.COLOR_BGRA2GRAY,
}
_FLIP_OF_ORIENTATION = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}
"""OpenCV's flip code for each EXIF orientation. Those from 5 up are transposed first."""


def check_size(width: int, height: int, max_pixels: int) -> None:
    if width * height > max_pixels:
        raise TooLargeError(f"The picture is {width}×{height}, over {max_pixels:,} pixels. Scale it down.")
    if max(width, height) > LONGEST_SIDE:
        raise TooLargeError(f"The picture is {width}×{height}; a side may have {LONGEST_SIDE:,} pixels.")


def array_to_grey(pixels: Pixels, color: ColorOrder | None) -> Grey:
    channels = pixels.shape[2] if pixels.ndim == 3 else 1
    if pixels.dtype != np.uint8 or pixels.ndim not in (2, 3) or channels not in (1, 3, 4) or not pixels.size:
        raise InvalidImageError(
            f"An image array is uint8, shaped (height, width) or (height, width, 3 or 4), "
            f"not {pixels.dtype} {pixels.shape}."
        )
    if channels == 1:
        return np.ascontiguousarray(pixels.reshape(pixels.shape[:2]))
    if color is None or (color, channels) not in _TO_GREY:
        raise InvalidImageError(
            'Give the colour order: color="bgr" for OpenCV arrays, color="rgb" for others.'
        )
    return np.asarray(cv2.cvtColor(pixels, _TO_GREY[color, channels]), np.uint8)


def pillow_pixels(image: Image.Image, mode: Literal["L", "RGB"]) -> Pixels:
    """As they are stored, not yet upright. Deep grey stays grey whatever the `mode`."""
    if image.mode.startswith(("I", "F")):
        deep = np.asarray(image)
        return to_eight_bits(deep, white_level(deep))
    if image.mode == "LAB":
        image = image.convert("RGB")
    elif image.mode == "P" and "transparency" in image.info:
        # Pillow warns if a palette's transparency is dropped in one step.
        image = image.convert("RGBA")
    return np.asarray(image if image.mode == mode else image.convert(mode))


def white_level(deep: NDArray[Any]) -> float:
    """The value that stands for white. Cameras often fill only 10 or 12 bits of the 16 that they store."""
    brightest = float(np.nanmax(deep))
    levels = [2**bits - 1 for bits in _SENSOR_BITS] if deep.dtype.kind in "iu" else []
    return next((level for level in levels if brightest <= level), brightest or 1.0)


def to_eight_bits(deep: NDArray[Any], white: float) -> Pixels:
    # OpenCV ignores an array's byte order, and TIFF files come in both.
    native = deep.astype(deep.dtype.newbyteorder("="), copy=False)
    return np.asarray(cv2.convertScaleAbs(native, alpha=255 / white), np.uint8)


def orientation_of(image: Image.Image) -> int:
    """The EXIF orientation of a loaded image. Metadata that cannot be read leaves a picture as it is."""
    try:
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    # Pillow reports bad metadata with a dozen unrelated exception types.
    except Exception:
        return 1


def turn_upright(pixels: Pixels, orientation: int) -> Pixels:
    turned: NDArray[Any] = cv2.transpose(pixels) if 5 <= orientation <= 8 else pixels
    if orientation in _FLIP_OF_ORIENTATION:
        turned = cv2.flip(turned, _FLIP_OF_ORIENTATION[orientation], None if turned is pixels else turned)
    return turned
