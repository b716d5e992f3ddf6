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
_SETTLED_FRAME, _STAGGER_S = 12, 1.4
"""By this frame a camera's pace shows, and so much is left until its first refit."""
_GOLDEN = (5**0.5 - 1) / 2
"""Steps of this part of a circle stay evenly spread, however many are taken."""


class SearchSpacing:
    def __init__(self) -> None:
        self._searched_s = self._peak_s = -math.inf
        self._peak, self._phase = 0, 0.0

    def note_waiting(self, sessions: int, now_s: float) -> None:
        if sessions >= self._peak or now_s - self._peak_s > SEARCH_MAY_WAIT_S:
            self._peak, self._peak_s = sessions, now_s

    def spaced(self, plan: Plan, frame_count: int, since_last_frame_s: float, now_s: float) -> Plan:
        """The plan, less whatever should wait because another session has only just searched.

        In a rush, each camera is also given a moment of its own for its refits.
        Frames that come faster than they were taken have no deadline, and keep the results of running alone.
        """
        is_live = since_last_frame_s > plan.interval_s / 2
        if frame_count == _SETTLED_FRAME and is_live and self._peak >= _RUSH:
            self._phase = (self._phase + _GOLDEN) % 1
            plan = replace(plan, refit_in_s=self._phase * _STAGGER_S)
        if not plan.search:
            return plan
        is_too_soon = self._peak > 1 and now_s - self._searched_s < _SPREAD_OVER_S / self._peak
        if plan.may_wait and plan.expected and is_live and is_too_soon:
            if self._peak >= _RUSH:
                return plan.postponed()
            if plan.only_counts:
                self._searched_s = now_s if plan.refit else self._searched_s
                return replace(plan, search=False)
        self._searched_s = now_s
        return plan
