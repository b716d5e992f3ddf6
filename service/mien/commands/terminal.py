"""Text for a terminal."""

import io
import sys
from collections.abc import Iterable

from mien.core.text import printable


def say(lines: Iterable[str], *, error: bool = False) -> None:
    for line in lines:
        print(printable(line), file=sys.stderr if error else sys.stdout, flush=True)


def print_any_letter() -> None:
    """A letter that the locale lacks is printed as an escape, as Python does on standard error."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
