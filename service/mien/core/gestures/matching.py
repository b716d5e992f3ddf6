"""How well one frame's action levels match a definition."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from mien.core.actions import ACTIONS
from mien.core.arrays import Floats
from mien.core.gestures.attempt import THRESHOLD
from mien.core.gestures.definitions import EYES, Gesture

Levels = Mapping[str, float]
"""By the action's name."""

LEFT_EYE, RIGHT_EYE = EYES
LIPS, LIPS_WEIGHT = "lips_part", 0.5
"""Lips part fully in many expressions and in speech, so they say less of which one a face shows."""


class Resemblance(NamedTuple):
    likeness: float
    """From 0 to 1, whatever the strength: how far the same actions move, in the same proportions."""
    strength: float
    """1 where the actions, taken together, are at the pattern's levels."""


def by_action(levels: Floats) -> Levels:
    return dict(zip(ACTIONS, levels.tolist(), strict=True))


def match_of(gesture: Gesture, levels: Levels) -> float:
    """How well the levels meet the gesture's weakest condition."""
    marks, match = gesture["actions"], 1.0
    if "likeness" in gesture:
        (likeness, strength), highest = resemblance(marks, levels), max(marks.values())
        match = min(_reach(likeness, gesture["likeness"]), _reach(strength * highest, highest))
    else:
        for action, mark in marks.items():
            match = min(match, _reach(levels[action], mark))
    if match and "below" in gesture:
        for action, mark in gesture["below"].items():
            match = min(match, 1 - _reach(levels[action], mark))
    return match


def strongest_part(gesture: Gesture, levels: Levels) -> float:
    """The match of the action that is furthest along. A pattern has no parts."""
    if "likeness" in gesture:
        return match_of(gesture, levels)
    return max(_reach(levels[action], mark) for action, mark in gesture["actions"].items())


def resemblance(pattern: Levels, levels: Levels) -> Resemblance:
    """Likeness is the squared Bhattacharyya coefficient. Its roots let a faint action count, since people
    agree on which actions make a gesture far better than on how strong each is."""
    if LEFT_EYE not in pattern or RIGHT_EYE not in pattern:
        levels = without_blink(levels)
    overlap = size = along = length = 0.0
    for action, mark in pattern.items():
        weight, level = LIPS_WEIGHT if action == LIPS else 1.0, levels[action]
        overlap += weight * math.sqrt(level * mark)
        size += weight * mark
        along += weight**2 * level * mark
        length += (weight * mark) ** 2
    if not (overlap and length):
        return Resemblance(0.0, 0.0)
    moved = sum(levels.values()) - (1 - LIPS_WEIGHT) * levels[LIPS]
    return Resemblance(overlap / moved * overlap / size, along / length)


def without_blink(levels: Levels) -> Levels:
    """Only as much closure as one eye has more than the other."""
    both = min(levels[LEFT_EYE], levels[RIGHT_EYE])
    return (
        {**levels, LEFT_EYE: levels[LEFT_EYE] - both, RIGHT_EYE: levels[RIGHT_EYE] - both} if both else levels
    )


def _reach(level: float, mark: float) -> float:
    """0 at rest, the threshold at `mark`, and 1 at the fullest."""
    if level <= mark or mark == 1:
        return THRESHOLD * min(level / mark, 1)
    return THRESHOLD + (1 - THRESHOLD) * (min(level, 1) - mark) / (1 - mark)
