"""A pool of processes that report progress, fail only their own item if they crash, and stop at once."""

import functools
import multiprocessing
import signal
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, wait
from typing import Any, Self

from mien.commands.interrupts import stop_if_signalled, uninterrupted
from mien.errors import MienError

OnProgress = Callable[[float], None]
"""Told what fraction of an item is done."""

_PROGRESS_EVERY_S = 0.25


class Workers:
    """With a count of 0, the work is done in this process."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._processes: dict[Any, multiprocessing.process.BaseProcess] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Workers are killed, not asked: one may be deep in a decoder, and none has anything to save."""
        for process in self._processes.values():
            process.kill()
        for pipe in list(self._processes):
            self._join(pipe)

    def map[Item, Result](
        self,
        work: Callable[[Item, OnProgress], Result],
        items: Iterable[Item],
        progress: Callable[[int, float], None] = lambda *_: None,
    ) -> Iterator[tuple[int, Result | None]]:
        """Each item's index and result, as they are finished. None is for one that killed its worker."""
        waiting = enumerate(items)
        if self._count == 0:
            for index, item in waiting:
                result = work(item, _throttled(functools.partial(progress, index)))
                stop_if_signalled()
                yield index, result
            return
        idle, busy = list(self._processes), dict[Any, int]()

        def hand_out() -> None:
            batch = [each for _ in range(self._count - len(busy)) if (each := next(waiting, None))]
            # All are started first, since sending can wait for a worker that is still loading.
            idle.extend(self._start() for _ in range(len(batch) - len(idle)))
            for index, item in batch:
                busy[pipe := idle.pop()] = index
                with suppress(OSError):
                    pipe.send((work, item))

        hand_out()
        while busy:
            for pipe in wait(list(busy)):
                stop_if_signalled()
                kind, value = self._receive(pipe)
                if kind == "progress":
                    progress(busy[pipe], value)
                    continue
                if kind == "refusal":
                    raise value
                if kind == "os_error":
                    raise OSError(*value)
                index = busy.pop(pipe)
                if kind != "crash":
                    idle.append(pipe)
                hand_out()
                yield index, value

    def _start(self) -> Any:
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(theirs,), daemon=True)
        with uninterrupted(), _children_ignoring_ctrl_c():
            process.start()
            self._processes[ours] = process
        theirs.close()
        return ours

    def _receive(self, pipe: Any) -> tuple[str, Any]:
        try:
            message: tuple[str, Any] = pipe.recv()
        except EOFError, OSError:
            self._join(pipe)
            return "crash", None
        return message

    def _join(self, pipe: Any) -> None:
        self._processes.pop(pipe).join()
        pipe.close()


@contextmanager
def _children_ignoring_ctrl_c() -> Iterator[None]:
    """Processes started in this block ignore Ctrl-C, which a terminal sends to all of them."""
    if sys.platform == "win32":
        yield
        return
    # The first worker would start this helper, which unblocks the signal.
    resource_tracker.ensure_running()
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _serve(pipe: Connection) -> None:
    def report(part: float) -> None:
        try:
            pipe.send(("progress", part))
        except OSError:
            raise SystemExit from None

    # Once the main process is gone, its end of the pipe is closed.
    with suppress(EOFError, OSError):
        while True:
            work, item = pipe.recv()
            try:
                reply: tuple[str, object] = "result", work(item, _throttled(report))
            except MienError as error:
                reply = "refusal", error
            except OSError as error:
                reply = "os_error", (error.errno, error.strerror or str(error), error.filename)
            pipe.send(reply)


def _throttled(progress: OnProgress) -> OnProgress:
    due = time.monotonic() + _PROGRESS_EVERY_S

    def report_if_due(part: float) -> None:
        nonlocal due
        stop_if_signalled()
        if (now := time.monotonic()) >= due:
            due = now + _PROGRESS_EVERY_S
            progress(part)

    return report_if_due
