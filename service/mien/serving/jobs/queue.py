"""Hands jobs to workers, through Docket: a task queue on Redis streams, or in memory where there is no Redis.

Docket gives a job to one worker, and to another if that one falls silent. It is first in, first out, so
each tenant has only as many jobs in it as there are workers, and the rest are fed in as those end.
"""

import asyncio
import importlib
import logging
from collections import Counter
from contextlib import suppress
from contextvars import Context
from datetime import timedelta
from typing import TYPE_CHECKING

from redis import RedisError
from redis.exceptions import RedisClusterException

from mien.errors import OverloadedError, StoreUnavailableError
from mien.serving.jobs.runner import JobRunner
from mien.serving.jobs.service import Entry, Jobs
from mien.serving.metrics import Metrics
from mien.serving.settings import Settings
from mien.serving.stores.redis_store import RedisStore
from mien.serving.stores.store import Store

if TYPE_CHECKING:
    from docket import Docket

_TASK = "analyze"
_LOOK_S, _JOBS_ONLY_LOOK_S = 1.0, 0.2
"""How soon a worker hears of a job that another took, as all are for one that only runs them."""
_STOP_S = 5
"""For the running job to write its checkpoint. If it cannot, another worker goes on from the one before."""
_REDIS_FAULTS = (RedisError, RedisClusterException, OSError)
_logger = logging.getLogger(__name__)


class JobQueue:
    def __init__(
        self, settings: Settings, store: Store, jobs: Jobs, runner: JobRunner, metrics: Metrics
    ) -> None:
        self._settings, self._store, self._metrics = settings, store, metrics
        self._jobs, self._runner, self._has_news = jobs, runner, asyncio.Event()
        self._docket: Docket | None = None
        self._working: asyncio.Task[None] | None = None

    async def tend(self) -> None:
        """Feeds the queue, and so also mends one that has lost a job."""
        unfinished = await self._jobs.unfinished()
        counts = Counter(entry.tenant for entry in unfinished)
        for tenant in self._jobs.tenants:
            self._metrics.jobs_unfinished.labels(tenant).set(counts[tenant])
        own = [entry for entry in unfinished if entry.storage == self._jobs.storage.id]
        # The queue's libraries take half a second to load, which a server that never gets a job is spared.
        is_wanted = self._settings.jobs == "only" or (own and self._settings.jobs == "on")
        if is_wanted and not self._runner.is_stopping and (self._working is None or self._working.done()):
            self._working = asyncio.create_task(self._work(), context=Context())
        if self._settings.jobs != "off":
            with suppress(*_REDIS_FAULTS):
                self._metrics.jobs_queued.set(max(len(own) - await self._feed(own), 0))

    def wake(self) -> None:
        """A job has been submitted here."""
        if self._settings.jobs != "off":
            self._has_news.set()

    async def wait_for_news(self) -> None:
        """Until it is time to `tend` again."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_JOBS_ONLY_LOOK_S if self._settings.jobs == "only" else _LOOK_S):
                await self._has_news.wait()
        self._has_news.clear()

    def stop(self) -> None:
        """The running job goes back to the queue, and no other is taken."""
        if self._working and not self._runner.is_stopping:
            self._working.cancel()
        self._runner.is_stopping = True

    async def close(self) -> None:
        self.stop()
        if self._working:
            await asyncio.wait([self._working], timeout=_STOP_S)

    async def _feed(self, unfinished: list[Entry]) -> int:
        """Returns how many are running."""
        if not (unfinished and (docket := self._docket)):
            return 0
        snapshot, places = await docket.snapshot(), Counter[str]()
        known = {task.key for task in (*snapshot.running, *snapshot.future)}
        for entry in unfinished:
            places[entry.tenant] += 1
            if places[entry.tenant] <= max(len(snapshot.workers), 1) and _key(entry) not in known:
                await docket.add(_TASK, key=_key(entry))(*entry)
        return len(snapshot.running)

    async def _work(self) -> None:
        await asyncio.to_thread(importlib.import_module, "docket")
        from docket import Docket, Worker

        name = f"mien:queue:{self._jobs.storage.id}"
        try:
            async with Docket(name, await self._url(), execution_ttl=timedelta(0)) as docket:
                docket.register(self._run, [_TASK])
                self._docket = docket
                self.wake()
                # Videos share one thread, so a second job here would only be kept from an idle worker.
                async with Worker(
                    docket,
                    concurrency=1,
                    redelivery_timeout=timedelta(seconds=self._settings.lease_s),
                    reconnection_delay=timedelta(seconds=1),
                    scheduling_resolution=timedelta(seconds=5),
                    schedule_automatic_tasks=False,
                ) as worker:
                    await worker.run_forever()
        except (*_REDIS_FAULTS, StoreUnavailableError, ExceptionGroup) as error:
            _logger.warning("The queue of jobs is unavailable", extra={"cause": type(error).__name__})
        finally:
            self._docket = None

    async def _url(self) -> str:
        settings = self._settings
        if not (
            settings.redis_url
            and isinstance(self._store, RedisStore)
            and (settings.storage_url or settings.scratch)
        ):
            return "memory://"
        url = settings.redis_url.get_secret_value()
        return url.replace("://", "+cluster://", 1) if await self._store.link.is_cluster() else url

    async def _run(self, job_id: str, tenant: str, storage: str) -> None:
        async def must_give_way() -> bool:
            with suppress(*_REDIS_FAULTS):
                waiting = (await self._docket.snapshot()).future if self._docket else []
                return any(task.key.partition(":")[0] != tenant for task in waiting)
            return False

        try:
            with self._metrics.jobs_running.track_inprogress():
                await self._runner.run(Entry(job_id, tenant, storage), must_give_way)
            await self.tend()
        except StoreUnavailableError, OverloadedError:
            # The job is still among the unfinished ones, and so is fed in again.
            pass
        except Exception:
            _logger.exception("A job's worker failed", extra={"tenant": tenant})


def _key(entry: Entry) -> str:
    return f"{entry.tenant}:{entry.id}"
