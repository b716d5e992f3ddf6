"""The parts of one worker, put together from its settings."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from time import monotonic

from mien.core.catalog import Catalog
from mien.core.face.finder import shared_finder
from mien.core.options import SessionOptions
from mien.errors import InvalidRequestError, OverloadedError, StoreUnavailableError
from mien.serving.admission.limits import Limits
from mien.serving.admission.memory import Budget
from mien.serving.admission.observer import Observer
from mien.serving.admission.playback import Player
from mien.serving.housekeeping import Housekeeping
from mien.serving.jobs.queue import JobQueue
from mien.serving.jobs.runner import JobRunner
from mien.serving.jobs.service import Jobs
from mien.serving.metrics import Metrics
from mien.serving.sessions.frames import FrameIntake
from mien.serving.sessions.service import Sessions
from mien.serving.sessions.versions import SessionVersions
from mien.serving.settings import Settings
from mien.serving.stores.memory_store import MemoryStore
from mien.serving.stores.redis_store import RedisStore
from mien.serving.stores.store import Store
from mien.serving.usage import UsageMeter
from mien.serving.webhooks import Webhooks


class Worker:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.catalog, self.metrics = settings, Catalog(settings.model_dir), Metrics()
        catalog, metrics = self.catalog, self.metrics
        shared_finder()
        store: Store = (
            RedisStore(settings.redis_url.get_secret_value()) if settings.redis_url else MemoryStore()
        )
        self.store, self.usage = store, UsageMeter(store, metrics)
        self.webhooks = Webhooks(settings, store, metrics)

        self.limits = Limits(settings, metrics)
        memory = Budget(settings.max_decoding_bytes, settings.max_queue + settings.max_videos)
        self.observer = Observer(settings, memory, self.limits.backlog, metrics)
        self.player = Player(settings, memory, self.observer, self.limits)

        self.versions = SessionVersions(settings, store, catalog, self.observer, self.webhooks, metrics)
        self.sessions = Sessions(store, self.versions, catalog, self.observer)
        self.frames = FrameIntake(
            settings, self.versions, self.observer, self.limits.backlog, self.usage, metrics
        )

        self.jobs = Jobs(settings, store, self.webhooks, metrics)
        self.queue = JobQueue(
            settings, store, self.jobs, JobRunner(self.jobs, catalog, self.player, self.usage), metrics
        )
        self._drain_ends_s: float | None = None

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        # A fault is logged now rather than at the first request, but Redis may yet come up.
        with suppress(StoreUnavailableError):
            await self.store.check()
        self.metrics.workers.set(1)
        self.metrics.begin_at_zero(tenant.name for tenant in self.settings.all_tenants)
        tasks = [asyncio.create_task(work) for work in (Housekeeping(self).run(), self.usage.keep_saving())]
        yield
        for task in tasks:
            task.cancel()
        await self.queue.close()
        await asyncio.gather(self.usage.save(), self.webhooks.close())
        await self.jobs.close()
        await self.store.close()
        self.observer.close()
        self.player.close()

    def begin_drain(self) -> None:
        self._drain_ends_s = self._drain_ends_s or monotonic() + self.settings.drain_s
        self.queue.stop()

    @property
    def is_draining(self) -> bool:
        return self._drain_ends_s is not None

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
