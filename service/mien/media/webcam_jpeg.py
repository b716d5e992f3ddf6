"""The pictures that cameras send, which decode in a millisecond or two and so need no thread."""

import re

import simplejpeg

from mien.core.arrays import Grey
from mien.media.images import decode_image
from mien.media.pixels import check_size

_MOST_BYTES, _MOST_PIXELS = 300_000, 1280 * 800
_MOST_OF_A_SHEET = 400_000
"""Regions are sent no larger than they are searched, so each of their pixels takes several times the work."""
_START, _SCAN, _EXIF = b"\xff\xd8\xff", b"\xff\xda", b"\xff\xe1"
"""JPEG's markers, which compressed pixels never hold."""
_NEXT_SCAN = re.compile(_SCAN)
"""Through a whole file it is quicker than `bytes.find`."""


def may_be_webcam_jpeg(data: bytes) -> bool:
    return len(data) <= _MOST_BYTES and data.startswith(_START)


def decode_webcam_jpeg(data: bytes, max_pixels: int, *, is_sheet: bool = False) -> Grey | None:
    """None, at little cost, for anything but a small and sound JPEG of one scan."""
    scan = data.find(_SCAN) if may_be_webcam_jpeg(data) else -1
    if scan < 0 or _NEXT_SCAN.search(data, scan + 1):
        return None
    try:
        height, width, colours, _ = simplejpeg.decode_jpeg_header(data)
        if width * height > (_MOST_OF_A_SHEET if is_sheet else _MOST_PIXELS):
            return None
        check_size(width, height, max_pixels)
        if data.find(_EXIF, 0, scan) > 0 or colours not in ("Gray", "YCbCr"):
            return decode_image(data, max_pixels)
        # Pillow takes as long to read a header as this takes to decode a face.
        pixels: Grey = simplejpeg.decode_jpeg(data, "GRAY")[..., 0]
    except ValueError, KeyError:
        return None
    return pixels
