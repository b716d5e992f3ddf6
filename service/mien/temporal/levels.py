"""Action levels over time: smoothed, and measured from the person's own rest."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from mien.arrays import Floats

_SMOOTHING_S = 0.2
_NOISE = 0.06
"""Changes under this are smoothed fully. Larger ones pass at once, so that a blink of three frames shows."""
_REST_MEMORY_S = 10.0
_AT_REST = 0.1
"""A level further above its rest than this is an action, which must not fade into the rest as it is held."""
_REST_FALLS_S = 0.15
"""No action goes below rest, so a rest that was taken too high is soon corrected."""
_HIGHEST_REST = 0.6


def against_rest(levels: Floats, rest: list[float] | None) -> Floats:
    """0 at the person's own rest, and still 1 at the fullest."""
    if rest is None:
        return levels
    floor = np.minimum(rest, _HIGHEST_REST)
    return cast(Floats, np.maximum((levels - floor) / (1 - floor), 0))


@dataclass(slots=True)
class ActionLevels:
    smoothed: list[float]
    rest: list[float] | None = None
    rest_s: float = 0.0
    """How long the face has been seen at rest."""

    def follow(self, levels: Floats, interval_s: float) -> tuple[Floats, float]:
        """The smoothed levels, and the largest change in any."""
        change = levels - np.array(self.smoothed)
        change *= -np.expm1(-interval_s / _SMOOTHING_S * (1 + (change / _NOISE) ** 2))
        smoothed = (change + self.smoothed).round(3)
        self.smoothed = smoothed.tolist()
        return smoothed, float(abs(change).max())

    def learn_rest(self, levels: Floats, seconds: float) -> None:
        """From a frame that shows no expression; it may still show a wink or an open mouth."""
        if not seconds:
            return
        self.rest_s = min(self.rest_s + seconds, _REST_MEMORY_S)
        rest = levels if self.rest is None else np.array(self.rest)
        above = levels - rest
        rates = np.where(
            above < -_AT_REST, seconds / _REST_FALLS_S, (above < _AT_REST) * seconds / self.rest_s
        )
        self.rest = (rest + np.minimum(rates, 1) * above).round(4).tolist()
