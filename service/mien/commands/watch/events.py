"""The events that `mien watch` prints and posts."""

from dataclasses import dataclass
from typing import Any

from mien.core.jsonable import Jsonable

END_OF = {
    "face_found": "face_lost",
    "expression_started": "expression_ended",
    "gesture_started": "gesture_ended",
    "source_lost": "source_restored",
}
START_OF = {end: start for start, end in END_OF.items()}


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
    def pair(self) -> tuple[Any, ...]:
        """The same for a start and its end."""
        return self.source, START_OF.get(self.type, self.type), self.face_id, self.label


@dataclass(slots=True, kw_only=True)
class SourceLost(WatchEvent):
    reason: str
