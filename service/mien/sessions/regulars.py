"""The sessions whose HTTP frames all come to this worker, which can therefore skip reading them."""

import asyncio
from typing import Generic, TypeVar

_Session = TypeVar("_Session")

_FRAMES_IN_A_ROW = 8
"""A stale copy has its frame observed twice, so frames that are dealt at random must seldom reach this."""
_MOST = 256
"""Each takes about 0.1 MB."""
_FORGET_EVERY_S = 10.0
"""So that a session that has ended elsewhere does not linger here, nor the ids of its writes."""


class Regulars(Generic[_Session]):
    def __init__(self) -> None:
        self._runs: dict[bytes, int] = {}
        """By the id of a write, how many of this worker's led up to it with no other between."""
        self._sessions: dict[str, _Session] = {}
        self._forgetting: asyncio.TimerHandle | None = None

    def take(self, session_id: str) -> _Session | None:
        """A frame changes the session that it is given, so no second frame gets it."""
        return self._sessions.pop(session_id, None)

    def note(self, session_id: str, session: _Session, *, write_id: bytes, replaced_id: bytes) -> None:
        run = self._runs[write_id] = self._runs.pop(replaced_id, 0) + 1
        if run >= _FRAMES_IN_A_ROW and len(self._sessions) < _MOST:
            self._sessions[session_id] = session
        if self._forgetting is None:
            self._forgetting = asyncio.get_running_loop().call_later(_FORGET_EVERY_S, self._forget)

    def _forget(self) -> None:
        self._runs, self._sessions, self._forgetting = {}, {}, None
