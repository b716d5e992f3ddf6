"""Keeps several workers running."""

import logging
import multiprocessing
import signal
import sys
import threading
from collections.abc import Callable
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

from mien.errors import MienError

_FAILED_TO_START = 3
_LOOK_EVERY_S = 0.2
_logger = logging.getLogger(__name__)

Prepare = Callable[[], Callable[[], None]]
"""Sets a worker up in its own process, and returns the function that serves until SIGTERM."""


def supervise(prepare: Prepare, count: int, on_stop: Callable[[], None]) -> None:
    """Replaces a worker that dies. One that cannot start stops the server, for its successors could not."""
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: signals.append(received))
    workers = [_start(prepare) for _ in range(count)]
    try:
        while not signals:
            wait([worker.sentinel for worker in workers], _LOOK_EVERY_S)
            for index, worker in enumerate(workers):
                if worker.exitcode == _FAILED_TO_START:
                    raise MienError("A worker could not start, so the server has stopped. The log says why.")
                if worker.exitcode is not None and not signals:
                    _logger.warning("A worker ended, and is replaced", extra={"cause": worker.exitcode})
                    workers[index] = _start(prepare)
    finally:
        on_stop()
        for worker in workers:
            worker.terminate()
        for worker in workers:
            worker.join()


def _start(prepare: Prepare) -> BaseProcess:
    worker = multiprocessing.get_context("spawn").Process(target=_work, args=(prepare,))
    worker.start()
    return worker


def _work(prepare: Prepare) -> None:
    threading.Thread(target=_stop_with_supervisor, daemon=True).start()
    try:
        serve = prepare()
    except Exception:
        _logger.exception("A worker could not start")
        sys.exit(_FAILED_TO_START)
    serve()


def _stop_with_supervisor() -> None:
    """A killed supervisor's workers would otherwise keep the port from its successor."""
    if supervisor := multiprocessing.parent_process():
        supervisor.join()
        signal.raise_signal(signal.SIGTERM)
