"""The one policy for trying again: of the clients, of cameras and of webhooks."""

import random


class Backoff:
    def __init__(self, first_s: float = 0.25, longest_s: float = 10.0) -> None:
        """Whatever comes back after a long absence is noticed within `longest_s`."""
        self._first_s, self._longest_s, self._pause_s = first_s, longest_s, first_s

    def next_s(self) -> float:
        """Twice as long each time, and a little random, so that callers who fell together spread out."""
        pause_s, self._pause_s = self._pause_s, min(2 * self._pause_s, self._longest_s)
        return pause_s * random.uniform(0.75, 1)

    def reset(self) -> None:
        self._pause_s = self._first_s
