"""Text for a terminal."""

import io
import sys
from collections.abc import Iterable

from mien.text import as_typed

_HARMLESS = "\u00a0\u202f\u3000\u200c\u200d"
"""Spaces and joiners that ordinary names hold, and that Python does not call printable."""


def printable(text: str) -> str:
    """Keep a file name or a label from steering the terminal."""
    return "".join(
        letter if letter.isprintable() or letter in _HARMLESS else ascii(letter)[1:-1]
        for letter in as_typed(text)
    )


def say(lines: Iterable[str], *, error: bool = False) -> None:
    for line in lines:
        print(printable(line), file=sys.stderr if error else sys.stdout, flush=True)


def print_any_letter() -> None:
    """A letter that the locale lacks is printed as an escape, as Python does on standard error."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
