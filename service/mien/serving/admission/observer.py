"""Decides where a picture is decoded and observed, so that live frames never wait behind heavy work.

There are three queues, each with its own turns:

brief   Webcam JPEGs with few faces, on the event loop: waking a thread would add a fifth to their time.
live    Other frames of sessions, up to a 4K JPEG or a 1080p PNG, on threads.
heavy   Stills, baselines and the remaining frames, on other threads; large ones within the memory budget.
"""

import asyncio
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from time import monotonic, perf_counter
from typing import Protocol

from mien.core.arrays import Grey
from mien.core.options import Stamp
from mien.core.pipeline.observe import ObservedFrame
from mien.errors import TooLargeError
from mien.media.images import EncodedImage
from mien.media.memory import reporting_lack_of_memory
from mien.media.webcam_jpeg import decode_webcam_jpeg, may_be_webcam_jpeg
from mien.serving.admission.callers import Lane
from mien.serving.admission.limits import Backlog
from mien.serving.admission.memory import Budget
from mien.serving.admission.priority import LivePriority
from mien.serving.admission.scheduler import Scheduler
from mien.serving.metrics import Metrics
from mien.serving.settings import Settings

PATIENCE_S = 30.0
"""How long work waits for memory before it is refused."""
_LIGHT_BYTES = 24_000_000
"""Decoding that takes no more memory than this takes a few hundredths of a second, and is not budgeted."""
_BRIEF_FACES, _LIVE_FACES = 4, 24
_BRIEF_AT_ONCE = 12
"""So many sessions' frames take each step together, which keeps that step's code and weights in the cache
and puts their writes in one round trip. It also makes each pass of the event loop as much longer."""
_QUIET_S = 1.0
"""With no frame for this long, there is no live session for a still to disturb."""


class WaitingFrame(Protocol):
    @property
    def image(self) -> bytes:
        """It may be replaced by a newer one until the work begins."""

    @property
    def stamp(self) -> Stamp: ...


@dataclass(frozen=True)
class _NeedsMemory:
    amount: int


class Observer:
    def __init__(self, settings: Settings, memory: Budget, backlog: Backlog, metrics: Metrics) -> None:
        self._memory, self._backlog, self._metrics = memory, backlog, metrics
        self._max_pixels = settings.max_pixels
        self.priority = LivePriority()
        queue = partial(Scheduler, settings.threads, settings.max_queue, metrics)
        self._brief = Scheduler(_BRIEF_AT_ONCE, settings.max_queue, metrics)
        self._live, self._heavy = queue(), queue(self.priority.yield_on_this_thread)
        self._aside = ThreadPoolExecutor(1, thread_name_prefix="aside")
        self._last_frame_s = self._hurried_s = -math.inf
        self._last_tenant = ""

    def keep_passes_short(self) -> None:
        """For the next second, frames go one at a time: a tenant must not wait behind another's dozen,
        and the event loop accepts only one new connection in each pass."""
        self._hurried_s = monotonic()

    async def look_at_frame[Seen](
        self,
        lane: Lane,
        frame: WaitingFrame,
        begin: Callable[[], Callable[[Grey], Seen]],
        *,
        max_faces: int,
        followed: int,
        at_once: bool = False,
    ) -> Seen:
        """`begin` is called when the frame's turn has come, and returns what to do with its pixels.

        With `at_once`, a small frame takes no turn of its own.
        """
        self._last_frame_s = now_s = monotonic()
        if lane.tenant != self._last_tenant:
            self._last_tenant = lane.tenant
            self.keep_passes_short()
        self._brief.resize(_BRIEF_AT_ONCE if now_s - self._hurried_s > _QUIET_S else 1)
        if max_faces <= _BRIEF_FACES and may_be_webcam_jpeg(frame.image):
            async with nullcontext() if at_once else self._brief.turn(lane):
                with self.priority:
                    pixels = self._decode_briefly(frame.image, is_sheet=bool(frame.stamp.regions))
                    if pixels is not None:
                        return self._look(pixels, begin())
        if followed <= _LIVE_FACES:
            # A large picture may hold a crowd, unless earlier frames or the session's limit say otherwise.
            allowed = _LIGHT_BYTES if followed or max_faces <= _LIVE_FACES else _LIGHT_BYTES // 2
            async with self._live.turn(lane):
                with self.priority:
                    seen = await self._look_within(allowed, self._live, frame.image, begin())
            if not isinstance(seen, _NeedsMemory):
                return seen
        # Heavy frames have a queue of their own to fill, and must not get other sessions' frames turned away.
        self._backlog.leave(lane)
        try:
            return await self.look_at_upload(lane, frame.image, begin())
        finally:
            self._backlog.enter(lane)

    async def look_at_still(
        self, lane: Lane, image: bytes, observe: Callable[[Grey, int], ObservedFrame], max_faces: int
    ) -> ObservedFrame:
        """Most small pictures hold few faces, so on a quiet worker each is first tried without a thread."""
        if monotonic() - self._last_frame_s > _QUIET_S and may_be_webcam_jpeg(image):
            async with self._brief.turn(lane):
                if (small := self._decode_briefly(image)) is not None:
                    few = self._look(small, lambda pixels: observe(pixels, min(max_faces, _BRIEF_FACES)))
                    if not few.ignored or max_faces <= _BRIEF_FACES:
                        return few
        return await self.look_at_upload(lane, image, lambda pixels: observe(pixels, max_faces))

    async def look_at_upload[Seen](self, lane: Lane, image: bytes, observe: Callable[[Grey], Seen]) -> Seen:
        """Decode any picture and observe it, away from live frames. Callers in other lanes take turns."""
        with self._memory.share() as memory:
            while True:
                async with self._heavy.turn(lane):
                    allowed = max(memory.amount, _LIGHT_BYTES)
                    seen = await self._look_within(allowed, self._heavy, image, observe)
                if not isinstance(seen, _NeedsMemory):
                    return seen
                if seen.amount > self._memory.limit:
                    raise TooLargeError(
                        f"The picture takes about {seen.amount / 1e6:,.0f} MB to decode, and this server "
                        f"allows {self._memory.limit / 1e6:,.0f} MB. Scale it down, or send a plain JPEG."
                    )
                await memory.grow_to(seen.amount, PATIENCE_S)

    async def run_heavy[Seen](self, lane: Lane, work: Callable[[], Seen], memory_bytes: int) -> Seen:
        """For other work that would hold the event loop up."""
        with self._memory.share() as memory:
            await memory.grow_to(min(memory_bytes, self._memory.limit), PATIENCE_S)
            async with self._heavy.turn(lane):
                return await self._heavy.run(work)

    async def run_aside[Seen](self, work: Callable[[], Seen]) -> Seen:
        """For the rest of a frame that has had its turn, and so must neither queue again nor be refused."""
        return await asyncio.get_running_loop().run_in_executor(self._aside, work)

    def close(self) -> None:
        self._aside.shutdown(cancel_futures=True)
        self._live.close()
        self._heavy.close()

    async def _look_within[Seen](
        self, memory_bytes: int, queue: Scheduler, image: bytes, observe: Callable[[Grey], Seen]
    ) -> Seen | _NeedsMemory:
        def work() -> Seen | _NeedsMemory:
            opened = EncodedImage(image, self._max_pixels)
            if opened.memory_bytes > memory_bytes:
                return _NeedsMemory(opened.memory_bytes)
            with self._metrics.decoding.time():
                pixels = opened.decode()
            return self._look(pixels, observe)

        return await queue.run(work)

    def _decode_briefly(self, image: bytes, *, is_sheet: bool = False) -> Grey | None:
        began = perf_counter()
        with reporting_lack_of_memory:
            pixels = decode_webcam_jpeg(image, self._max_pixels, is_sheet=is_sheet)
        if pixels is not None:
            self._metrics.decoding.observe(perf_counter() - began)
        return pixels

    def _look[Seen](self, pixels: Grey, observe: Callable[[Grey], Seen]) -> Seen:
        began = perf_counter()
        with reporting_lack_of_memory:
            seen = observe(pixels)
        self._metrics.observing.observe(perf_counter() - began)
        return seen
