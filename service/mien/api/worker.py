"""The parts of one worker, put together from its settings."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from starlette.requests import HTTPConnection

from mien.catalog import Catalog
from mien.errors import InvalidRequestError, OverloadedError
from mien.face.finder import shared_finder
from mien.options import SessionOptions
from mien.sessions.memory_store import MemoryStore
from mien.sessions.metrics import Metrics
from mien.sessions.observer import Observer
from mien.sessions.redis_store import RedisStore
from mien.sessions.scheduler import Scheduler
from mien.sessions.service import Sessions
from mien.sessions.store import Store
from mien.settings import Settings


class Allowance:
    """A limited number of something, refused at once when it has run out."""

    def __init__(self, limit: int, things: str) -> None:
        self._left, self._things = limit, things

    @contextmanager
    def hold(self, amount: int = 1) -> Iterator[None]:
        if amount > self._left:
            raise OverloadedError(f"The server has as many {self._things} as it can take. Try again shortly.")
        self._left -= amount
        try:
            yield
        finally:
            self._left += amount


class Worker:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.catalog = Catalog(settings.model_dir)
        shared_finder()
        self.metrics = Metrics()
        self.store: Store = (
            RedisStore(settings.redis_url.get_secret_value(), settings.max_sessions)
            if settings.redis_url
            else MemoryStore(settings.max_sessions)
        )
        self._scheduler = Scheduler(settings.threads, settings.max_queue, self.metrics)
        self.observer = Observer(self._scheduler, settings.max_pixels, self.metrics)
        self.sessions = Sessions(self.store, self.catalog, self.observer, self.metrics)
        # Videos take turns on one thread of their own, so that live frames never queue behind them.
        self.video_thread = ThreadPoolExecutor(1, thread_name_prefix="video")
        self.streams = Allowance(settings.max_streams, "open streams")
        self.videos = Allowance(settings.max_videos, "videos")
        self.buffers = Allowance(max(settings.max_buffered_bytes, 2 * settings.max_image_bytes), "uploads")

    def check_limits(self, options: SessionOptions) -> None:
        if options.max_faces > self.settings.max_faces:
            raise InvalidRequestError(f"max_faces: this server follows at most {self.settings.max_faces}.")

    async def close(self) -> None:
        await self.store.close()
        self._scheduler.close()
        self.video_thread.shutdown(cancel_futures=True)


def worker_of(connection: HTTPConnection) -> Worker:
    worker: Worker = connection.app.state.worker
    return worker
