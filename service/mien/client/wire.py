"""What the clients put on the wire, and how they read a refusal."""

import asyncio
import json
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, BinaryIO

import httpx

from mien.errors import MienError, OutOfOrderError
from mien.media.pixels import ColorOrder
from mien.media.sources import ImageSource, image_bytes, is_pixels, open_binary

NDJSON, CSV = "application/x-ndjson", "text/csv"
_ERROR_OF_CODE = {kind.code: kind for kind in MienError.__subclasses__()}


def as_query(options: Mapping[str, Any]) -> dict[str, Any]:
    """An option that is None is left to the server, and a list or an object goes as JSON."""
    given = {name: value for name, value in options.items() if value is not None}
    return {
        name: json.dumps(value) if isinstance(value, list | dict) else value for name, value in given.items()
    }


@contextmanager
def baseline_part(
    source: ImageSource | None, color: ColorOrder | None, jpeg_quality: int | None
) -> Iterator[dict[str, Any]]:
    """The part of a form that shows the person at rest, or no part."""
    if source is None:
        yield {}
    elif is_pixels(source):
        yield {"baseline": ("baseline", image_bytes(source, color, jpeg_quality))}
    else:
        with open_binary(source) as file:
            yield {"baseline": ("baseline", file)}


async def chunks_of(file: BinaryIO) -> AsyncIterator[bytes]:
    file.seek(0)
    while chunk := await asyncio.to_thread(file.read, 2**20):
        yield chunk


def error_from(problem: Mapping[str, Any]) -> MienError:
    if problem["code"] == OutOfOrderError.code:
        return OutOfOrderError(problem["detail"], problem["last_seq"], problem["last_timestamp_ms"])
    return _ERROR_OF_CODE.get(problem["code"], MienError)(problem["detail"])


def content_of(response: httpx.Response) -> bytes:
    if response.headers.get("content-type") == "application/problem+json":
        raise error_from(response.json())
    return response.raise_for_status().content
