"""The blocking client: the asyncio one, on a thread of its own."""

import asyncio
import threading
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator, Iterator
from concurrent.futures import Future
from contextlib import AsyncExitStack, contextmanager
from functools import wraps
from typing import Any, Concatenate, Self

from mien.client.asynchronous import DEFAULT_URL, JPEG_QUALITY, PATIENCE_S, AsyncClient
from mien.client.jobs import AsyncJob
from mien.client.sessions import AsyncSession
from mien.client.video import AsyncVideoAnalysis
from mien.core.options import ServedChoices, VideoArguments, keywords_of, source_and_keywords_of
from mien.core.resources import JobInfo
from mien.core.results import FrameResult, VideoSummary
from mien.media.sources import ImageSource, VideoSource


class _Blocking[Inner]:
    def __init__(self, inner: Inner, loop: asyncio.AbstractEventLoop) -> None:
        self._inner, self._loop = inner, loop

    def _wait[Reply](self, call: Coroutine[Any, Any, Reply]) -> Reply:
        if self._loop.is_closed():
            call.close()
            raise RuntimeError("The client is closed.")
        pending = asyncio.run_coroutine_threadsafe(call, self._loop)
        try:
            return pending.result()
        finally:
            pending.cancel()

    def _iterate[Item](self, items: AsyncGenerator[Item]) -> Generator[Item]:
        step: asyncio.Task[Any] | None = None

        async def next_item() -> Item | None:
            nonlocal step
            step = asyncio.current_task()
            return await anext(items, None)

        async def close() -> None:
            # After Ctrl-C the step is still being cancelled, and a running generator cannot be closed.
            if step:
                await asyncio.wait([step])
            await items.aclose()

        try:
            while (item := self._wait(next_item())) is not None:
                yield item
        finally:
            if self._loop.is_running():
                self._wait(close())


def _iterating[Inner, **Arguments, Item](
    method: Callable[Concatenate[Inner, Arguments], AsyncGenerator[Item]],
) -> Callable[Concatenate[_Blocking[Inner], Arguments], Generator[Item]]:
    @wraps(method)
    def call(self: _Blocking[Inner], /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Generator[Item]:
        return self._iterate(method(self._inner, *args, **kwargs))

    return call


def _blocking[Inner, **Arguments, Reply](
    method: Callable[Concatenate[Inner, Arguments], Coroutine[Any, Any, Reply]],
) -> Callable[Concatenate[_Blocking[Inner], Arguments], Reply]:
    @wraps(method)
    def call(self: _Blocking[Inner], /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Reply:
        return self._wait(method(self._inner, *args, **kwargs))

    return call


async def _cancel_other_tasks() -> None:
    others = asyncio.all_tasks() - {asyncio.current_task()}
    for task in others:
        task.cancel()
    await asyncio.gather(*others, return_exceptions=True)


class RemoteSession(_Blocking[AsyncSession]):
    """An `AsyncSession` whose methods wait for their answer."""

    frame = _blocking(AsyncSession.frame)
    frames = _iterating(AsyncSession.frames)
    set_baseline = _blocking(AsyncSession.set_baseline)
    forget_baseline = _blocking(AsyncSession.forget_baseline)
    summary = _blocking(AsyncSession.summary)
    finish = _blocking(AsyncSession.finish)
    events = _blocking(AsyncSession.events)
    follow = _iterating(AsyncSession.follow)
    results = _blocking(AsyncSession.results)
    table = _blocking(AsyncSession.table)
    catch_up = _blocking(AsyncSession.catch_up)
    delete = _blocking(AsyncSession.delete)
    close = _blocking(AsyncSession.close)

    def submit(self, image: ImageSource, **options: Any) -> Future[FrameResult]:
        """As `frame`, but it returns at once. Leave the image unchanged until the future is done."""
        return asyncio.run_coroutine_threadsafe(self._inner.frame(image, **options), self._loop)

    @property
    def id(self) -> str:
        return self._inner.id

    @property
    def token(self) -> str | None:
        return self._inner.token

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class RemoteJob(_Blocking[AsyncJob]):
    """An `AsyncJob` whose methods wait for their answer. `on_progress` is called on the client's thread."""

    info = _blocking(AsyncJob.info)
    wait = _blocking(AsyncJob.wait)
    table = _blocking(AsyncJob.table)
    delete = _blocking(AsyncJob.delete)

    @property
    def id(self) -> str:
        return self._inner.id

    def results(self, on_progress: Callable[[JobInfo], object] | None = None) -> Generator[FrameResult]:
        """Each frame's, as the server has them ready. If the job fails, its error follows the last."""
        for batch in self._iterate(self._inner.batches(on_progress)):
            yield from batch


class RemoteVideoAnalysis(_Blocking[AsyncVideoAnalysis]):
    """Iterate over it once for the frame results, then ask for the summary."""

    def __iter__(self) -> Iterator[FrameResult]:
        for batch in self._iterate(self._inner.batches):
            yield from batch

    def summary(self) -> VideoSummary:
        return self._inner.summary()


class Client(_Blocking[AsyncClient]):
    """Takes the arguments of `AsyncClient`, and works inside notebooks too."""

    models = _blocking(AsyncClient.models)
    image = _blocking(AsyncClient.image)
    video = _blocking(AsyncClient.video)
    sessions = _blocking(AsyncClient.sessions)
    usage = _blocking(AsyncClient.usage)
    teach_gesture = _blocking(AsyncClient.teach_gesture)

    def __init__(
        self,
        url: str = DEFAULT_URL,
        *,
        api_key: str | None = None,
        model: str = "default",
        patience_s: float = PATIENCE_S,
        jpeg_quality: int | None = JPEG_QUALITY,
        regions: bool = True,
    ) -> None:
        inner = AsyncClient(
            url,
            api_key=api_key,
            model=model,
            patience_s=patience_s,
            jpeg_quality=jpeg_quality,
            regions=regions,
        )
        super().__init__(inner, asyncio.new_event_loop())
        # The loop keeps running between calls, so that the server's pings are answered.
        self._thread = threading.Thread(target=self._loop.run_forever, name="mien-client", daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @source_and_keywords_of(VideoArguments)
    @contextmanager
    def open_video(self, video: VideoSource, **options: Any) -> Iterator[RemoteVideoAnalysis]:
        """For long videos: gives each frame's result as it comes, and keeps none."""
        opened = AsyncExitStack()
        analysis = self._wait(opened.enter_async_context(self._inner.open_video(video, **options)))
        try:
            yield RemoteVideoAnalysis(analysis, self._loop)
        finally:
            self._wait(opened.aclose())

    @keywords_of(ServedChoices)
    def session(self, **options: Any) -> RemoteSession:
        return RemoteSession(self._wait(self._inner.session(**options)), self._loop)

    def resume(self, session_id: str) -> RemoteSession:
        """Carry on with a session that was begun elsewhere."""
        return RemoteSession(self._wait(self._inner.resume(session_id)), self._loop)

    def submit_job(self, video: VideoSource | None = None, **options: Any) -> RemoteJob:
        """As `AsyncClient.submit_job`."""
        return RemoteJob(self._wait(self._inner.submit_job(video, **options)), self._loop)

    def job(self, job_id: str) -> RemoteJob:
        """One that was submitted earlier, or elsewhere."""
        return RemoteJob(self._inner.job(job_id), self._loop)

    def close(self) -> None:
        """Whatever is still awaited, such as a frame that was submitted, is cancelled."""
        if not self._loop.is_closed():
            self._wait(_cancel_other_tasks())
            self._wait(self._inner.close())
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()
