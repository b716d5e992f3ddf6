"""A job on a server, for the asyncio client."""

import asyncio
from collections.abc import AsyncGenerator, Callable

from mien import routes
from mien.client.backoff import Backoff
from mien.client.connection import Connection
from mien.client.wire import CSV, NDJSON, error_from
from mien.core.resources import JobInfo
from mien.core.results import FrameResult, VideoSummary

_FIRST_LOOK_S, _LONGEST_LOOK_S = 0.05, 0.5


class AsyncJob:
    def __init__(self, connection: Connection, job_id: str) -> None:
        self.id, self._connection = job_id, connection

    async def info(self) -> JobInfo:
        return JobInfo.from_json(await self._connection.request("GET", routes.JOB.format(id=self.id)))

    async def wait(self, on_progress: Callable[[JobInfo], object] | None = None) -> VideoSummary:
        """Until it is done. If it fails, its error is raised."""
        async for info in self._until_ended():
            if on_progress:
                on_progress(info)
        return _summary_of(info)

    async def results(
        self, on_progress: Callable[[JobInfo], object] | None = None
    ) -> AsyncGenerator[FrameResult]:
        """Each frame's, as the server has them ready. If the job fails, its error follows the last."""
        async for batch in self.batches(on_progress):
            for result in batch:
                yield result

    async def batches(
        self, on_progress: Callable[[JobInfo], object] | None = None
    ) -> AsyncGenerator[list[FrameResult]]:
        path, given = routes.JOB_FRAMES.format(id=self.id), 0
        async for info in self._until_ended():
            if on_progress:
                on_progress(info)
            if info.frame_count > given:
                async for lines in self._connection.lines(path, lambda: {"after": given}, NDJSON):  # noqa: B023
                    given += len(lines)
                    yield list(map(FrameResult.from_json, lines))
        _summary_of(info)

    async def table(self) -> str:
        """The results so far as the frame table, in CSV."""
        path = routes.JOB_FRAMES.format(id=self.id)
        return (await self._connection.request("GET", path, headers={"Accept": CSV})).decode()

    async def delete(self) -> None:
        """Cancel it, and erase its upload and its results."""
        await self._connection.request("DELETE", routes.JOB.format(id=self.id))

    async def _until_ended(self) -> AsyncGenerator[JobInfo]:
        backoff = Backoff(_FIRST_LOOK_S, _LONGEST_LOOK_S)
        while True:
            yield (info := await self.info())
            if info.status in ("done", "failed"):
                return
            await asyncio.sleep(backoff.next_s())


def _summary_of(ended: JobInfo) -> VideoSummary:
    if ended.error:
        raise error_from(ended.error.to_dict())
    assert ended.summary
    return ended.summary
