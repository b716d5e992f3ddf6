"""Guesses whether a data set's sequences begin with a resting face."""

import math

import numpy as np

from mien.commands.train.recording import Recording
from mien.core.arrays import Floats
from mien.core.labels import NEUTRAL

_FALL_IN_NEUTRAL = 0.15
"""In the likelihood of neutral, from the first frame to the apex."""
_RISE_IN_DISTANCE = 1.2
"""In CK+, an apex is typically 2.6 times as far as its first frame from the person's resting face, and 1.3
times as far from a stranger's. While an expression is held, the factor stays near 1."""
_RESTING_FACES = 100


def seem_to_rise(sequences: list[Recording], everything: list[Recording]) -> bool:
    """Whether first frames look clearly more neutral than the frames least like them.

    The shipped model can tell for the expressions that it knows. A bare open mouth is neutral to it, so the
    data's own neutral examples are asked too.
    """
    if not sequences:
        return False
    falls = [each.faces[0].resting - each.faces[each.apex].resting for each in sequences]
    if np.mean(falls) > _FALL_IN_NEUTRAL:
        return True
    resting = [each.faces[0].features for each in everything if each.clip.label == NEUTRAL]
    if not resting:
        return False
    sample = np.array(resting[:: math.ceil(len(resting) / _RESTING_FACES)])
    rises = [
        _log_distance(each.faces[each.apex].features, sample) - _log_distance(each.faces[0].features, sample)
        for each in sequences
    ]
    # The median, since a neutral example that is some sequence's very first frame gives an endless rise.
    return bool(np.median(rises) > math.log(_RISE_IN_DISTANCE))


def _log_distance(features: Floats, others: Floats) -> float:
    return math.log(float(np.linalg.norm(others - features, axis=1).min()) + 1e-9)
