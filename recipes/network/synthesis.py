"""Poses made from resting faces, by drawing action units and by grafting parts of real faces."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from joblib import Parallel, delayed
from numpy.random import Generator
from scipy.special import expit

from mien.actions import ACTIONS
from mien.arrays import Floats
from mien.labels import LABELS, NEUTRAL
from recipes.network.bank import Bank
from recipes.network.canvas import Canvas
from recipes.network.covers import cover, passing_hand
from recipes.network.examples import Examples, join, stack, take
from recipes.network.expressions import choose_form, choose_freely
from recipes.network.faces import ONE_HOT
from recipes.network.grafts import Donors
from recipes.network.looks import spectacles, vary_person
from recipes.network.units import draw

POSES_EACH = 3
_FREE = "free"
_SHARES = {
    NEUTRAL: 0.2,
    "anger": 0.14,
    "disgust": 0.12,
    "fear": 0.13,
    "joy": 0.07,
    "sadness": 0.11,
    "surprise": 0.07,
    _FREE: 0.16,
}
_STRENGTHS = (0.35, 1.3)
_EVEN_ODDS, _ODDS_SLOPE = 0.3, 7
"""A pose's log-odds against neutral are a straight line in its strength, so that logits grade it."""
_LABEL_SMOOTHING = 0.04
_STUDIO_SHARE = 0.05
"""There are few studio faces; any oftener, and the network learns them by heart."""
_HIDDEN, _CLEAR = 0.6, 0.08
"""How much of an eye or the mouth is hidden on a covered face at least, and on a bare one at most."""
_CHUNK = 250


class Synthesiser:
    def __init__(self, bank: Bank) -> None:
        self._bank, self._donors = bank, Donors(bank)
        levels = bank.examples.levels
        calm = (levels.max(axis=1) < 0.45) & (levels[:, ACTIONS.index("smile")] < 0.2)
        resting = bank.frontal & calm & (bank.votes[:, LABELS.index(NEUTRAL)] > 0.65)
        self._resting = np.flatnonzero(resting)
        self._studio = np.flatnonzero(resting & (bank.sources == "studio"))

    def people(self, count: int, seed: int) -> Examples:
        """For each of `count` people, their resting face and then POSES_EACH poses."""
        return _in_chunks(self._person, count, [seed, 0])

    def covered(self, count: int, seed: int) -> Examples:
        """Real faces with something drawn over them, or just beside them."""
        return _in_chunks(self._covered, count, [seed, 1])

    def hands(self, count: int, seed: int) -> Floats:
        """Hands that pass by a face without covering it."""
        rng = np.random.default_rng([seed, 2])
        return np.array(
            [passing_hand(self._bank.meshes[row], rng) for row in rng.choice(self._resting, count)]
        )

    def _person(self, rng: Generator) -> Examples:
        row = rng.choice(self._studio if rng.random() < _STUDIO_SHARE else self._resting)
        rest = self._bank.canvas(row)
        vary_person(rest, rng)
        calm = np.zeros(len(ACTIONS), np.float32)
        shown = [Examples(rest.pixels, ONE_HOT[NEUTRAL], 0 * ONE_HOT[NEUTRAL], calm, calm + 1, np.float32(0))]
        for label in rng.choice(list(_SHARES), POSES_EACH, p=list(_SHARES.values())):
            shown.append(self._pose(replace(rest, mesh=rest.mesh.copy()), str(label), rng))
        person = stack(shown)
        framed = person.canvas + (rng.uniform(0, 12) ** 2 - person.canvas) * spectacles(rest, rng)
        return person._replace(canvas=Canvas(framed, rest.mesh).grey())

    def _pose(self, face: Canvas, label: str, rng: Generator) -> Examples:
        strength = rng.uniform(0.6 if label == NEUTRAL else _STRENGTHS[0], _STRENGTHS[1])
        units = choose_freely(rng) if label == _FREE else choose_form(label, strength, rng)
        units, levels, trust = self._donors.lend(face, label, strength, units, rng)
        levels = (levels + draw(face, units, rng)).clip(0, 1)
        return Examples(face.pixels, *_labels(label, strength), levels, trust, np.float32(0))

    def _covered(self, rng: Generator) -> Examples:
        pools = (self._studio, self._resting, len(self._bank.votes))
        row = rng.choice(pools[rng.choice(len(pools), p=(0.08, 0.52, 0.4))])
        face, bare = self._bank.canvas(row), take(self._bank.examples, row)
        hidden = cover(face, rng)
        bare = bare._replace(canvas=face.grey())
        if hidden < _CLEAR:
            return bare
        if hidden < _HIDDEN:
            return bare._replace(label=0 * bare.label, trust=0 * bare.trust, covered=np.float32("nan"))
        # What rested still rests, whatever the cover looks like. What moved may or may not be seen.
        trust = 0.3 * (bare.levels < 0.2).astype(np.float32)
        return bare._replace(label=ONE_HOT[NEUTRAL], trust=trust, covered=np.float32(1))


def _in_chunks(make: Callable[[Generator], Examples], count: int, seed: list[int]) -> Examples:
    """Each chunk has its own generator, so that the result does not depend on the number of cores."""

    def chunk(start: int) -> Examples:
        rng = np.random.default_rng([*seed, start])
        return stack(make(rng) for _ in range(min(_CHUNK, count - start)))

    return join(Parallel(n_jobs=-1)(map(delayed(chunk), range(0, count, _CHUNK))))


def _labels(label: str, strength: float) -> tuple[Floats, Floats]:
    """A mild pose alone may be how someone looks at rest. Beside their resting face it is not in doubt."""
    neutral = ONE_HOT[NEUTRAL]
    if label in (_FREE, NEUTRAL):
        return (neutral * (label == NEUTRAL),) * 2
    others = (1 - neutral) / (len(LABELS) - 1)
    posed = ONE_HOT[label] + _LABEL_SMOOTHING * (others - ONE_HOT[label])
    return neutral + float(expit(_ODDS_SLOPE * (strength - _EVEN_ODDS))) * (posed - neutral), posed
