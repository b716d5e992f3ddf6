"""What every kind of source hands over."""

from collections.abc import Callable, Generator
from dataclasses import dataclass

from mien.core.arrays import Grey


class SourceError(Exception):
    """Why a source cannot be watched, in words that hold no secret. A transient fault may pass."""

    def __init__(self, reason: str, *, is_transient: bool = True) -> None:
        super().__init__(reason)
        self.is_transient = is_transient


@dataclass(slots=True)
class Picture:
    grey: Callable[[], Grey]
    """Called only for the pictures that are looked at."""
    is_key: bool = True


@dataclass(slots=True)
class Packet:
    """One frame as it arrived."""

    timestamp_ms: float
    decode: Callable[[], Picture | None]
    is_key: bool = True
    """It can be decoded without the packets before it."""
    size: int = 0
    is_recorded: bool = False
    """It is a recording's, which is played once, and may hold one picture for as long as it likes."""


@dataclass(slots=True)
class NextAttempt:
    """Says that another way to read the source is being tried, so the wait for a first packet starts anew."""

    fault: str
    """What to report if that does not come in time."""


Packets = Generator[Packet | NextAttempt | None]
"""None stands for data that is no frame, such as sound."""
