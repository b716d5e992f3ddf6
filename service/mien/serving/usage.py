"""Counts what each tenant has had analysed."""

import asyncio
from collections import defaultdict
from contextlib import suppress
from typing import Literal

from mien.core.resources import Usage
from mien.errors import StoreUnavailableError
from mien.serving.metrics import Metrics
from mien.serving.stores.store import Store

_SAVE_EVERY_S = 0.2
"""A command for each frame would add a twentieth to its cost. A worker that is killed loses this much."""
_COUNTERS = ("frames", "stills", "video_seconds")
_SOURCES = {"session": "frames", "image": "stills"}


class UsageMeter:
    def __init__(self, store: Store, metrics: Metrics) -> None:
        self._store, self._metrics = store, metrics
        self._unsaved = defaultdict[tuple[str, str], float](float)
        self._has_unsaved = asyncio.Event()

    def count_frames(
        self, tenant: str, source: Literal["session", "image", "video"], frames: int = 1
    ) -> None:
        self._metrics.frames.labels(source, tenant).inc(frames)
        if source in _SOURCES:
            self._add(tenant, _SOURCES[source], frames)

    def count_video(self, tenant: str, seconds: float) -> None:
        self._add(tenant, "video_seconds", seconds)

    async def totals(self, tenant: str) -> Usage:
        """It waits for every worker to save, and so covers all that was answered before the call."""
        await asyncio.sleep(1.5 * _SAVE_EVERY_S)
        frames, stills, seconds = await self._store.counters(f"usage:{tenant}", _COUNTERS)
        return Usage(round(frames), round(stills), round(seconds, 3))

    async def keep_saving(self) -> None:
        while await self._has_unsaved.wait():
            await asyncio.sleep(_SAVE_EVERY_S)
            await self.save()

    async def save(self) -> None:
        with suppress(StoreUnavailableError):
            for (tenant, counter), amount in list(self._unsaved.items()):
                await self._store.increment(f"usage:{tenant}", counter, amount)
                self._add(tenant, counter, -amount)

    def _add(self, tenant: str, counter: str, amount: float) -> None:
        self._unsaved[tenant, counter] += amount
        if not self._unsaved[tenant, counter]:
            del self._unsaved[tenant, counter]
        (self._has_unsaved.set if self._unsaved else self._has_unsaved.clear)()
