"""Worker processes that tell how far they are, may crash one at a time, and can be stopped at once."""

import multiprocessing
import signal
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, wait
from typing import Any, Self

from mien.commands.interrupts import uninterrupted
from mien.errors import MienError

Progress = Callable[[float], None]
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
            self._bury(pipe)

    def map[Item, Result](
        self,
        work: Callable[[Item, Progress], Result],
        items: Iterable[Item],
        progress: Callable[[int, float], None] = lambda *_: None,
    ) -> Iterator[tuple[int, Result | None]]:
        """Each item's index and result, as they are finished. None is for one that killed its worker."""
        waiting = enumerate(items)
        if self._count == 0:
            for index, item in waiting:
                yield index, work(item, _at_times(lambda part: progress(index, part)))  # noqa: B023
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
                kind, value = self._receive(pipe)
                if kind == "progress":
                    progress(busy[pipe], value)
                    continue
                if kind == "error":
                    raise value
                index = busy.pop(pipe)
                if kind != "crash":
                    idle.append(pipe)
                hand_out()
                yield index, value

    def _start(self) -> Any:
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(theirs,), daemon=True)
        with uninterrupted(), _deaf_children():
            process.start()
            self._processes[ours] = process
        theirs.close()
        return ours

    def _receive(self, pipe: Any) -> tuple[str, Any]:
        try:
            message: tuple[str, Any] = pipe.recv()
        except EOFError, OSError:
            self._bury(pipe)
            return "crash", None
        return message

    def _bury(self, pipe: Any) -> None:
        self._processes.pop(pipe).join()
        pipe.close()


@contextmanager
def _deaf_children() -> Iterator[None]:
    """Ctrl-C reaches every process of the terminal. One started here never hears it, even as it loads."""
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
                reply = "result", work(item, _at_times(report))
            except (MienError, OSError) as error:
                reply = "error", error
            pipe.send(reply)


def _at_times(progress: Progress) -> Progress:
    due = time.monotonic() + _PROGRESS_EVERY_S

    def now_and_then(part: float) -> None:
        nonlocal due
        if (now := time.monotonic()) >= due:
            due = now + _PROGRESS_EVERY_S
            progress(part)

    return now_and_then
