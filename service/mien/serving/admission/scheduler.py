"""Shares a few threads fairly, and refuses what cannot wait."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from time import perf_counter

from mien.errors import OverloadedError
from mien.media.memory import reporting_lack_of_memory
from mien.serving.admission.callers import Lane
from mien.serving.metrics import Metrics


def at_capacity() -> OverloadedError:
    return OverloadedError("The server is at capacity. Wait a second and send the frame again.")


class Scheduler:
    """Waiting work stands in lanes, one for each session or caller. Tenants take turns, as do their lanes."""

    def __init__(
        self, threads: int, max_queue: int, metrics: Metrics, on_each_thread: Callable[[], None] | None = None
    ) -> None:
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix="observe", initializer=on_each_thread)
        self._idle, self._max_queue, self._metrics = threads, max_queue, metrics
        self._tenants: dict[str, dict[str, deque[asyncio.Future[bool]]]] = {}
        self._waiting, self._places = 0, threads

    def resize(self, places: int) -> None:
        """For work on the event loop, which needs no thread. Turns that have begun run to their end."""
        self._idle, self._places = self._idle + places - self._places, places

    def turn(self, lane: Lane) -> _Turn:
        return _Turn(self, lane)

    async def take_turn(self, lane: Lane) -> None:
        if self._idle > 0 and not self._waiting:
            self._idle -= 1
        else:
            await self._wait_for_turn(lane)
        try:
            # Sockets are read between frames, so a backlog forms here, where it is shared out and bounded.
            await asyncio.sleep(0)
        except asyncio.CancelledError:
            self.pass_turn()
            raise

    async def run[Result](self, work: Callable[[], Result]) -> Result:
        """On one of the threads. Call it within a turn."""
        with reporting_lack_of_memory:
            result = asyncio.get_running_loop().run_in_executor(self._pool, work)
            try:
                return await asyncio.shield(result)
            except asyncio.CancelledError:
                # A thread cannot be stopped, so its turn and its memory are not free until it is done.
                await asyncio.gather(result, return_exceptions=True)
                raise

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    async def _wait_for_turn(self, lane: Lane) -> None:
        began = perf_counter()
        turn: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self._tenants.setdefault(lane.tenant, {}).setdefault(lane.name, deque()).append(turn)
        self._count(+1)
        if self._waiting > self._max_queue:
            self._refuse_one(lane)
        try:
            granted = await turn
        except asyncio.CancelledError:
            if turn.cancelled():
                self._withdraw(lane, turn)
            elif turn.result():
                self.pass_turn()
            raise
        if not granted:
            raise at_capacity()
        self._metrics.waiting.observe(perf_counter() - began)

    def _refuse_one(self, newcomer: Lane) -> None:
        """The longest lane of the tenant with most gives way, so greed is at its own expense."""
        tenants = self._tenants
        tenant = max([newcomer.tenant, *tenants], key=lambda each: sum(map(len, tenants[each].values())))
        lanes = tenants[tenant]
        names = [newcomer.name, *lanes] if tenant == newcomer.tenant else list(reversed(lanes))
        name = max(names, key=lambda each: len(lanes[each]))
        turn = lanes[name][-1]
        self._withdraw(Lane(tenant, name), turn)
        if not turn.done():
            turn.set_result(False)

    def _withdraw(self, lane: Lane, turn: asyncio.Future[bool]) -> None:
        lanes = self._tenants.get(lane.tenant, {})
        if turn in lanes.get(lane.name, ()):
            lanes[lane.name].remove(turn)
            self._count(-1)
            if not lanes[lane.name]:
                del lanes[lane.name]
            if not lanes:
                del self._tenants[lane.tenant]

    def pass_turn(self) -> None:
        self._idle += 1
        while self._tenants and self._idle > 0:
            lanes = self._tenants.pop(tenant := next(iter(self._tenants)))
            turns = lanes.pop(name := next(iter(lanes)))
            turn = turns.popleft()
            self._count(-1)
            # Both go to the back of their lines.
            if turns:
                lanes[name] = turns
            if lanes:
                self._tenants[tenant] = lanes
            if not turn.done():
                turn.set_result(True)
                self._idle -= 1

    def _count(self, change: int) -> None:
        self._waiting += change
        self._metrics.queue.inc(change)


class _Turn:
    """Within `async with`, the right to `run` one piece of work. A generator would cost each frame more."""

    def __init__(self, scheduler: Scheduler, lane: Lane) -> None:
        self._scheduler, self._lane = scheduler, lane

    def __aenter__(self) -> Awaitable[None]:
        return self._scheduler.take_turn(self._lane)

    async def __aexit__(self, *_: object) -> None:
        self._scheduler.pass_turn()
