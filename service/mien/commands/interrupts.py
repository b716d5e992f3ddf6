"""Makes SIGTERM and SIGHUP stop a command as Ctrl-C does, by raising KeyboardInterrupt."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

# Windows has no SIGHUP.
_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
_received: list[int] = []


def listen_for_signals() -> None:
    for number in _SIGNALS:
        # Under nohup, SIGHUP is to stay ignored.
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _interrupt)


def _interrupt(number: int, _: FrameType | None) -> None:
    # Supervisors signal both a process and its group, and the repeat must not cut the cleaning short.
    if not _received or number == signal.SIGINT:
        _received.append(number)
        raise KeyboardInterrupt


def stop_if_signalled() -> None:
    """Raises the interrupt again. Long loops call this, since destructors and FFmpeg's callbacks drop it."""
    if _received:
        raise KeyboardInterrupt


def exit_status() -> int:
    """128 plus the signal's number, as shells expect."""
    return 128 + (_received[-1] if _received else signal.SIGINT)


def is_interrupt(error: BaseException | None) -> bool:
    """Whether it is an interrupt, or was raised while one was being handled."""
    return error is not None and (isinstance(error, KeyboardInterrupt) or is_interrupt(error.__context__))


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Holds signals back until the block ends."""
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
