"""A person's usual face: the mean of their looks while they talk or move, which a held pose does neither of.

It is the baseline of someone who never rests, or whose rest looks stern.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mien.core.actions import ACTIONS
from mien.core.arrays import Floats
from mien.core.temporal.gain import Turn

_MEMORY_S = 30.0
_JUDGE_EVERY_S = 0.2
"""Each judgement costs a search of the gallery, and a mean changes slowly."""
_LIVELY_MEMORY_S, _LIVELY_S = 8.0, 0.5
"""A conversation goes on through pauses of several seconds, and is known for one within a second."""
_HEAD_MEMORY_S, _HEAD_DEGREES, _HEAD_WEIGHT = 1.0, 4.5, 0.5
"""A head that is this far from its recent pose is moving; a dropped jaw alone shifts the pitch by 4°. People
do hold a pose as they turn, so movement says less than talk."""
_SMILE, _SMILING = ACTIONS.index("smile"), 0.25
"""Someone can smile through a whole conversation, so frames count less and less from this level up."""
_NEGLIGIBLE = 0.01


@dataclass(slots=True)
class UsualFace:
    point: list[float] | None = None
    seconds: float = 0.0
    """Of talk and movement behind `point`."""
    plainness: float = 0.0
    """How neutral `point` looks without a baseline. At 1 it is half trusted after a second of talk, at a half
    after four, and a plain scowl is never taken for the person's build."""
    unjudged_s: float = 0.0
    lively_s: float = 0.0
    """Of recent talk and movement, each second fading with its age."""
    turn: Turn | None = None
    """The head's recent pose."""

    @property
    def liveliness(self) -> float:
        """From 0 for a face that has long held still, to 1 for one in the midst of a conversation."""
        return _switch(self.lively_s / _LIVELY_S, 4)

    @property
    def trust(self) -> float:
        """From 0 to 1: how far it is the person's build, and not a mood that they have been in throughout."""
        return _switch(self.seconds * self.plainness**2, 1)

    def observe(
        self,
        point: Floats,
        actions: Floats,
        speaking: float,
        turn: Turn,
        seconds: float,
        plainness: Callable[[Floats], float],
    ) -> None:
        lively = max(speaking, _HEAD_WEIGHT * self._follow_head(turn, seconds))
        self.lively_s = round(self.lively_s * math.exp(-seconds / _LIVELY_MEMORY_S) + lively * seconds, 5)
        weight = lively * (1 - _switch(float(actions[_SMILE]) / _SMILING, 4))
        if weight < _NEGLIGIBLE or not seconds:
            return
        total = min(self.seconds + weight * seconds, _MEMORY_S)
        mean = point if self.point is None else np.array(self.point)
        mean = mean + (point - mean) * min(weight * seconds / total, 1)
        self.point, self.seconds = mean.round(5).tolist(), round(total, 5)
        self.unjudged_s = round(self.unjudged_s + seconds, 5)
        if self.unjudged_s >= _JUDGE_EVERY_S:
            self.plainness, self.unjudged_s = round(plainness(mean), 4), 0.0

    def _follow_head(self, turn: Turn, seconds: float) -> float:
        """From 0 to 1, how surely it is moving."""
        (yaw, pitch), part = self.turn or turn, -math.expm1(-seconds / _HEAD_MEMORY_S)
        self.turn = round(yaw + part * (turn[0] - yaw), 3), round(pitch + part * (turn[1] - pitch), 3)
        return _switch(math.dist(turn, (yaw, pitch)) / _HEAD_DEGREES, 6)


def _switch(ratio: float, steepness: int) -> float:
    """Rises from 0 towards 1, and is a half at a `ratio` of 1."""
    return 1 - 1 / (1 + ratio**steepness)
