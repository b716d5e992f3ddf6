"""Names as people type them and as file systems hand them over, and counts and dates as text."""

import re
import unicodedata
from datetime import datetime

_UNDECODED = re.compile(r"[\udc80-\udcff]+")
_HARMLESS = "\u00a0\u202f\u3000\u200c\u200d"
"""Spaces and joiners that ordinary names hold, and that Python does not call printable."""


def as_typed(name: str) -> str:
    """A file's name with its own letters, which an ASCII locale hands over as undecoded bytes."""
    return _UNDECODED.sub(
        lambda run: run[0].encode(errors="surrogateescape").decode(errors="backslashreplace"), name
    )


def printable(text: str) -> str:
    """Keep a file name or a label from steering a terminal or a page."""
    return "".join(
        letter if letter.isprintable() or letter in _HARMLESS else ascii(letter)[1:-1]
        for letter in as_typed(text)
    )


def tidy(text: str) -> str:
    """Without stray spaces, and with accents composed, as macOS does not in file names."""
    return unicodedata.normalize("NFC", " ".join(as_typed(text).split()))


def folded(name: str) -> str:
    """The same for every way of typing one name: Smile, smile, SMILE."""
    return unicodedata.normalize("NFKC", tidy(name)).casefold().rstrip(".")


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or f'{noun}s'}"


def rfc_3339(utc: datetime) -> str:
    return utc.isoformat(timespec="milliseconds").replace("+00:00", "Z")
