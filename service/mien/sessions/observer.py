"""Runs the heavy half of a frame off the event loop."""

from collections.abc import Callable
from time import perf_counter
from typing import TypeVar

from mien.arrays import Grey
from mien.media.images import decode_image
from mien.sessions.metrics import Metrics
from mien.sessions.scheduler import Scheduler

_Seen = TypeVar("_Seen")


class Observer:
    def __init__(self, scheduler: Scheduler, max_pixels: int, metrics: Metrics) -> None:
        self._scheduler, self._max_pixels, self._metrics = scheduler, max_pixels, metrics

    async def look(self, lane: str, image: bytes, observe: Callable[[Grey], _Seen]) -> _Seen:
        """Decode `image` and observe it, in one hop to a thread."""

        def work() -> _Seen:
            began = perf_counter()
            pixels = decode_image(image, self._max_pixels)
            decoded = perf_counter()
            seen = observe(pixels)
            self._metrics.decoding.observe(decoded - began)
            self._metrics.observing.observe(perf_counter() - decoded)
            return seen

        return await self._scheduler.run(lane, work)
