"""Names as people type them and as file systems hand them over, and counts and dates as text."""

import re
import unicodedata
from datetime import datetime

_UNDECODED = re.compile(r"[\udc80-\udcff]+")


def as_typed(name: str) -> str:
    """A file's name with its own letters, which an ASCII locale hands over as undecoded bytes."""
    return _UNDECODED.sub(
        lambda run: run[0].encode(errors="surrogateescape").decode(errors="backslashreplace"), name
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
