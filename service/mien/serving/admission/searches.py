"""Keeps the searches of live cameras apart. Cameras that began together would search together for ever."""

import math
from dataclasses import replace

from mien.core.pipeline.observe import Plan
from mien.core.pipeline.sequence import SEARCH_MAY_WAIT_S

_RUSH = 10
"""From so many sessions at once, refits wait too, and searches that could find a face. That changes results
a little, which is worth it only when those alone would take as long as a frame lasts."""
_SPREAD_OVER_S = 0.75 * SEARCH_MAY_WAIT_S
"""Frames come in bursts, so the last search gets its turn later than it would at an even pace."""


class SearchSpacing:
    def __init__(self) -> None:
        self._searched_s = self._peak_s = -math.inf
        self._peak = 0

    def note_waiting(self, sessions: int, now_s: float) -> None:
        if sessions >= self._peak or now_s - self._peak_s > SEARCH_MAY_WAIT_S:
            self._peak, self._peak_s = sessions, now_s

    def spaced(self, plan: Plan, since_last_frame_s: float, now_s: float) -> Plan:
        """The plan, less whatever should wait because another session has only just searched.

        Frames that come faster than they were taken have no deadline, and keep the results of running alone.
        """
        if not plan.search:
            return plan
        is_live = since_last_frame_s > plan.interval_s / 2
        is_too_soon = self._peak > 1 and now_s - self._searched_s < _SPREAD_OVER_S / self._peak
        if plan.may_wait and plan.expected and is_live and is_too_soon:
            if self._peak >= _RUSH:
                return plan.postponed()
            if plan.only_counts:
                return replace(plan, search=False)
        self._searched_s = now_s
        return plan
