"""Answers that may be large: compressed for clients that accept it, and sent as they are made."""

from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import Annotated

from fastapi import Depends
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from mien.columns import RowReader, frame_columns
from mien.core.options import SessionOptions
from mien.core.results import FrameResult
from mien.errors import MienError
from mien.reports.csv_text import csv_line
from mien.serving.api.bodies import preceded_by
from mien.serving.api.requests import worker_of

NDJSON, CSV, EVENT_STREAM = "application/x-ndjson", "text/csv", "text/event-stream"
_WORTH_COMPRESSING_BYTES = 4096
_GZIP_LEVEL = 1
"""It leaves a fifth of the results. The highest level leaves a sixth, in ten times as long."""


async def _until_sent() -> AsyncIterator[ExitStack]:
    with ExitStack() as resources:
        try:
            yield resources
        finally:
            # A file that the disk had no room for fails again as it is closed, and would hide the refusal.
            with suppress(OSError):
                resources.close()


UntilSent = Annotated[ExitStack, Depends(_until_sent)]


class _Compressed(Response):
    """Round the whole application, the middleware would cost every live frame its time."""

    def __init__(self, plain: Response) -> None:
        super().__init__()
        self._send = GZipMiddleware(plain, _WORTH_COMPRESSING_BYTES, _GZIP_LEVEL)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # An answer that has begun can only be broken off, which tells the client that it is not whole.
        with suppress(MienError):
            await self._send(scope, receive, send)


def compressed_json(content: bytes, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return _Compressed(Response(content, status, headers, "application/json"))


def streamed(chunks: AsyncIterator[bytes] | Iterator[bytes], media_type: str) -> Response:
    return _Compressed(StreamingResponse(chunks, media_type=media_type))


def accepts(request: Request, media_type: str) -> bool:
    return media_type in request.headers.get("accept", "").lower()


async def frames_answer(
    request: Request, pages: AsyncIterator[list[bytes]], options: SessionOptions
) -> Response:
    """Kept results, as NDJSON or as the frame table."""
    # Before the status is sent, so that a store or a storage that is down gets its refusal.
    pages = preceded_by(await anext(pages, []), pages)
    if not accepts(request, CSV):
        return streamed((b"\n".join([*page, b""]) async for page in pages), NDJSON)
    worker = worker_of(request)
    columns = frame_columns(
        worker.catalog.get(options.model).labels, options.gesture_names, points=options.points
    )
    reader = RowReader(columns)

    def rows(page: Sequence[bytes]) -> bytes:
        frames = map(FrameResult.from_json, page)
        return "".join(csv_line(row) for frame in frames for row in reader.rows(None, frame)).encode()

    async def table() -> AsyncIterator[bytes]:
        yield csv_line(column.name for column in columns).encode()
        async for page in pages:
            yield await worker.player.run(partial(rows, page))

    return streamed(table(), CSV)
