"""How far a face's change from its rest may be amplified: fully while it holds still, not as it talks."""

import math
from dataclasses import dataclass

import numpy as np

from mien.core.actions import ACTIONS
from mien.core.arrays import Floats

_SPEECH = [ACTIONS.index(name) for name in ("lips_part", "jaw_drop", "pucker", "lip_press")]
_SMOOTHING_S = 0.15
_UNREST_MEMORY_S = 0.4
_MOUTH_UNREST = 0.07
"""The flutter of the mouth's actions that halves the extra gain. Speech is fast and expressions are slow."""
_FACE_UNREST = 0.25
"""The same for the face's place on the manifold, whose axes have a spread of one."""
_UNREST_AT_FIRST = 2.0
"""A face has yet to show that it is holding still."""
_TURN_DEGREES = 20.0
_GAIN_IN_MOTION = 0.7
"""A change that flutters is damped: some vowels look like a brief smile."""
_CLEAR_EXPRESSION = 4.5
"""Its distance from rest on the manifold. Further out the gallery is thin, and would only be surer."""

Turn = tuple[float, float]
"""Degrees of yaw and pitch."""
AHEAD: Turn = (0.0, 0.0)


def amplified(change: Floats, gain: float, steadiness: float) -> Floats:
    """Scales a change from rest by up to `gain`, but no further than the size of a clear expression."""
    if gain <= 1:
        return change
    enough = max(_CLEAR_EXPRESSION / (math.sqrt(change @ change) + 1e-9), 1)
    return min(_GAIN_IN_MOTION + (gain - _GAIN_IN_MOTION) * steadiness, enough) * change


def alignment(turn: Turn, at_rest: Turn | None) -> float:
    """From 1 at the baseline's own pose down to 0: a turn changes the picture of a resting face too."""
    return math.exp(-((math.dist(turn, at_rest) / _TURN_DEGREES) ** 2)) if at_rest else 1.0


@dataclass(slots=True)
class Stillness:
    smoothed: list[float] | None = None
    unrest: float = _UNREST_AT_FIRST

    def follow(self, embedding: Floats, actions: Floats, duration_s: float) -> float:
        """From 1, for a face that is holding still, down to 0."""
        watched = np.concatenate([embedding / _FACE_UNREST, actions[_SPEECH] / _MOUTH_UNREST])
        flutter = watched - (self.smoothed or watched)
        self.smoothed = (watched - flutter * math.exp(-duration_s / _SMOOTHING_S)).round(3).tolist()
        part = -math.expm1(-duration_s / _UNREST_MEMORY_S)
        self.unrest = round(self.unrest + part * (float(flutter @ flutter) - self.unrest), 4)
        return 1 / (1 + self.unrest)
