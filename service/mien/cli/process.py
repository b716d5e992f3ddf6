"""How a command meets its terminal and its signals."""

import io
import signal
import sys
from types import FrameType

_INTERRUPTED = 128 + signal.SIGINT
"""The exit status after Ctrl-C."""


def print_any_letter() -> None:
    """A letter that the locale lacks is printed as an escape, as Python does on standard error."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


class Stopping:
    """Makes SIGTERM, and a terminal that closes, unwind a command as Ctrl-C does."""

    def __init__(self) -> None:
        self._received: int | None = None

    def listen(self) -> None:
        for name in ("SIGINT", "SIGTERM", "SIGHUP"):
            # Windows has no SIGHUP, and under nohup it is to stay ignored.
            if (number := getattr(signal, name, None)) and signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, self._unwind)

    def status(self, given: str | int | None) -> str | int | None:
        """128 plus the signal's number, as shells expect, unless the command chose a status itself."""
        return 128 + self._received if self._received and given == _INTERRUPTED else given

    def _unwind(self, number: int, _: FrameType | None) -> None:
        # Supervisors signal both a process and its group, and the repeat must not cut the cleaning short.
        if self._received is None or number == signal.SIGINT:
            self._received = number
            raise KeyboardInterrupt
