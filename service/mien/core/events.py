"""Pairs the events that start something with those that end it."""

from dataclasses import replace

from mien.core.results import Event, EventType

END_OF: dict[EventType, EventType] = {
    "face_found": "face_lost",
    "expression_started": "expression_ended",
    "gesture_started": "gesture_ended",
}


class UnderWay:
    """The starts that have no end yet."""

    def __init__(self) -> None:
        self._starts: dict[tuple[EventType, int, str | None], Event] = {}

    def __bool__(self) -> bool:
        return bool(self._starts)

    def note(self, event: Event) -> bool:
        """False for a repeated start, and for an end without a start. Neither changes anything."""
        subject = END_OF.get(event.type, event.type), event.face_id, event.label
        if event.type not in END_OF:
            return self._starts.pop(subject, None) is not None
        is_new = subject not in self._starts
        self._starts.setdefault(subject, event)
        return is_new

    def ends_at(self, timestamp_ms: float, face_id: int | None = None) -> list[Event]:
        """The events that would end all of it, or one face's. Newest first, so that a face is lost last."""
        return [
            replace(start, type=END_OF[start.type], timestamp_ms=timestamp_ms)
            for start in reversed(self._starts.values())
            if face_id in (None, start.face_id)
        ]
