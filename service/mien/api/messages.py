"""The JSON form of a frame."""

import base64

from pydantic import ConfigDict, Field

from mien.errors import InvalidImageError, TooLargeError
from mien.options import Stamp


class FrameMessage(Stamp):
    """A frame as JSON. On the stream, one with no image labels the next binary message."""

    model_config = ConfigDict(extra="forbid")

    image: str | None = Field(None, description="Base64 or a data URL; never a path or an address.")

    def image_bytes(self) -> bytes:
        text = self.image or ""
        payload = text.partition(",")[2] if text[:32].lstrip().startswith("data:") else text
        try:
            # This decoder takes both alphabets and skips line breaks; surplus padding does no harm.
            return base64.urlsafe_b64decode(payload + "==")
        except ValueError:
            raise InvalidImageError(
                "`image` is not base64 or a data URL. Paths and addresses are not read."
            ) from None

    def stamp(self, fallback: Stamp) -> Stamp:
        return Stamp(
            seq=fallback.seq if self.seq is None else self.seq,
            timestamp_ms=fallback.timestamp_ms if self.timestamp_ms is None else self.timestamp_ms,
        )


def encoded_size(image_bytes: int) -> int:
    """Room for an image of this size as base64 with line breaks, or in a form."""
    return image_bytes * 7 // 5 + 4096


def check_bytes(size: int, limit: int, what: str) -> None:
    if size > limit:
        raise too_many_bytes(limit, what)


def too_many_bytes(limit: int, what: str) -> TooLargeError:
    return TooLargeError(f"The {what} is over the limit of {limit:,} bytes. Send a smaller one.")
