"""What every worker does once a second, so that no session or job depends on the worker that began it."""

import asyncio
import errno
import logging
import os
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from mien.errors import LaterFormatError, OverloadedError, StoreUnavailableError
from mien.serving.stores.store import let_frames_pass
from mien.serving.webhooks import DUE

if TYPE_CHECKING:
    from mien.serving.worker import Worker

_EVERY_S = 1.0
_MEMORY_EVERY_S = 5.0
"""Sooner than any scrape."""
_DUE_AT_ONCE, _MOST_ROUNDS = 100, 5
_FOR_ANOTHER_WORKER = 0
"""It is due again at once, so whichever worker looks next gets it."""
_SENDING_LOOK_MS = 2000
"""How often an outbox that has messages is checked for a sender."""
_logger = logging.getLogger(__name__)

_Step = Callable[[], Awaitable[None]]


class Housekeeping:
    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._tenants = {tenant.name: tenant for tenant in worker.settings.all_tenants}
        self._loop_s, self._process_s = time.thread_time(), time.process_time()
        self._lacks_files = False

    async def run(self) -> None:
        """Each chore has a loop of its own, so that a slow bucket holds up no webhook."""
        worker = self._worker
        chores = (self._measure, self._check_store, self._attend_to_due, worker.versions.index.sweep)
        await asyncio.gather(
            *map(_repeat, (*chores, worker.jobs.sweep)),
            _repeat(worker.queue.tend, worker.queue.wait_for_news),
            _repeat(self._measure_store, partial(asyncio.sleep, _MEMORY_EVERY_S)),
        )

    async def _measure(self) -> None:
        metrics, loop_s, process_s = self._worker.metrics, time.thread_time(), time.process_time()
        metrics.busy.labels("loop").inc(loop_s - self._loop_s)
        metrics.busy.labels("threads").inc(max(process_s - self._process_s - (loop_s - self._loop_s), 0))
        self._loop_s, self._process_s = loop_s, process_s
        self._worker.webhooks.measure()
        self._check_open_files()

    def _check_open_files(self) -> None:
        """The event loop drops new connections without a word when it has no descriptor for them."""
        try:
            os.close(os.open(os.devnull, os.O_RDONLY))
            self._lacks_files = False
        except OSError as error:
            if error.errno in (errno.EMFILE, errno.ENFILE) and not self._lacks_files:
                _logger.error(
                    "The limit on open files is reached, so connections are refused. Raise `ulimit -n`."
                )
            self._lacks_files = True

    async def _measure_store(self) -> None:
        self._worker.metrics.store_memory.set(await self._worker.store.memory_share() or 0)

    async def _check_store(self) -> None:
        is_up = False
        try:
            await self._worker.store.check()
            is_up = True
        finally:
            self._worker.metrics.store_up.set(is_up)

    async def _attend_to_due(self) -> None:
        sets, lease_ms = self._worker.store.sets, round(1000 * self._worker.settings.lease_s)
        for _ in range(_MOST_ROUNDS):
            due, claimed_ms = await sets.claim_due(DUE, lease_ms, _DUE_AT_ONCE)
            for entry in due:
                # A shard that is down must not hold up the others. The claim then runs out by itself.
                with suppress(StoreUnavailableError):
                    await sets.settle(DUE, entry, claimed_ms, await self._attend_to(*entry.split(" ")))
                await let_frames_pass()
            if len(due) < _DUE_AT_ONCE:
                return

    async def _attend_to(self, name: str, tenant_name: str) -> float | None:
        """Returns in how many milliseconds to look again, if at all."""
        worker, records, (kind, _, record_id) = self._worker, self._worker.store.records, name.partition(":")
        if (tenant := self._tenants.get(tenant_name)) is None:
            # While a new tenant is rolled out, other workers know it. Its records expire in the end.
            is_there = await records.has_messages(name) or await records.time_left_ms(name)
            return _FOR_ANOTHER_WORKER if is_there else None
        try:
            idle_in_ms = await worker.sessions.end_if_abandoned(record_id) if kind == "session" else None
        except LaterFormatError:
            return _FOR_ANOTHER_WORKER
        if await records.has_messages(name):
            worker.webhooks.send(name, tenant)
            return _SENDING_LOOK_MS
        return idle_in_ms


async def _repeat(chore: _Step, pause: _Step = lambda: asyncio.sleep(_EVERY_S)) -> None:
    while True:
        try:
            await chore()
        except StoreUnavailableError, OverloadedError:
            # The store has logged the cause.
            pass
        except Exception:
            _logger.exception("A chore failed, and will be tried again")
        await pause()
