"""The JSON form of a frame."""

import base64
import io
import json
import re
import string
from collections.abc import Iterable, Iterator

from pydantic import ConfigDict, Field, Json

from mien.core.options import FrameRegions, Stamp, checked
from mien.errors import InvalidImageError, TooLargeError

NO_STAMP = Stamp()
_SLICE = 2**18
_IMAGE_FIELD = re.compile(rb'"image"\s*:\s*"')
_LONGEST_ESCAPE = len(r"\u002b")
_NOT_BASE64 = bytes(set(range(128)) - set(f"{string.ascii_letters}{string.digits}+/-_".encode()))
"""Line breaks, padding and the like. Both alphabets are taken."""


class FrameMessage(Stamp):
    """A frame as JSON. On the stream, one with no image labels the next binary message."""

    model_config = ConfigDict(extra="forbid")

    image: str | None = Field(None, description="Base64 or a data URL; never a path or an address.")

    def image_bytes(self) -> bytes:
        return from_base64(self.image or "")

    def stamp(self, fallback: Stamp) -> Stamp:
        if self.image is None and fallback is NO_STAMP:
            return self
        return Stamp(
            seq=fallback.seq if self.seq is None else self.seq,
            timestamp_ms=fallback.timestamp_ms if self.timestamp_ms is None else self.timestamp_ms,
            regions=fallback.regions if self.regions is None else self.regions,
        )


class FrameQuery(Stamp):
    """A frame's stamp in an address, where a list goes as JSON."""

    regions: Json[FrameRegions] | None = None


def from_base64(text: str) -> bytes:
    """Also from a data URL."""
    return _decoded(text[at : at + _SLICE] for at in range(0, len(text), _SLICE))


def read_frame_json(text: bytes) -> tuple[bytes | None, FrameMessage]:
    """The picture, and the rest of the message.

    A long picture is taken out first, because no other thread runs while a parser reads a string.
    """
    opening = _IMAGE_FIELD.search(text, 0, _SLICE) if len(text) > _SLICE else None
    if opening and (end := text.find(b'"', opening.end())) > 0 and not text.endswith(b"\\", 0, end):
        message = checked(FrameMessage, text[: opening.end()] + text[end:])
        if message.image == "":
            return _decoded(_unescaped(text, opening.end(), end)), message
    message = checked(FrameMessage, text)
    return None if message.image is None else message.image_bytes(), message


def _unescaped(text: bytes, start: int, end: int) -> Iterator[str]:
    """A JSON string's content in slices, each cut before any escape that might straddle its end."""
    while start < end:
        cut = min(start + _SLICE, end)
        if cut < end and (escape := text.find(b"\\", cut - _LONGEST_ESCAPE, cut)) > 0:
            cut = escape
        yield json.loads(b'"%s"' % text[start:cut])
        start = cut


def _decoded(slices: Iterable[str]) -> bytes:
    """Between slices, other threads can run."""
    decoded, left_over = io.BytesIO(), b""
    try:
        for index, text in enumerate(slices):
            payload = (
                text.partition(",")[2] if index == 0 and text[:32].lstrip().startswith("data:") else text
            )
            letters = left_over + payload.encode("ascii").translate(None, _NOT_BASE64)
            whole = len(letters) // 4 * 4
            decoded.write(base64.urlsafe_b64decode(letters[:whole]))
            left_over = letters[whole:]
        decoded.write(base64.urlsafe_b64decode(left_over + b"=="))
    except ValueError:
        raise InvalidImageError(
            "The image is not base64 or a data URL. Paths and addresses are not read."
        ) from None
    return decoded.getvalue()


def encoded_size(image_bytes: int) -> int:
    """Room for an image of this size as base64 with line breaks, or in a form."""
    return image_bytes * 7 // 5 + 4096


def check_bytes(size: int, limit: int, what: str) -> None:
    if size > limit:
        raise too_many_bytes(limit, what)


def too_many_bytes(limit: int, what: str) -> TooLargeError:
    return TooLargeError(f"The {what} is over the limit of {limit:,} bytes. Send a smaller one.")
