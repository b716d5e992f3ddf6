"""Counts the frames that a worker has taken on, so that it can turn more away before they cost anything."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager


class Crowd:
    def __init__(self, room: int) -> None:
        self._room = room
        self._frames: Counter[str] = Counter()

    @contextmanager
    def join(self, session_id: str) -> Iterator[None]:
        self._room -= 1
        self._frames[session_id] += 1
        try:
            yield
        finally:
            self._room += 1
            self._frames[session_id] -= 1
            if not self._frames[session_id]:
                del self._frames[session_id]

    def has_room_for(self, session_id: str) -> bool:
        """Even when it is full there is room for a session that has less than the greediest."""
        return self._room > 0 or self._frames[session_id] + 1 < max(self._frames.values())
