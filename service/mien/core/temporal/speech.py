"""Tells that a person is talking from the mouth alone: it opens and shuts again and again."""

import math
from dataclasses import dataclass

from mien.core.actions import ACTIONS
from mien.core.arrays import Floats
from mien.core.face.geometry import Face

_LIPS, _JAW = ACTIONS.index("lips_part"), ACTIONS.index("jaw_drop")
_PER_ACTION, _PER_LIP_GAP = 0.6, 8.0
"""Each then moves by about a half in ordinary speech."""
_STROKE = 0.09
"""The least movement of the mouth that is not the noise of a still one."""
_MEMORY_S = 1.5
"""It bridges the pause between two phrases."""
_STROKES_OF_SPEECH = 2.2
"""More than a yawn or a grin makes, which opens the mouth once and shuts it once."""


def is_speaking(level: float | None) -> bool:
    return level is not None and level >= 0.5


def mouth_opening(face: Face, actions: Floats) -> float:
    """By the key points and by the actions, whose noise differs. The root lets barely parted lips count."""
    by_actions = math.sqrt(actions[_LIPS]) + float(actions[_JAW])
    return round(_PER_ACTION * by_actions + _PER_LIP_GAP * face.lip_gap / face.region.size, 4)


@dataclass(slots=True)
class Speech:
    furthest: float | None = None
    """The opening at the end of the latest stroke."""
    direction: int = 0
    """Of that stroke: 1 to open, -1 to shut, and 0 before the first."""
    strokes: float = 0.0
    """A count of recent strokes, in which each fades with its age."""

    def follow(self, opening: float | None, elapsed_s: float) -> float:
        """From 0 to 1. The `opening` is None while the mouth cannot be seen."""
        self.strokes = round(self.strokes * math.exp(-elapsed_s / _MEMORY_S), 5)
        if opening is None or self.furthest is None:
            self.furthest, self.direction = opening, 0
        elif (moved := opening - self.furthest) * self.direction > 0:
            self.furthest = opening
        elif abs(moved) > _STROKE:
            self.furthest, self.direction = opening, 1 if moved > 0 else -1
            self.strokes += 1
        # One stroke alone is how any expression begins, and must not slow it at all.
        return 1 - 1 / (1 + (max(self.strokes - 1, 0) / (_STROKES_OF_SPEECH - 1)) ** 3)
