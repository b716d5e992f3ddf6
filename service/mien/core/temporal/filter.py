"""The Bayesian filter over expressions (Shan 2006, Eq. 1 to 3), stepped by elapsed time."""

import functools
import math
from dataclasses import dataclass
from typing import cast

import numpy as np

from mien.core.arrays import Floats

FRAME_S = 1 / 30
"""Transition matrices are per frame of this length."""
_LONGEST_WITNESS_S = 0.2


@dataclass(frozen=True)
class FilterSettings:
    memory_s: float | None = None
    """How fast old evidence fades. None is the paper's filter, which takes frames as independent."""
    sharpness: float = 1.0
    """With a memory, a held face's posterior settles near its likelihood to this power."""
    lead: float = 0.0
    """How far another class must be ahead for the label to change at once."""


def predict(posterior: Floats, transitions: Floats) -> Floats:
    """Eq. 2."""
    return cast(Floats, posterior @ transitions)


def correct(prediction: Floats, likelihood: Floats) -> Floats:
    """Eq. 1."""
    joint = prediction * likelihood
    return joint / joint.sum()


def transitions_over(transitions: Floats, elapsed_s: float) -> Floats:
    """Whole frames as a power, the remainder as a blend: a matrix logarithm often is no valid rate matrix."""
    frames, fraction = divmod(elapsed_s / FRAME_S, 1)
    whole = np.linalg.matrix_power(transitions, int(frames)) if frames else _identity(len(transitions))
    return cast(Floats, whole + fraction * (whole @ transitions - whole))


_identity = functools.cache(np.eye)


def dwell_transitions(classes: int, dwell_s: float) -> Floats:
    """Transitions for when there are no sequences to count: every class lasts `dwell_s` on average."""
    leave = FRAME_S / dwell_s
    return np.where(np.eye(classes, dtype=bool), 1 - leave, leave / (classes - 1))


class BayesFilter:
    def __init__(self, prior: Floats, transitions: Floats, settings: FilterSettings) -> None:
        self.prior, self.transitions, self.settings = prior, transitions, settings
        self._transitions_over = functools.lru_cache(256)(functools.partial(transitions_over, transitions))

    def still(self, likelihood: Floats) -> Floats:
        """The posterior of a lone picture: no prior, because it is not the start of anything."""
        return correct(np.ones_like(likelihood), likelihood**self.settings.sharpness)

    def start(self, likelihood: Floats) -> Floats:
        return correct(self.prior, self.still(likelihood))

    def step(self, posterior: Floats, likelihood: Floats, elapsed_s: float) -> Floats:
        """Eq. 3; with the paper's settings at 30 frames a second, exactly."""
        transitions = self._transitions_over(round(elapsed_s, 9))
        if self.settings.memory_s is None:
            kept, weight = 1.0, min(elapsed_s, _LONGEST_WITNESS_S) / FRAME_S
        else:
            kept = math.exp(-elapsed_s / self.settings.memory_s)
            weight = self.settings.sharpness * (1 - kept)
        return correct(predict(posterior**kept, transitions), likelihood**weight)
