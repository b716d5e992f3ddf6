"""Finds a person's rest and holds on to it, for a model that amplifies each change from there."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from mien.core.actions import ACTIONS
from mien.core.arrays import Floats
from mien.core.temporal.baseline import MIN_NEUTRAL, FoundBaseline
from mien.core.temporal.gain import AHEAD, Turn, alignment, amplified

_MEMORY_S = 20.0
_CLEARLY_CALM = 0.7
"""Only a frame that is this neutral when fully amplified moves the baseline, so an expression never does."""
_CALM_AGAIN_S = 0.3
"""Nor do the stray calm frames of a faint one."""
_CLEARLY_CALMER = 0.05
"""A true rest is calm even beside a faint smile, but by itself it looks this much more neutral."""
_HEALING_S, _HEALING_PER_EVIDENCE = 0.25, 0.1
"""How long a better rest must last to replace the baseline: longer for one that has stood longer."""
_SMILE, _SMILING = ACTIONS.index("smile"), 0.25
"""Nine resting faces in ten are under a fifth of this level."""


def could_be_rest(actions: Floats, is_neutral_so_far: bool) -> bool:
    """A held expression can look neutral for a frame, and a faint smile for good. Neither is a first rest."""
    return is_neutral_so_far and bool(actions[_SMILE] < _SMILING)


@dataclass(frozen=True)
class SteadyRest:
    """The running mean of the frames that are calm beside it. It gives way only to a truer rest."""

    every_s: ClassVar[float] = 0.09
    """Each look costs up to three searches of the gallery, and a rest changes slowly."""
    gain: float
    calm_after: Callable[[Floats], float]
    """The likelihood of neutral for a face that has changed so from its rest."""

    def observe(
        self, found: FoundBaseline, embedding: Floats, neutral: float, duration_s: float, turn: Turn = AHEAD
    ) -> None:
        if found.point is None:
            if neutral >= MIN_NEUTRAL and duration_s > 0:
                _begin(found, embedding, neutral, duration_s, turn)
            return
        point = np.array(found.point)
        change = embedding - point
        fullest = amplified(change, self.gain, alignment(turn, found.turn))
        calm = self.calm_after(fullest) if neutral >= MIN_NEUTRAL else 0.0
        may_be_truer = calm > 0 and (calm < _CLEARLY_CALM or neutral > found.neutral + _CLEARLY_CALMER)
        is_truer = may_be_truer and self._is_truer_rest(found, fullest, neutral, calm)
        found.calm_s = found.calm_s + duration_s if calm >= _CLEARLY_CALM and not is_truer else 0.0
        found.doubt_s = found.doubt_s + duration_s if is_truer else 0.0
        found.trust = 0.0 if is_truer else 1.0
        if found.doubt_s >= _HEALING_S + _HEALING_PER_EVIDENCE * found.evidence:
            _begin(found, embedding, neutral, duration_s, turn)
        elif found.calm_s >= _CALM_AGAIN_S:
            weight = duration_s * (calm * neutral) ** 2
            found.evidence = min(found.evidence + weight, _MEMORY_S)
            part = min(weight / found.evidence, 1)
            found.point = (point + part * change).round(5).tolist()
            found.neutral += part * (neutral - found.neutral)
            yaw, pitch = found.turn or turn
            found.turn = round(yaw + part * (turn[0] - yaw), 3), round(pitch + part * (turn[1] - pitch), 3)

    def _is_truer_rest(self, found: FoundBaseline, change: Floats, neutral: float, calm: float) -> bool:
        """Whether the baseline looks more like a departure from this frame than the reverse (Cheon 2009)."""
        by_itself = _log_odds(neutral) - _log_odds(found.neutral)
        reverse = self.calm_after(-change)
        is_another_look = min(calm, reverse) < (_CLEARLY_CALM if calm < _CLEARLY_CALM else MIN_NEUTRAL)
        return is_another_look and by_itself + _log_odds(calm) - _log_odds(reverse) > 0


def _begin(found: FoundBaseline, embedding: Floats, neutral: float, duration_s: float, turn: Turn) -> None:
    found.point, found.neutral, found.turn, found.trust = embedding.round(5).tolist(), neutral, turn, 1.0
    found.evidence, found.calm_s, found.doubt_s = min(duration_s, _MEMORY_S), _CALM_AGAIN_S, 0.0


def _log_odds(share: float) -> float:
    return math.log(share / (1 - share))
