"""The sessions of recent HTTP frames. One whose frames all come to this worker need not be read again."""

import asyncio
from dataclasses import dataclass

_FRAMES_IN_A_ROW = 8
"""A stale copy has its frame observed twice, so frames that are dealt at random must seldom reach this."""
_MOST = 48
"""More than a worker can serve at a camera's rate. Each takes about 0.2 MB."""
_FORGET_EVERY_S = 10.0
"""So that a session that has ended elsewhere does not linger here."""


@dataclass(slots=True)
class _Visit[Session]:
    session: Session
    write_id: bytes
    in_a_row: int
    """How many of this worker's writes led up to it, with no other between."""
    is_taken: bool = False


class Regulars[Session]:
    """Sessions that also go to other workers are held too, since the store then reuses their bases."""

    def __init__(self) -> None:
        self._visits: dict[str, _Visit[Session]] = {}
        self._forgetting: asyncio.TimerHandle | None = None

    def take(self, session_id: str) -> Session | None:
        """A frame changes the session that it is given, so no second frame gets it."""
        visit = self._visits.get(session_id)
        if visit is None or visit.in_a_row < _FRAMES_IN_A_ROW or visit.is_taken:
            return None
        visit.is_taken = True
        return visit.session

    def note(self, session_id: str, session: Session, *, write_id: bytes, replaced_id: bytes) -> None:
        last = self._visits.pop(session_id, None)
        in_a_row = last.in_a_row + 1 if last and last.write_id == replaced_id else 1
        if len(self._visits) < _MOST:
            self._visits[session_id] = _Visit(session, write_id, in_a_row)
        if self._forgetting is None:
            self._forgetting = asyncio.get_running_loop().call_later(_FORGET_EVERY_S, self._forget)

    def _forget(self) -> None:
        self._visits, self._forgetting = {}, None
