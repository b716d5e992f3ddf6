"""Ctrl-C, and the signals that mean the same. Each can land on any line of any library."""

import signal
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

# Windows has no SIGHUP.
_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
_AGAIN_AFTER_S = 0.02
"""Long enough to be out of the library that swallowed it."""


class _Interrupt(KeyboardInterrupt):
    unless_heeded: weakref.finalize  # type: ignore[type-arg]


class Stopping:
    """Makes SIGTERM, and a terminal that closes, unwind a command as Ctrl-C does.

    An interrupt that is dropped without `heed`, as by a destructor or a callback from FFmpeg, comes again.
    """

    def __init__(self) -> None:
        self.status: int | None = None
        """While a signal is in force, 128 plus its number, as shells expect."""

    def listen(self) -> None:
        for number in _SIGNALS:
            # Under nohup, SIGHUP is to stay ignored.
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, self._unwind)

    def _unwind(self, number: int, _: FrameType | None) -> None:
        # Supervisors signal both a process and its group, and the repeat must not cut the cleaning short.
        if self.status is None or number == signal.SIGINT:
            self.status = 128 + number
            raise self._interrupt(number)

    def _interrupt(self, number: int) -> _Interrupt:
        # Made here, since a name for it in the frame that raises it would keep it alive once dropped.
        interrupt = _Interrupt()
        interrupt.unless_heeded = weakref.finalize(interrupt, self._repeat, number)
        interrupt.unless_heeded.atexit = False
        return interrupt

    def _repeat(self, number: int) -> None:
        self.status = None
        timer = threading.Timer(_AGAIN_AFTER_S, signal.raise_signal, [number])
        timer.daemon = True
        timer.start()


def heed(error: BaseException | None) -> bool:
    """Whether it is an interrupt, or arose while one was unwinding. If so, that one will not come again."""
    is_interrupt = False
    while error:
        is_interrupt |= isinstance(error, KeyboardInterrupt)
        if isinstance(error, _Interrupt):
            error.unless_heeded.detach()
        error = error.__context__
    return is_interrupt


@contextmanager
def uninterrupted() -> Iterator[None]:
    """For work that cannot be undone if it is half done. A signal takes effect when the block ends."""
    held: list[int] = []
    is_main = threading.current_thread() is threading.main_thread()
    handlers = {
        number: signal.signal(number, lambda number, _: held.append(number))
        for number in _SIGNALS
        if is_main and callable(signal.getsignal(number))
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if held:
            signal.raise_signal(held[0])
