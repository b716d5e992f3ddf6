"""A person's resting face, as a point on the manifold."""

from dataclasses import dataclass, field
from typing import ClassVar, Protocol

import numpy as np

from mien.core.arrays import Floats
from mien.core.face.geometry import Region
from mien.core.temporal.gain import AHEAD, Turn, alignment

MIN_NEUTRAL = 0.5
"""Only a frame that looks this neutral without any baseline may become one, so a held smile never does."""
_FROM_ANOTHER_TIME = 0.5
"""A given baseline may have been taken in other light, and does not follow the face as a found one does."""
_MEMORY_S = 20.0
_SETTLING_S = 0.2


@dataclass(slots=True)
class RestingFace:
    """A baseline that a caller gave."""

    point: list[float]
    actions: list[float] | None = None
    region: Region | None = None
    """Where the face was, if its picture came from the sequence's own camera."""
    turn: Turn | None = None

    def likeness(self, turn: Turn) -> float:
        """How far a change from it may be amplified, from 0 to 1."""
        return _FROM_ANOTHER_TIME * alignment(turn, self.turn)


@dataclass(slots=True)
class FoundBaseline:
    """Bounded state of the search, one for each track."""

    point: list[float] | None = None
    trust: float = 0.0
    """From 0 to 1: how much of the way from the average resting face to `point` to go."""
    evidence: float = 0.0
    """Seconds of calm frames behind `point`."""
    neutral: float = MIN_NEUTRAL
    """How neutral `point` looks without a baseline."""
    turn: Turn | None = None
    """The head's pose at `point`."""
    calm_s: float = 0.0
    doubt_s: float = 0.0
    """For how long the face has been calm beside `point`, or has looked more at rest than it."""
    unsearched_s: float = 0.0
    memory: list[list[float]] = field(default_factory=list)
    """DFEPDM's frames."""


class BaselineFinder(Protocol):
    every_s: ClassVar[float]
    """Once there is a baseline, frames are looked at no oftener than this."""

    def observe(
        self, found: FoundBaseline, embedding: Floats, neutral: float, duration_s: float, turn: Turn = AHEAD
    ) -> None:
        """Improve `found` with a frame whose neutral likelihood, without a baseline, is `neutral`."""


@dataclass(frozen=True)
class RestingMean:
    """The running mean of the frames that look neutral, the clearest counting most."""

    every_s: ClassVar[float] = 0.0
    max_trust: float

    def observe(
        self, found: FoundBaseline, embedding: Floats, neutral: float, duration_s: float, turn: Turn = AHEAD
    ) -> None:
        if neutral < MIN_NEUTRAL or duration_s <= 0:
            return
        weight = duration_s * neutral**2
        found.evidence = min(found.evidence + weight, _MEMORY_S)
        mean = embedding if found.point is None else np.array(found.point)
        found.point = (mean + (embedding - mean) * (weight / found.evidence)).tolist()
        found.trust = self.max_trust * found.evidence / (found.evidence + _SETTLING_S)
