"""Passes one source's events on, and gives every start one end, whatever becomes of the session."""

import threading
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from mien.commands.watch.clocks import SourceClock
from mien.commands.watch.events import SourceLost, WatchEvent
from mien.core.events import END_OF, UnderWay
from mien.core.results import Event, FrameResult
from mien.core.text import rfc_3339


class Reporter:
    def __init__(self, source: str, clock: SourceClock, emit: Callable[[WatchEvent], None]) -> None:
        self._source, self._clock, self._emit = source, clock, emit
        self._lock = threading.RLock()
        self._under_way = UnderWay()
        self._seen_ms: dict[int, float] = {}
        # Each session numbers its faces from 1, and a receiver must not take a newcomer for an earlier face.
        self._highest_id = self._earlier_ids = 0
        self._is_lost = self._is_closed = False

    @property
    def is_idle(self) -> bool:
        """No face is in view, and there is no loss to recover from."""
        return not (self._under_way or self._is_lost)

    @property
    def has_met_a_face(self) -> bool:
        """In the present session."""
        return self._highest_id > self._earlier_ids

    def frame(self, result: FrameResult) -> None:
        with self._lock:
            if self._is_lost:
                self._is_lost = False
                self._send(WatchEvent(type="source_restored", **self._place(result.timestamp_ms)))
            self._pass_on(result.events)
            for face in result.faces:
                if (face_id := self._earlier_ids + face.id) in self._seen_ms:
                    self._seen_ms[face_id] = result.timestamp_ms

    def end_session(self, last_events: Iterable[Event] = ()) -> None:
        """Reports `last_events`, and ends whatever they leave open at the time its face was last seen."""
        with self._lock:
            self._pass_on(last_events)
            for face_id in list(self._seen_ms):
                self._end_face(face_id, self._seen_ms[face_id])
            self._earlier_ids = self._highest_id

    def lost(self, reason: str) -> None:
        """Reports `source_lost`, unless no frame has come since the last one."""
        with self._lock:
            if not self._is_lost:
                self._is_lost = True
                self._send(SourceLost(type="source_lost", reason=reason, **self._place(self._clock.now_ms())))

    def close(self) -> None:
        """Ends all that is open and reports nothing more. Any thread may call it, if the watcher's hangs."""
        with self._lock:
            self.end_session()
            self._is_closed = True

    def _pass_on(self, events: Iterable[Event]) -> None:
        """Leaves out a repeated start or end, which a server can give after its store has failed over."""
        for given in events:
            event = replace(given, face_id=self._earlier_ids + given.face_id)
            self._highest_id = max(self._highest_id, event.face_id)
            if event.type == "face_lost":
                self._end_face(event.face_id, event.timestamp_ms)
            elif self._report(event) and event.type in END_OF:
                self._seen_ms[event.face_id] = max(self._seen_ms.get(event.face_id, 0), event.timestamp_ms)

    def _end_face(self, face_id: int, timestamp_ms: float) -> None:
        self._seen_ms.pop(face_id, None)
        for end in self._under_way.ends_at(timestamp_ms, face_id):
            self._report(end)

    def _report(self, event: Event) -> bool:
        """Sends it if it is news, and returns whether it was."""
        if is_news := self._under_way.note(event):
            self._send(WatchEvent(**event.fields() | self._place(event.timestamp_ms)))
        return is_news

    def _place(self, timestamp_ms: float) -> dict[str, Any]:
        time = rfc_3339(self._clock.date_of(timestamp_ms))
        return {"timestamp_ms": timestamp_ms, "source": self._source, "time": time}

    def _send(self, event: WatchEvent) -> None:
        if not self._is_closed:
            self._emit(event)
