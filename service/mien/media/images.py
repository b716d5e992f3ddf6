"""Image files to upright pixels."""

import io
import pkgutil
from typing import Literal

import cv2
import numpy as np
import simplejpeg
from PIL import Image, ImageFile

from mien import routes
from mien.core.arrays import Grey
from mien.errors import InvalidImageError, TooLargeError
from mien.media.kinds import kind_of
from mien.media.memory import check_memory
from mien.media.pixels import (
    Pixels,
    check_size,
    orientation_of,
    pillow_pixels,
    to_eight_bits,
    turn_upright,
    white_level,
)
from mien.media.signatures import picture_format

MAX_PIXELS = 120_000_000
HIGHEST_PIXEL_LIMIT = 170_000_000
"""Under the size at which Pillow itself refuses a TIFF or a WebP."""

# `Image.open` would need a pixel limit and a HEIC opener that are set for the host's whole process.
# Beside each reader: the bytes that decoding takes at its peak for each pixel, as measured.
_READERS = {
    "JPEG": ("PIL.JpegImagePlugin:JpegImageFile", 2),
    "PNG": ("PIL.PngImagePlugin:PngImageFile", 9),
    "WebP": ("PIL.WebPImagePlugin:WebPImageFile", 9),
    "BMP": ("PIL.BmpImagePlugin:BmpImageFile", 8),
    "TIFF": ("PIL.TiffImagePlugin:TiffImageFile", 9),
    "GIF": ("PIL.GifImagePlugin:GifImageFile", 8),
    "AVIF": ("PIL.AvifImagePlugin:AvifImageFile", 16),
    "HEIC": ("pillow_heif:HeifImageFile", 10),
    "PPM": ("PIL.PpmImagePlugin:PpmImageFile", 8),
}
_SEND_A_PICTURE = "Send JPEG, PNG, WebP, BMP, TIFF, GIF, AVIF or HEIC."


def decode_image(data: bytes, max_pixels: int = MAX_PIXELS) -> Grey:
    """Decode a whole image, or refuse it."""
    return EncodedImage(data, max_pixels).decode()


class EncodedImage:
    """An image file whose header has been read, so that it can be refused before memory is spent on it."""

    def __init__(self, data: bytes, max_pixels: int = MAX_PIXELS) -> None:
        self._data, self._format = data, _readable_format(data)
        file = io.BytesIO(data)
        try:
            self._image: ImageFile.ImageFile = pkgutil.resolve_name(_READERS[self._format][0])(file)
        except Image.DecompressionBombError as error:
            raise _over_pillows_limit() from error
        # Decoders report damage with a dozen unrelated exception types.
        except Exception as error:
            # The WebP reader sets two canvases aside before it tells their size.
            check_memory(8 * max_pixels if self._format == "WebP" else len(data))
            raise InvalidImageError(
                f"The {self._format} file is truncated, or is of a variety that cannot be read. "
                "Send the whole file, or save it as an ordinary JPEG or PNG."
            ) from error
        check_size(self._image.width, self._image.height, max_pixels)
        self.pixel_count: int = self._image.width * self._image.height
        self._has_several_scans = self._format == "JPEG" and _has_several_scans(
            self._image, data, file.tell()
        )

    @property
    def memory_bytes(self) -> int:
        """The most that `decode` takes at once."""
        image, per_pixel = self._image, _READERS[self._format][1]
        if self._has_several_scans:
            # Every coefficient is kept until the last scan.
            per_pixel += 2 * len(image.getbands())
        has_full_colour = self._format == "HEIC" and image.info.get("chroma") in (422, 444)
        if image.mode in ("CMYK", "LAB", "I", "F") or has_full_colour or self._is_deep_colour():
            per_pixel += 8
        # Most readers keep a copy of the file.
        return per_pixel * self.pixel_count + len(self._data)

    def decode(self, mode: Literal["L", "RGB"] = "L") -> Pixels:
        """Upright and in 8 bits. It can be called once."""
        try:
            pixels = self._stored_pixels(mode)
            return turn_upright(pixels, 1 if self._format == "TIFF" else orientation_of(self._image))
        except Image.DecompressionBombError as error:
            raise _over_pillows_limit() from error
        except Exception as error:
            check_memory(self.memory_bytes)
            raise InvalidImageError("The image is truncated or damaged. Send the whole file.") from error
        finally:
            self._image.close()

    def _stored_pixels(self, mode: Literal["L", "RGB"]) -> Pixels:
        """Not yet turned, except that both libraries turn a TIFF as they read it."""
        if self._format == "JPEG" and (pixels := self._with_simplejpeg(mode)) is not None:
            return pixels
        # Pillow keeps only the high byte of deep colour, and stops every other thread while it copies a WebP.
        if self._format == "WebP" or self._is_deep_colour():
            return self._with_opencv(mode)
        self._image.draft(mode, None)
        self._image.load()
        return pillow_pixels(self._image, mode)

    def _with_simplejpeg(self, mode: Literal["L", "RGB"]) -> Pixels | None:
        """Straight into an array: Pillow's copies would double the time of a large photo."""
        is_cmyk = self._image.mode == "CMYK"
        try:
            pixels = simplejpeg.decode_jpeg(
                self._data, "CMYK" if is_cmyk else "GRAY" if mode == "L" else "RGB"
            )
        except ValueError as error:
            # Pillow would paint missing data grey. Other complaints are cameras' quirks, which it forgives.
            if "premature end" in str(error).lower():
                raise
            return None
        # Inks were decoded only to see that they are all there: Pillow knows which files invert them.
        return None if is_cmyk else np.asarray(pixels[..., 0] if mode == "L" else pixels, np.uint8)

    def _with_opencv(self, mode: Literal["L", "RGB"]) -> Pixels:
        flags = cv2.IMREAD_ANYDEPTH | (0 if self._format == "TIFF" else cv2.IMREAD_IGNORE_ORIENTATION)
        colour = cv2.IMREAD_GRAYSCALE if mode == "L" else cv2.IMREAD_COLOR
        pixels = cv2.imdecode(np.frombuffer(self._data, np.uint8), flags | colour)
        if pixels is None:
            raise ValueError("OpenCV could not decode it")
        if mode == "RGB":
            pixels = cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)
        return np.asarray(pixels) if pixels.dtype == np.uint8 else to_eight_bits(pixels, white_level(pixels))

    def _is_deep_colour(self) -> bool:
        """Whether a picture that Pillow opens as 8-bit colour is stored with more."""
        image = self._image
        if self._format not in ("PNG", "TIFF", "PPM") or image.mode not in ("RGB", "RGBA") or not image.tile:
            return False
        decoder, _, _, layout = image.tile[0]
        return ";16" in str(layout) or (decoder == "ppm" and isinstance(layout, tuple) and layout[-1] > 255)


def _readable_format(data: bytes) -> str:
    if not data:
        raise InvalidImageError("The image is empty. Send the bytes of a JPEG, PNG or other image file.")
    name = picture_format(data)
    if name in _READERS:
        return name
    if name:
        raise InvalidImageError(f"Pictures in {name} format cannot be read. {_SEND_A_PICTURE}")
    if kind_of(io.BytesIO(data)) == "video":
        raise InvalidImageError(
            f"This is a video, not an image. Send it to {routes.VIDEOS}, or in Python to video()."
        )
    raise InvalidImageError(f"This is not an image, or is truncated. {_SEND_A_PICTURE}")


def _has_several_scans(jpeg: Image.Image, data: bytes, header_end: int) -> bool:
    """A JPEG's header ends with that of its first scan, whose length tells how many channels it covers."""
    covers_all = data.startswith(b"\xff\xda", header_end - 8 - 2 * len(jpeg.getbands()))
    return "progressive" in jpeg.info or not covers_all


def _over_pillows_limit() -> TooLargeError:
    return TooLargeError("The picture has more pixels than Pillow's MAX_IMAGE_PIXELS allows. Scale it down.")
