"""What is kept beside a session's record, and only grows: its events, its archive and its frames' results.

Each entry is a field of the record's hash, so it is written, expires and is erased with the record.
"""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from importlib import resources

import zstandard

from mien.core.options import MAX_IN_FLIGHT
from mien.core.pipeline.history import ARCHIVE_LENGTH
from mien.serving.stores.store import Records, let_frames_pass

LOGS_FORMAT = 1
"""It covers the fields' names, their JSON and the dictionary below, whose file must never change."""
_PAGE = 500
"""Entries that are fetched at once. Parsing them holds the event loop for a millisecond or two."""

# One result has too few repeats to compress by itself, but it has every name that another has.
_TYPICAL_RESULT = zstandard.ZstdCompressionDict(
    resources.files(__package__).joinpath("typical-result.json").read_bytes().rstrip(),
    dict_type=zstandard.DICT_TYPE_RAWCONTENT,
)
_TYPICAL_RESULT.precompute_compress(level=1)
compressed = zstandard.ZstdCompressor(level=1, dict_data=_TYPICAL_RESULT).compress
decompressed = zstandard.ZstdDecompressor(dict_data=_TYPICAL_RESULT).decompress


@dataclass(slots=True)
class LogLengths:
    """How many entries each log has had."""

    format_version: int = LOGS_FORMAT
    events: int = 0
    archive: int = 0
    frames: int = 0


@dataclass(frozen=True)
class Log:
    """Its entries are numbered from 1."""

    prefix: str
    kept: int | None
    """Past so many, the oldest go."""

    def field(self, number: int) -> str:
        return f"{self.prefix}{number}"

    def append(self, fields: dict[str, bytes], length: int, entry: bytes) -> int:
        """Puts the entry among the `fields` to write, and returns the log's new length."""
        fields[self.field(length + 1)] = entry
        if gone := self.forgotten(length + 1):
            fields[self.field(gone)] = b""
        return length + 1

    def forgotten(self, length: int) -> int:
        return max(length - self.kept, 0) if self.kept else 0

    async def pages(self, records: Records, name: str, after: int, last: int) -> AsyncIterator[list[bytes]]:
        for first in range(max(after, self.forgotten(last)) + 1, last + 1, _PAGE):
            numbers = range(first, min(first + _PAGE, last + 1))
            yield [entry for entry in await records.fields(name, list(map(self.field, numbers))) if entry]
            await let_frames_pass()


EVENTS, ARCHIVE, FRAMES = Log("e", kept=100_000), Log("a", kept=ARCHIVE_LENGTH), Log("f", kept=None)
UNANSWERED = [f"r{place}" for place in range(MAX_IN_FLIGHT)]
"""A ring of the results that a client with several frames in flight may not have had."""
