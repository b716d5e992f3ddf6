"""How long to wait before trying again."""

import random

_FIRST_S = 0.25
_LONGEST_S = 10.0
"""Whatever comes back after a long absence is noticed within this time."""


class Backoff:
    def __init__(self) -> None:
        self._pause_s = _FIRST_S

    def next_s(self) -> float:
        """Twice as long each time, and a little random, so that cameras that fell together spread out."""
        pause_s, self._pause_s = self._pause_s, min(2 * self._pause_s, _LONGEST_S)
        return pause_s * random.uniform(0.75, 1)

    def reset(self) -> None:
        self._pause_s = _FIRST_S
