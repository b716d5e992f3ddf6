"""The parts of one worker, put together from its settings."""

from time import monotonic

from starlette.requests import HTTPConnection

from mien.core.catalog import Catalog
from mien.core.face.finder import shared_finder
from mien.core.options import SessionOptions
from mien.errors import InvalidRequestError, OverloadedError
from mien.serving.admission.allowance import Allowance
from mien.serving.admission.budget import Budget
from mien.serving.admission.crowd import Crowd
from mien.serving.admission.observer import Observer
from mien.serving.admission.playback import Player
from mien.serving.metrics import Metrics
from mien.serving.sessions.service import Sessions
from mien.serving.settings import Settings
from mien.serving.stores.memory_store import MemoryStore
from mien.serving.stores.redis_store import RedisStore
from mien.serving.stores.store import Store

_SMALL_BYTES = 2**19
"""Webcam frames are smaller than this, and go on when large uploads have taken all the room."""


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
        self.crowd = Crowd(settings.threads + settings.max_queue)
        memory = Budget(settings.max_decoding_bytes, settings.max_queue + settings.max_videos)
        self.observer = Observer(settings, memory, self.crowd, self.metrics)
        self.player = Player(settings, memory, self.observer.right_of_way)
        self.sessions = Sessions(self.store, self.catalog, self.observer, self.crowd, self.metrics)
        self.streams = Allowance(settings.max_streams, "open streams")
        self.videos = Allowance(settings.max_videos, "videos")
        room = max(settings.max_buffered_bytes, 2 * settings.max_image_bytes)
        self.buffers = Allowance(room, "uploads", free=_SMALL_BYTES)
        self._drain_ends_s: float | None = None

    def begin_drain(self) -> None:
        self._drain_ends_s = self._drain_ends_s or monotonic() + self.settings.drain_s

    @property
    def has_drained(self) -> bool:
        return self._drain_ends_s is not None and monotonic() > self._drain_ends_s

    def check_running(self) -> None:
        """Long work calls this, to end with a refusal rather than be cut off when the server stops."""
        if self.has_drained:
            raise OverloadedError("The server is stopping. Send the request again.")

    def check_limits(self, options: SessionOptions) -> None:
        if options.max_faces > self.settings.max_faces:
            raise InvalidRequestError(f"max_faces: this server follows at most {self.settings.max_faces}.")

    async def close(self) -> None:
        await self.store.close()
        self.observer.close()
        self.player.close()


def worker_of(connection: HTTPConnection) -> Worker:
    worker: Worker = connection.app.state.worker
    return worker


def caller_of(connection: HTTPConnection) -> str:
    """Work that belongs to no session takes turns by the caller's address."""
    return connection.client.host if connection.client else ""
