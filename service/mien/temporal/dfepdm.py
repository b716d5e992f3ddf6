"""Finds the neutral frame by the differential facial expression probability density model (Cheon 2009)."""

import numpy as np

from mien.arrays import Floats
from mien.temporal.baseline import MIN_NEUTRAL, FoundBaseline

_MEMORY = 12


class Dfepdm:
    """A kernel density over the steps that lead from a neutral face to an expression."""

    def __init__(self, steps: Floats) -> None:
        self.steps = steps
        self._bandwidth = float(np.median(np.linalg.norm(steps, axis=1))) / 2

    def log_density(self, steps: Floats) -> Floats:
        """Up to a constant, for steps of any leading shape."""
        squares = (steps**2).sum(-1)[..., None] - 2 * steps @ self.steps.T + (self.steps**2).sum(-1)
        density: Floats = np.logaddexp.reduce(-squares / (2 * self._bandwidth**2), axis=-1)
        return density

    def scores(self, frames: Floats) -> Floats:
        """For each frame: how much more the other frames look like departures from it than returns to it."""
        outward = self.log_density(frames[None, :] - frames[:, None])
        scores: Floats = (outward - outward.T).mean(axis=1)
        return scores

    def observe(self, found: FoundBaseline, embedding: Floats, neutral: float, duration_s: float) -> None:
        memory = np.array([*found.memory, [*embedding, neutral]])
        frames, admitted = memory[:, :-1], memory[:, -1] >= MIN_NEUTRAL
        scores = np.where(admitted, self.scores(frames), -np.inf)
        if admitted.any():
            found.point, found.trust = frames[scores.argmax()].tolist(), 1.0
        if len(memory) > _MEMORY:
            apart = np.linalg.norm(frames[:, None] - frames, axis=-1) + np.diag([np.inf] * len(frames))
            closest = np.unravel_index(apart.argmin(), apart.shape)
            memory = np.delete(memory, min(closest, key=lambda index: scores[index]), axis=0)
        found.memory = memory.tolist()
