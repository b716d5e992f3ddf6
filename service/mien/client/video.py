"""A video's results, read from a server while it is still making them."""

import json
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

import httpx

from mien.client.wire import error_from, lines_of
from mien.core.results import FrameResult, VideoSummary

_SUMMARY, _ERROR = b'{"summary":', b'{"error"'


class AsyncVideoAnalysis:
    """Iterate over it once for the frame results, then ask for the summary.

    If the answer breaks off, the video is sent again, and the results already given are passed over.
    """

    def __init__(
        self,
        upload: Callable[[], Awaitable[httpx.Response]],
        persist: Callable[[Callable[[], Awaitable[Any]]], Awaitable[Any]],
    ) -> None:
        self._upload, self._persist = upload, persist
        self._answer: tuple[httpx.Response, AsyncIterator[list[bytes]]] | None = None
        self._given = 0
        self._summary: VideoSummary | None = None

    async def __aiter__(self) -> AsyncIterator[FrameResult]:
        while batch := await self.next_batch():
            for result in batch:
                yield result

    async def next_batch(self) -> list[FrameResult]:
        """The results that have come since the last call. Only at the end are there none."""
        lines = await self._persist(self._next_lines) if self._summary is None else []
        return list(map(FrameResult.from_json, lines))

    def summary(self) -> VideoSummary:
        if self._summary is None:
            raise RuntimeError("A video's summary follows its last frame. Read every frame first.")
        return self._summary

    async def close(self) -> None:
        answer, self._answer = self._answer, None
        if answer:
            await answer[0].aclose()

    async def _next_lines(self) -> list[bytes]:
        try:
            if self._answer is None:
                response = await self._upload()
                self._answer = response, _lines_of(response, skip=self._given)
            lines = await anext(self._answer[1])
            if lines[-1].startswith(_ERROR):
                raise error_from(json.loads(lines[-1])["error"])
            if lines[-1].startswith(_SUMMARY):
                self._summary = VideoSummary.from_json(lines.pop()[len(_SUMMARY) : -1])
                # Read to its end, the connection can be used again.
                await anext(self._answer[1], None)
        except BaseException as fault:
            await self.close()
            if isinstance(fault, StopAsyncIteration):
                raise httpx.RemoteProtocolError("The answer ended before its summary.") from None
            raise
        self._given += len(lines)
        return lines


async def _lines_of(response: httpx.Response, *, skip: int) -> AsyncIterator[list[bytes]]:
    """Whole lines as they arrive, without the first `skip` frames."""
    async for lines in lines_of(response):
        while skip and lines and not lines[0].startswith((_SUMMARY, _ERROR)):
            del lines[0]
            skip -= 1
        if lines:
            yield lines
