"""What a worker remembers of the sessions of recent HTTP frames, which have no stream to do so."""

import asyncio
from dataclasses import dataclass

from mien.serving.sessions.session import OpenSession

_FRAMES_IN_A_ROW = 8
"""A stale copy has its frame observed twice, so frames that are dealt at random must seldom reach this."""
_MOST = 48
"""More than a worker can serve at a camera's rate. Each takes about 0.2 MB."""
_FORGET_EVERY_S = 10.0
"""So that a session that has ended elsewhere does not linger here."""


@dataclass(slots=True)
class _Copy:
    session: OpenSession
    in_a_row: int
    """How many of this worker's writes led up to it, with no other between."""


class RecentSessions:
    """One whose frames all come to this worker need not be read again. Others' bases are still reused."""

    def __init__(self) -> None:
        self._copies: dict[str, _Copy] = {}
        self._forgetting: asyncio.TimerHandle | None = None

    def get(self, session_id: str) -> OpenSession | None:
        copy = self._copies.get(session_id)
        return copy.session if copy else None

    def note(self, session: OpenSession) -> None:
        last = self._copies.pop(session.id, None)
        in_a_row = last.in_a_row + 1 if last and last.session.stored.write_id == session.replaced_id else 1
        session.is_spent |= in_a_row < _FRAMES_IN_A_ROW
        if len(self._copies) < _MOST:
            self._copies[session.id] = _Copy(session, in_a_row)
        if self._forgetting is None:
            self._forgetting = asyncio.get_running_loop().call_later(_FORGET_EVERY_S, self._forget)

    def _forget(self) -> None:
        self._copies, self._forgetting = {}, None
