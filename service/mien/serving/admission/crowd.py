"""Counts the frames that a worker has taken on, so that it can turn more away before they cost anything."""


class Crowd:
    def __init__(self, room: int) -> None:
        self._room = room
        self._frames: dict[str, int] = {}

    def enter(self, session_id: str) -> None:
        self._room -= 1
        self._frames[session_id] = self._frames.get(session_id, 0) + 1

    def leave(self, session_id: str) -> None:
        self._room += 1
        if others := self._frames.pop(session_id) - 1:
            self._frames[session_id] = others

    def has_room_for(self, session_id: str) -> bool:
        """Even when it is full there is room for a session that has less than the greediest."""
        return self._room > 0 or self._frames.get(session_id, 0) + 1 < max(self._frames.values())
