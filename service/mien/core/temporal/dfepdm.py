"""Finds the neutral frame by the differential facial expression probability density model (Cheon 2009)."""

from typing import ClassVar, cast

import numpy as np

from mien.core.arrays import Floats
from mien.core.temporal.baseline import MIN_NEUTRAL, FoundBaseline
from mien.core.temporal.gain import AHEAD, Turn

BANDWIDTH = 0.15
"""Of the median step. A wide kernel heeds direction alone, and favours frames that overshoot rest."""
MEMORY = 10
"""Frames that a live search keeps, as candidates and as evidence."""


class Dfepdm:
    """A kernel density over the steps that lead from a neutral face to an expression."""

    every_s: ClassVar[float] = 0.0

    def __init__(self, steps: Floats) -> None:
        bandwidth = max(float(np.median(np.linalg.norm(steps, axis=1))) * BANDWIDTH, 1e-6)
        self._scale, self._centres = 1 / bandwidth, np.ascontiguousarray(steps.T / bandwidth, np.float32)
        self._half_squares = (self._centres**2).sum(axis=0) / 2

    def log_density(self, steps: Floats) -> Floats:
        """Up to a constant, for steps of any leading shape."""
        scaled = (steps * self._scale).astype(np.float32)
        exponents = scaled @ self._centres - self._half_squares
        top = exponents.max(axis=-1)
        total = np.exp(np.maximum(exponents - top[..., None], -30)).sum(axis=-1)
        return cast(Floats, np.log(total) + top - (scaled**2).sum(axis=-1) / 2)

    def scores(self, frames: Floats) -> Floats:
        """For each frame: how much more the other frames look like departures from it than returns to it."""
        outward = self.log_density(frames[None, :] - frames[:, None])
        return cast(Floats, (outward - outward.T).mean(axis=1))

    def observe(
        self, found: FoundBaseline, embedding: Floats, neutral: float, duration_s: float, turn: Turn = AHEAD
    ) -> None:
        memory = [*found.memory, [*embedding.round(4).tolist(), round(neutral, 4)]]
        table = np.array(memory)
        frames, admitted = table[:, :-1], table[:, -1] >= MIN_NEUTRAL
        scores = np.where(admitted, self.scores(frames), -np.inf)
        if admitted.any():
            found.point, found.trust = memory[scores.argmax()][:-1], 1.0
        if len(memory) > MEMORY:
            del memory[_most_redundant(frames, scores)]
        found.memory = memory


def _most_redundant(frames: Floats, scores: Floats) -> int:
    """The poorer of the two closest frames, so that memory keeps the whole range that the face has shown."""
    apart = np.linalg.norm(frames[:, None] - frames, axis=-1)
    np.fill_diagonal(apart, np.inf)
    return min(divmod(int(apart.argmin()), len(frames)), key=lambda index: scores[index])
