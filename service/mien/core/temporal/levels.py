"""Action levels over time: smoothed, and measured from the person's own rest."""

from dataclasses import dataclass

import numpy as np

from mien.core.actions import ACTIONS
from mien.core.arrays import Floats

_SMOOTHING_S = 0.5
_NOISE_AT_ENDS = 0.04
_NOISE_MIDWAY = np.array([0.08 if action.endswith("eye_close") else 0.2 for action in ACTIONS])
"""Changes under this are smoothed fully. Larger ones pass at once, so that a blink of two frames shows.
A level is a squashed score, so noise moves it most when it is midway. The eye network's are steadier."""
_REST_MEMORY_S = 10.0
_AT_REST = 0.1
"""A level further above its rest than this is an action, which must not fade into the rest as it is held."""
_CLEAR_ACTION = 0.25
_REST_FALLS_S = 0.15
_HIGH_AT_REST = {
    "smile": 0.6,
    "cheek_raise": 0.6,
    "lips_part": 0.6,
    "brow_lower": 0.55,
    "inner_brow_raise": 0.45,
}
_HIGHEST_REST = np.array([_HIGH_AT_REST.get(action, 0.35) for action in ACTIONS])
"""No face is built with more, so one that shows more from its first frame is acting."""
_LEAST_RANGE = 0.4
"""A baseline that is far from rest would otherwise magnify noise without bound."""


def against_rest(levels: Floats, rest: list[float] | None) -> Floats:
    """0 at the person's own rest, and still 1 at the fullest."""
    if rest is None:
        return levels
    floor = np.array(rest)
    return np.maximum(levels - floor, 0) / np.maximum(1 - floor, _LEAST_RANGE)


@dataclass(slots=True)
class ActionLevels:
    smoothed: list[float]
    rest: list[float] | None = None
    rest_s: float = 0.0
    """How long the face has been seen at rest."""

    def follow(self, levels: Floats, interval_s: float) -> tuple[Floats, float]:
        """The smoothed levels, and the largest change in any."""
        before = np.array(self.smoothed)
        change = levels - before
        midway = 4 * np.minimum(before * (1 - before), levels * (1 - levels))
        noise = _NOISE_AT_ENDS + (_NOISE_MIDWAY - _NOISE_AT_ENDS) * midway
        change *= -np.expm1(-interval_s / _SMOOTHING_S * (1 + np.square(np.square(change / noise))))
        smoothed = (before + change).round(4)
        self.smoothed = smoothed.tolist()
        return smoothed, float(abs(change).max())

    def learn_rest(self, levels: Floats, seconds: float) -> None:
        """From a frame that shows no expression; it may still show a wink or an open mouth."""
        if not seconds:
            return
        self.rest_s = min(self.rest_s + seconds, _REST_MEMORY_S)
        rest = levels if self.rest is None else np.array(self.rest)
        above = levels - rest
        rates = (above < _AT_REST) * min(seconds / self.rest_s, 1)
        # A rest that was taken too high is soon corrected, but not while one action may be undoing another,
        # as raised brows undo a stern look.
        if above.max() < _CLEAR_ACTION:
            rates[above < -_NOISE_AT_ENDS] = min(seconds / min(_REST_FALLS_S, self.rest_s), 1)
        self.rest = np.minimum(rest + rates * above, _HIGHEST_REST).round(5).tolist()
