"""Encoded images and pixel arrays to upright grey frames."""

import io
from pathlib import Path
from typing import Literal, Self

import cv2
import numpy as np
import pillow_heif
import simplejpeg
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from mien.arrays import Grey
from mien.errors import InvalidImageError, TooLargeError

MAX_PIXELS = 120_000_000
HIGHEST_PIXEL_LIMIT = 170_000_000
ColorOrder = Literal["rgb", "bgr"]

# Named one by one because Pillow also opens formats, such as EPS, that run other programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "GIF", "AVIF", "HEIF", "PPM")
_QUICK_BYTES, _QUICK_PIXELS = 300_000, 1280 * 800
_TO_GREY = {
    ("rgb", 3): cv2.COLOR_RGB2GRAY,
    ("rgb", 4): cv2.COLOR_RGBA2GRAY,
    ("bgr", 3): cv2.COLOR_BGR2GRAY,
    ("bgr", 4): cv2.COLOR_BGRA2GRAY,
}

pillow_heif.register_heif_opener(thumbnails=False, decode_threads=1)
# Pillow would warn of photos that are within our own limit.
Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS or 0, HIGHEST_PIXEL_LIMIT)


def decode_image(data: bytes, max_pixels: int = MAX_PIXELS) -> Grey:
    """Decode a whole image, or refuse it."""
    return EncodedImage(data, max_pixels).decode()


class EncodedImage:
    def __init__(self, data: bytes, max_pixels: int) -> None:
        """Reads the header alone, so that a huge picture is refused before any memory is spent on it."""
        if not data:
            raise InvalidImageError("The image is empty. Send the bytes of a JPEG, PNG or other image file.")
        try:
            self._data, self._image = data, Image.open(io.BytesIO(data), formats=_FORMATS)
        except Image.DecompressionBombError as error:
            raise TooLargeError(f"The picture has more than {max_pixels:,} pixels. Scale it down.") from error
        # Decoders report damage with a dozen unrelated exception types.
        except Exception as error:
            raise InvalidImageError(
                "This is not an image, or is truncated. Send JPEG, PNG, WebP, BMP, TIFF, GIF, AVIF or HEIC."
            ) from error
        check_size(*self._image.size, max_pixels)

    @classmethod
    def if_quick(cls, data: bytes, max_pixels: int) -> Self | None:
        """The image, if it decodes in a millisecond or two: a plain JPEG of webcam size."""
        if len(data) > _QUICK_BYTES or not data.startswith(b"\xff\xd8"):
            return None
        opened = cls(data, max_pixels)
        header = opened._image
        return (
            opened
            if header.width * header.height <= _QUICK_PIXELS and "progressive" not in header.info
            else None
        )

    def decode(self) -> Grey:
        try:
            pixels = self._upright_jpeg()
            return _upright_grey(self._image) if pixels is None else pixels
        except Exception as error:
            raise InvalidImageError("The image is truncated or damaged. Send the whole file.") from error
        finally:
            self._image.close()

    def _upright_jpeg(self) -> Grey | None:
        """The common case, straight into an array: Pillow's copies would double the time of a large photo."""
        image = self._image
        if image.format != "JPEG" or image.mode == "CMYK":
            return None
        if "exif" in image.info and image.getexif().get(ExifTags.Base.Orientation, 1) != 1:
            return None
        try:
            return np.asarray(simplejpeg.decode_jpeg(self._data, "GRAY")[..., 0], np.uint8)
        except ValueError as error:
            # Missing data would be painted grey. Other complaints are cameras' quirks, which Pillow forgives.
            if "premature end" in str(error).lower():
                raise
            return None


def looks_like_image(path: Path) -> bool:
    try:
        with Image.open(path, formats=_FORMATS):
            return True
    except (OSError, ValueError, Image.DecompressionBombError):
        return False


def check_size(width: int, height: int, max_pixels: int) -> None:
    if width * height > max_pixels:
        raise TooLargeError(f"The picture is {width}×{height}, over {max_pixels:,} pixels. Scale it down.")


def array_to_grey(pixels: NDArray[np.uint8], color: ColorOrder | None) -> Grey:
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


def _upright_grey(image: Image.Image) -> Grey:
    # A JPEG stores brightness apart from colour, and it is quicker to decode that alone.
    image.draft("L", None)
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith(("I", "F")):
        # Pillow would clip deep pixels at 255, and cameras often fill only 10 or 12 of the 16 bits.
        deep = np.asarray(image, np.float32)
        return np.asarray(cv2.convertScaleAbs(deep, alpha=255 / (float(deep.max()) or 1)), np.uint8)
    return np.asarray(image if image.mode == "L" else image.convert("L"))
