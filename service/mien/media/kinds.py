"""Decides from a file's content whether it is a still, a video, or neither."""

import re
from pathlib import Path
from typing import BinaryIO, Literal

from PIL.GifImagePlugin import GifImageFile

from mien.media.signatures import PREFIX_BYTES, container_format, picture_format

Kind = Literal["still", "video"]

_SUFFIXES: dict[Kind, str] = {
    "still": "jpg jpeg jfif png webp bmp tif tiff avif heic heif pgm ppm tga",
    # Not ts, which is also TypeScript.
    "video": "mp4 m4v mov 3gp webm mkv avi gif mpg mpeg vob mts m2ts wmv asf flv ogv mxf dv",
}
_KIND_OF_SUFFIX = {f".{suffix}": kind for kind, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_HEAD_BYTES = 2**21
"""Holds a frame of Motion JPEG and the start of the next."""
_METADATA_BYTES = 2**16
_NEXT_JPEG = re.compile(rb"\xff\xd9\0*\xff\xd8\xff")


def kind_of(file: Path | BinaryIO) -> Kind | None:
    """None for a folder, and for a file that is not media.

    A damaged or cut file keeps its kind, so that reading it gives an error and it is not passed over. For
    that reason alone, a name such as clip.mp4 counts where the content says nothing or cannot be read.
    """
    if not isinstance(file, Path):
        return _kind_of_content(file)
    if file.is_dir():
        return None
    named = _KIND_OF_SUFFIX.get(file.suffix.lower())
    try:
        # Looking into a pipe would use up what it holds.
        if not file.is_file():
            return named
        with file.open("rb") as content:
            return _kind_of_content(content) or named
    except OSError:
        return named


def _kind_of_content(file: BinaryIO) -> Kind | None:
    prefix = read_start(file, PREFIX_BYTES)
    if picture := picture_format(prefix):
        return "video" if is_animated(file, picture) else "still"
    if container_format(prefix):
        return "video"
    # FFmpeg takes a while to load, and most folders need only the signatures.
    from mien.media.containers import holds_video

    return "video" if prefix and holds_video(file) else None


def is_animated(file: BinaryIO, picture: str) -> bool:
    """Whether a file in this picture format is a recording that FFmpeg can play."""
    match picture:
        case "GIF":
            return _has_second_frame(file)
        case "PNG":
            return b"\0\0\0\x08acTL" in read_start(file, _METADATA_BYTES).partition(b"IDAT")[0]
        case "AVIF":
            return read_start(file, 12).endswith(b"avis")
        case "JPEG":
            # A photo may carry previews or a second view, but then it has metadata that lists them.
            is_photo = re.search(rb"Exif\0|MPF\0|ns\.adobe|Photoshop", read_start(file, _METADATA_BYTES))
            return not is_photo and bool(_NEXT_JPEG.search(read_start(file, _HEAD_BYTES)))
    return False


def read_start(file: BinaryIO, size: int) -> bytes:
    file.seek(0)
    start = file.read(size)
    file.seek(0)
    return start


def _has_second_frame(file: BinaryIO) -> bool:
    try:
        return GifImageFile(file).is_animated
    # Pillow reports damage with a dozen unrelated exception types.
    except Exception:
        return False
    finally:
        file.seek(0)
