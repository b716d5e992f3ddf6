"""A video's results, read from a server while it is still making them."""

import json
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing

import httpx

from mien.client.connection import Connection
from mien.client.wire import error_from
from mien.core.results import FrameResult, VideoSummary

_SUMMARY, _ERROR = b'{"summary":', b'{"error"'


class AsyncVideoAnalysis:
    """Iterate over it once for the frame results, then ask for the summary.

    If the answer breaks off, the video is sent again, and the results already given are passed over.
    """

    def __init__(self, connection: Connection, upload: Callable[[], httpx.Request]) -> None:
        self._connection, self._upload, self._given = connection, upload, 0
        self._summary: VideoSummary | None = None
        self.batches = connection.resuming(self._read)
        """The results, as many at a time as have come."""

    async def __aiter__(self) -> AsyncIterator[FrameResult]:
        async for batch in self.batches:
            for result in batch:
                yield result

    def summary(self) -> VideoSummary:
        if self._summary is None:
            raise RuntimeError("A video's summary follows its last frame. Read every frame first.")
        return self._summary

    async def _read(self) -> AsyncGenerator[list[FrameResult]]:
        count, ending = 0, b""
        async with aclosing(self._connection.lines_once(self._upload())) as pages:
            async for lines in pages:
                if lines[-1].startswith((_SUMMARY, _ERROR)):
                    ending = lines.pop()
                new, count = lines[max(self._given - count, 0) :], count + len(lines)
                if new:
                    self._given = count
                    yield list(map(FrameResult.from_json, new))
        if ending.startswith(_ERROR):
            raise error_from(json.loads(ending)["error"])
        if not ending:
            raise httpx.RemoteProtocolError("The answer ended before its summary.")
        self._summary = VideoSummary.from_json(ending[len(_SUMMARY) : -1])
