"""Delivers the outboxes of sessions and jobs to their tenants' webhooks: in order, and at least once.

The worker that wrote a message sends it at once. If that worker dies, housekeeping on another finds the
outbox among the records that are `DUE`, and takes it over when the lease has run out.
"""

import asyncio
import hashlib
import json
import logging
import secrets
import time
from collections.abc import Mapping
from contextlib import suppress
from contextvars import Context
from typing import Any

from mien.client.webhooks import CONNECTIONS, Answer
from mien.errors import StoreUnavailableError
from mien.serving.metrics import Metrics
from mien.serving.settings import Settings
from mien.serving.stores.store import Store
from mien.serving.tenants import Tenant

DUE = "due"
"""The set of records that may have a message to send or an episode to end, each as `<name> <tenant>`."""
_SOONEST_LOOK_MS = 2000
"""Longer than a write may take, so that nobody finds nothing and forgets the record just before it is in."""
_MESSAGE_FORMAT = 1
_logger = logging.getLogger(__name__)


def message_of(body: Mapping[str, Any], place: object, now_ms: float) -> bytes:
    """As an outbox holds it. `place` tells it from other messages of its record that have the same body."""
    text = json.dumps(body, separators=(",", ":")).encode()
    digest = hashlib.sha256(b"%a %s" % (place, text)).hexdigest()[:32].encode()
    return b"%d %d msg_%s %s" % (_MESSAGE_FORMAT, now_ms, digest, text)


class Webhooks:
    def __init__(self, settings: Settings, store: Store, metrics: Metrics) -> None:
        self._store = store
        self._senders = {
            tenant.name: _Sender(tenant, store, metrics, settings.lease_s)
            for tenant in settings.all_tenants
            if tenant.webhook_url
        }

    async def expect(self, name: str, tenant: Tenant) -> None:
        """Call it before a write that adds messages or begins an episode, since the worker may die after."""
        await self._store.sets.add(DUE, f"{name} {tenant.name}", _SOONEST_LOOK_MS)

    def send(self, name: str, tenant: Tenant) -> None:
        """Begins to empty the record's outbox, and returns at once."""
        if sender := self._senders.get(tenant.name):
            sender.wake(name)

    def measure(self) -> None:
        for sender in self._senders.values():
            sender.measure()

    async def close(self) -> None:
        await asyncio.gather(*(sender.close() for sender in self._senders.values()))


class _Sender:
    """One tenant's, with connections of its own, so that a slow receiver holds up no other."""

    def __init__(self, tenant: Tenant, store: Store, metrics: Metrics, lease_s: float) -> None:
        receiver = tenant.receiver()
        assert receiver
        self._receiver, self._tenant = receiver, tenant.name
        self._records, self._metrics = store.records, metrics
        self._id, self._lease_ms = secrets.token_hex(8), round(1000 * lease_s)
        self._places = asyncio.Semaphore(CONNECTIONS)
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._woken: set[str] = set()
        self._written_s: dict[str, float] = {}
        self._is_failing = False

    def wake(self, name: str) -> None:
        self._woken.add(name)
        if name not in self._tasks:
            # A context of its own, or its log lines would carry the id of the request that woke it.
            self._tasks[name] = asyncio.create_task(self._empty(name), context=Context())

    def measure(self) -> None:
        oldest_s = min(self._written_s.values(), default=time.time())
        self._metrics.webhook_lag.labels(self._tenant).set(max(time.time() - oldest_s, 0))

    async def close(self) -> None:
        """A receiver that is up gets the rest now, in place of waiting for another worker."""
        if tasks := list(self._tasks.values()):
            for task in (await asyncio.wait(tasks, timeout=1))[1]:
                task.cancel()

    async def _empty(self, name: str) -> None:
        try:
            with suppress(StoreUnavailableError):
                while name in self._woken:
                    self._woken.discard(name)
                    while await self._send_some(name):
                        pass
        finally:
            del self._tasks[name]
            self._woken.discard(name)
            self._written_s.pop(name, None)

    async def _send_some(self, name: str) -> bool:
        """Whether more are left. It gives its place up when other outboxes are waiting for one."""
        async with self._places:
            message = await self._records.next_message(name, self._id, self._lease_ms)
            while message and await self._send_within_lease(name, message):
                message = await self._records.next_message(name, self._id, self._lease_ms, message)
                if len(self._tasks) > CONNECTIONS:
                    return message is not None
        return False

    async def _send_within_lease(self, name: str, message: bytes) -> bool:
        """False if the outbox has passed to another worker meanwhile, or has lost the message."""
        sending = asyncio.create_task(self._send(name, message))
        try:
            while not (await asyncio.wait([sending], timeout=self._lease_ms / 3000))[0]:
                if await self._records.next_message(name, self._id, self._lease_ms) != message:
                    return False
            sending.result()
            return True
        finally:
            sending.cancel()

    async def _send(self, name: str, message: bytes) -> None:
        _, written_ms, message_id, body = message.split(b" ", 3)
        written_s = self._written_s[name] = int(written_ms) / 1000
        answer = await self._receiver.deliver(message_id.decode(), body, self._pause)
        self._metrics.webhooks.labels("delivered" if answer.is_taken else "dropped", self._tenant).inc()
        if answer.is_taken:
            self._is_failing = False
            self._metrics.webhook_delay.labels(self._tenant).observe(time.time() - written_s)
        else:
            self._warn("A webhook refuses an event, which is dropped", answer)

    async def _pause(self, answer: Answer, seconds: float) -> None:
        self._metrics.webhooks.labels("failed", self._tenant).inc()
        if not self._is_failing:
            self._warn("A webhook failed. Its events are kept, and it is tried again", answer)
        self._is_failing = True
        await asyncio.sleep(seconds)

    def _warn(self, words: str, answer: Answer) -> None:
        _logger.warning(words, extra={"tenant": self._tenant, "cause": answer.words})
