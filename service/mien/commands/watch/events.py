"""The events that `mien watch` prints and posts."""

from dataclasses import dataclass
from typing import Any

from mien.core.events import END_OF
from mien.core.jsonable import Jsonable

_END_OF = {str(start): end for start, end in END_OF.items()} | {"source_lost": "source_restored"}


@dataclass(slots=True, kw_only=True)
class WatchEvent(Jsonable):
    """The fields of `results.Event`, with where and when."""

    type: str
    face_id: int | None = None
    label: str | None = None
    timestamp_ms: float
    confidence: float | None = None
    source: str
    time: str

    @property
    def is_start(self) -> bool:
        return self.type in _END_OF

    @property
    def subject(self) -> tuple[Any, ...]:
        """The same for a start and its end."""
        return self.source, _END_OF.get(self.type, self.type), self.face_id, self.label


@dataclass(slots=True, kw_only=True)
class SourceLost(WatchEvent):
    reason: str
