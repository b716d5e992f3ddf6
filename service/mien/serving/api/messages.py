"""The JSON form of a frame."""

import base64
import io
import json
import re
import string
from collections.abc import Iterable, Iterator

from pydantic import BaseModel, ConfigDict, Field, Json

from mien.core.options import FrameRegions, Stamp, checked
from mien.errors import InvalidImageError, InvalidRequestError

NO_STAMP = Stamp()
_SLICE = 2**18
_IMAGE_FIELD = re.compile(rb'"image"\s*:\s*"')
_LONGEST_ESCAPE = len(r"\u002b")
_NOT_BASE64 = bytes(set(range(128)) - set(f"{string.ascii_letters}{string.digits}+/-_".encode()))
"""Line breaks, padding and the like. Both alphabets are taken."""
_MOST_COMMAS = 2000
"""The regions of a hundred faces have 600. A parsed number takes thirty times the memory of its text."""
_WIDE_LETTER = re.compile(rb"[\x80-\xff]|\\u(?!00)")
_NAME_FIELD = re.compile(rb'"name"\s{0,64}:\s{0,64}"[^"]{0,512}"')


class FrameMessage(Stamp):
    """A frame as JSON. On the stream, one with no image labels the next binary message."""

    model_config = ConfigDict(extra="forbid")

    image: str | None = Field(None, description="Base64 or a data URL; never a path or an address.")

    def image_bytes(self) -> bytes:
        return from_base64(self.image or "")

    def stamp(self, fallback: Stamp) -> Stamp:
        if self.image is None and fallback is NO_STAMP:
            return self
        own = {name: value for name in Stamp.model_fields if (value := getattr(self, name)) is not None}
        return fallback.model_copy(update=own)


class FrameQuery(Stamp):
    """A frame's stamp in an address, where a list goes as JSON."""

    regions: Json[FrameRegions] | None = None


def parsed[Body: BaseModel](kind: type[Body], text: bytes) -> Body:
    """JSON that holds pictures. Any other shape of that size is refused before it is parsed."""
    if text.count(b",") > _MOST_COMMAS:
        raise InvalidRequestError(
            "The JSON has too many values. Give a picture as an image file in base64, not as its pixels."
        )
    # One such letter makes Python keep a whole string in four bytes a letter.
    if len(text) > _SLICE and (not text.isascii() or b"\\u" in text):
        start, end = name.span() if (name := _NAME_FIELD.search(text)) else (0, 0)
        if _WIDE_LETTER.search(text, 0, start) or _WIDE_LETTER.search(text, end):
            raise InvalidImageError(
                "The image is not base64 or a data URL. Paths and addresses are not read."
            )
    return checked(kind, text)


def from_base64(text: str) -> bytes:
    """Also from a data URL."""
    return _decoded(text[at : at + _SLICE] for at in range(0, len(text), _SLICE))


def read_frame_json(text: bytes) -> tuple[bytes | None, FrameMessage]:
    """The picture, and the rest of the message.

    A long picture is taken out first, because no other thread runs while a parser reads a string.
    """
    opening = _IMAGE_FIELD.search(text, 0, _SLICE) if len(text) > _SLICE else None
    if opening and (end := text.find(b'"', opening.end())) > 0 and not text.endswith(b"\\", 0, end):
        message = parsed(FrameMessage, text[: opening.end()] + text[end:])
        if message.image == "":
            return _decoded(_unescaped(text, opening.end(), end)), message
    message = parsed(FrameMessage, text)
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
