"""Prints lines that may hold users' text, with control characters escaped."""

import sys
from collections.abc import Iterable

from mien.core.text import printable


def say(lines: Iterable[str], *, error: bool = False) -> None:
    for line in lines:
        print(printable(line), file=sys.stderr if error else sys.stdout, flush=True)
