"""The ways in which Python callers hand over an image or a video."""

import io
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, BinaryIO, TypeIs, cast

import cv2
import numpy as np
from PIL import Image

from mien.core.arrays import Grey
from mien.errors import InvalidImageError, InvalidVideoError, MienError
from mien.media.images import EncodedImage, decode_image
from mien.media.memory import check_memory
from mien.media.pixels import ColorOrder, Pixels, array_to_grey, orientation_of, pillow_pixels, turn_upright

FileSource = str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes]
"""A path, a file's bytes, or a file that is open in binary mode, which is read from its start."""
ImageSource = FileSource | Pixels | Image.Image
VideoSource = FileSource

_SMALL_PIXELS = 50_000
"""A JPEG's own code tables take a tenth off a small picture, but would double the time of a large one."""
_FILE_FORMS = "a path, the bytes of a file, or a file that is open in binary mode"


def grey_pixels(image: ImageSource, color: ColorOrder | None = None) -> Grey:
    """The upright grey picture that is analysed. `color` is the channel order of a colour array."""
    if isinstance(image, np.ndarray):
        return array_to_grey(image, color)
    if isinstance(image, Image.Image):
        return array_to_grey(_from_pillow(image), None)
    return decode_image(file_bytes(image))


def is_pixels(image: ImageSource) -> TypeIs[Pixels | Image.Image]:
    return isinstance(image, np.ndarray | Image.Image)


def image_bytes(image: ImageSource, color: ColorOrder | None, jpeg_quality: int | None) -> bytes:
    """What to send to a server. Files go as they are; pixels in grey, as JPEG or with None uncompressed."""
    if not is_pixels(image):
        return file_bytes(image)
    grey = grey_pixels(image, color)
    if jpeg_quality is None:
        return cv2.imencode(".pgm", grey)[1].tobytes()
    choices = [
        cv2.IMWRITE_JPEG_QUALITY,
        jpeg_quality,
        cv2.IMWRITE_JPEG_OPTIMIZE,
        int(grey.size < _SMALL_PIXELS),
    ]
    return cv2.imencode(".jpg", grey, choices)[1].tobytes()


def colour_picture(image: FileSource) -> Image.Image:
    """An image file upright in 8-bit RGB, to draw results on."""
    return Image.fromarray(EncodedImage(file_bytes(image)).decode("RGB")).convert("RGB")


def file_bytes(image: object) -> bytes:
    if isinstance(image, bytes):
        return image
    refusal = InvalidImageError(f"An image is a uint8 array, a PIL image, {_FILE_FORMS}; not {_name(image)}.")
    with _opened(image, refusal) as file:
        return file.read()


@contextmanager
def open_binary(video: VideoSource) -> Iterator[BinaryIO]:
    """A video's bytes as a file that can seek. A file that the caller opened is left open."""
    refusal = InvalidVideoError(f"A video is {_FILE_FORMS}; not {_name(video)}.")
    with _opened(video, refusal) as file:
        if _can_seek(file):
            yield file
            return
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(file, copy)
            copy.seek(0)
            yield copy


@contextmanager
def _opened(source: object, refusal: MienError) -> Iterator[BinaryIO]:
    with ExitStack() as own:
        try:
            if isinstance(source, str | os.PathLike):
                source = own.enter_context(Path(source).open("rb"))
            elif isinstance(source, bytes | bytearray | memoryview):
                source = io.BytesIO(source)
            file = cast(BinaryIO, source)
            is_binary = isinstance(file.read(0), bytes)
        except AttributeError, TypeError, ValueError:
            raise refusal from None
        if not is_binary:
            raise refusal
        if _can_seek(file):
            file.seek(0)
        yield file


def _can_seek(file: BinaryIO) -> bool:
    return hasattr(file, "seekable") and file.seekable()


def _name(source: object) -> str:
    return "a closed file" if getattr(source, "closed", False) is True else type(source).__name__


def _from_pillow(image: Image.Image) -> Pixels:
    try:
        image.load()
        return turn_upright(pillow_pixels(image, "L"), orientation_of(image))
    # Decoders report damage with a dozen unrelated exception types.
    except Exception as error:
        check_memory(8 * image.width * image.height)
        raise InvalidImageError(f"The PIL image's pixels cannot be read: {error}") from error
