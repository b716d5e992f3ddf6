"""Schedules and times the heavy half of a frame."""

from collections.abc import Callable
from time import perf_counter
from typing import TypeVar

from mien.arrays import Grey
from mien.media.images import EncodedImage
from mien.metrics import Metrics
from mien.pipeline.observe import ObservedFrame
from mien.scheduling.scheduler import Scheduler

_QUICK_FACES = 4
_Seen = TypeVar("_Seen")


class Observer:
    def __init__(self, scheduler: Scheduler, max_pixels: int, metrics: Metrics) -> None:
        self._scheduler, self._max_pixels, self._metrics = scheduler, max_pixels, metrics
        self.turn = scheduler.turn

    async def look(self, image: bytes, observe: Callable[[Grey], _Seen], max_faces: int) -> _Seen:
        """Decode `image` and observe up to `max_faces` faces in it. Call it within a `turn`."""
        opened = EncodedImage.if_quick(image, self._max_pixels) if max_faces <= _QUICK_FACES else None
        return await self._run(image, opened, observe)

    async def look_for_all(
        self, image: bytes, observe: Callable[[Grey, int], ObservedFrame], max_faces: int
    ) -> ObservedFrame:
        """Most small pictures hold few faces, so each is first tried as one that needs no thread."""
        if opened := EncodedImage.if_quick(image, self._max_pixels):
            few = await self._run(image, opened, lambda pixels: observe(pixels, min(max_faces, _QUICK_FACES)))
            if not few.ignored:
                return few
        return await self._run(image, None, lambda pixels: observe(pixels, max_faces))

    async def _run(
        self, image: bytes, opened: EncodedImage | None, observe: Callable[[Grey], _Seen]
    ) -> _Seen:
        def work() -> _Seen:
            began = perf_counter()
            pixels = (opened or EncodedImage(image, self._max_pixels)).decode()
            decoded = perf_counter()
            seen = observe(pixels)
            self._metrics.decoding.observe(decoded - began)
            self._metrics.observing.observe(perf_counter() - decoded)
            return seen

        return await self._scheduler.run(work, brief=opened is not None)
