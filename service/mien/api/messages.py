"""The JSON form of a frame."""

import base64
import io
import string

from pydantic import ConfigDict, Field

from mien.errors import InvalidImageError, TooLargeError
from mien.options import Stamp

_SLICE = 2**18
_NOT_BASE64 = bytes(set(range(128)) - set(f"{string.ascii_letters}{string.digits}+/-_".encode()))
"""Line breaks, padding and the like. Both alphabets are taken."""


class FrameMessage(Stamp):
    """A frame as JSON. On the stream, one with no image labels the next binary message."""

    model_config = ConfigDict(extra="forbid")

    image: str | None = Field(None, description="Base64 or a data URL; never a path or an address.")

    def image_bytes(self) -> bytes:
        return from_base64(self.image or "")

    def stamp(self, fallback: Stamp) -> Stamp:
        return Stamp(
            seq=fallback.seq if self.seq is None else self.seq,
            timestamp_ms=fallback.timestamp_ms if self.timestamp_ms is None else self.timestamp_ms,
        )


def from_base64(text: str) -> bytes:
    """Also from a data URL. It goes in slices, between which other threads can run."""
    start = text.find(",") + 1 if text[:32].lstrip().startswith("data:") else 0
    decoded, left_over = io.BytesIO(), b""
    try:
        for at in range(start, len(text), _SLICE):
            letters = left_over + text[at : at + _SLICE].encode("ascii").translate(None, _NOT_BASE64)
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
