"""Poses made from resting faces, by drawing action units and by grafting parts of real faces."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from joblib import Parallel, delayed
from numpy.random import Generator
from scipy.special import expit

from mien.core.actions import ACTIONS
from mien.core.arrays import Floats
from mien.core.labels import JOY, LABELS, NEUTRAL
from recipes.network.bank import Bank
from recipes.network.canvas import Canvas
from recipes.network.covers import cover, passing_hand
from recipes.network.examples import Examples, join, stack, take
from recipes.network.expressions import FREE, SPEECH, choose_form, choose_freely, choose_speech
from recipes.network.eyewear import frame_tone, hide_eyes, spectacles
from recipes.network.faces import ONE_HOT
from recipes.network.grafts import Donors
from recipes.network.looks import vary_person
from recipes.network.units import UNIT_OF, UPPER_UNITS, draw

POSES_EACH = 3
_SHARES = {
    NEUTRAL: 0.13,
    SPEECH: 0.12,
    "anger": 0.14,
    "disgust": 0.11,
    "fear": 0.13,
    "joy": 0.06,
    "sadness": 0.11,
    "surprise": 0.07,
    FREE: 0.13,
}
_STRENGTHS = (0.35, 1.3)
_EVEN_ODDS, _ODDS_SLOPE = 0.3, 7
"""A pose's log-odds against neutral are a straight line in its strength, so that logits grade it."""
_LABEL_SMOOTHING = 0.04
_RESTING_SHARES = {"web": 0.79, "studio": 0.04, "web, turned": 0.11, "turned": 0.06}
"""There are few laboratory faces; any oftener, and the network learns them by heart."""
_HIDDEN, _CLEAR = 0.6, 0.08
"""How much of an eye or the mouth is hidden on a covered face at least, and on a bare one at most."""
_COVERED_AT_REST, _EYEWEAR, _BESPECTACLED = 0.5, 0.25, 0.14
_BARE = np.float32(0)
_CHUNK = 250


class Synthesiser:
    def __init__(self, bank: Bank) -> None:
        self._bank, self._donors = bank, Donors(bank)
        levels = bank.examples.levels
        calm = (levels.max(axis=1) < 0.45) & (levels[:, ACTIONS.index("smile")] < 0.2)
        resting = bank.drawable & calm & (bank.votes[:, LABELS.index(NEUTRAL)] > 0.65)
        kinds = np.where((bank.sources == "web") & ~bank.frontal, "web, turned", bank.sources)
        self._resting = {kind: np.flatnonzero(resting & (kinds == kind)) for kind in _RESTING_SHARES}

    def people(self, count: int, seed: int) -> Examples:
        """For each of `count` people, their resting face and then POSES_EACH poses."""
        return _in_chunks(self._person, count, [seed, 0])

    def covered(self, count: int, seed: int) -> Examples:
        """Real faces with something drawn over them, or just beside them."""
        return _in_chunks(self._covered, count, [seed, 1])

    def hands(self, count: int, seed: int) -> Floats:
        """Hands that pass by a face without covering it."""
        rng = np.random.default_rng([seed, 2])
        rows = rng.choice(self._resting["web"], count)
        return np.array([passing_hand(self._bank.canvas(row).mesh, rng) for row in rows])

    def _resting_row(self, rng: Generator) -> int:
        return rng.choice(self._resting[rng.choice(list(_RESTING_SHARES), p=list(_RESTING_SHARES.values()))])

    def _person(self, rng: Generator) -> Examples:
        row = self._resting_row(rng)
        rest, frontal = self._bank.canvas(row), self._bank.examples.frontal[row]
        vary_person(rest, rng)
        calm = np.zeros(len(ACTIONS), np.float32)
        shown = [
            Examples(rest.pixels, ONE_HOT[NEUTRAL], 0 * ONE_HOT[NEUTRAL], calm, calm + 1, _BARE, frontal)
        ]
        for label in rng.choice(list(_SHARES), POSES_EACH, p=list(_SHARES.values())):
            shown.append(self._pose(replace(rest, mesh=rest.mesh.copy()), str(label), frontal, rng))
        person = stack(shown)
        frames = spectacles(rest, rng)[0] if rng.random() < _BESPECTACLED else 0
        framed = person.canvas + (frame_tone(rng) - person.canvas) * frames
        return person._replace(canvas=Canvas(framed, rest.mesh).grey())

    def _pose(self, face: Canvas, label: str, frontal: np.bool_, rng: Generator) -> Examples:
        strength = rng.uniform(0.6 if label == NEUTRAL else _STRENGTHS[0], _STRENGTHS[1])
        choose = {FREE: choose_freely, SPEECH: choose_speech}.get(label)
        units = choose(rng) if choose else choose_form(label, strength, rng)
        levels, trust = np.zeros(len(ACTIONS), np.float32), np.ones(len(ACTIONS), np.float32)
        # The donors face the camera, so their parts would not fit a turned face.
        if frontal:
            units = self._donors.lend(face, label, strength, units, levels, trust, rng)
        levels = (levels + draw(face, units, rng)).clip(0, 1)
        return Examples(face.pixels, *_labels(label, strength), levels, trust, _BARE, frontal)

    def _covered(self, rng: Generator) -> Examples:
        row = (
            self._resting_row(rng) if rng.random() < _COVERED_AT_REST else rng.integers(len(self._bank.votes))
        )
        face, bare = self._bank.canvas(row), take(self._bank.examples, row)
        if rng.random() < _EYEWEAR:
            hide_eyes(face, rng)
            return _without_eyes(bare._replace(canvas=face.grey()))
        hidden = cover(face, rng)
        bare = bare._replace(canvas=face.grey())
        if hidden < _CLEAR:
            return bare
        if hidden < _HIDDEN:
            return bare._replace(label=0 * bare.label, trust=0 * bare.trust, covered=np.float32("nan"))
        # What rested still rests, whatever the cover looks like. What moved may or may not be seen.
        trust = 0.3 * (bare.levels < 0.2).astype(np.float32)
        return bare._replace(label=ONE_HOT[NEUTRAL], trust=trust, covered=np.float32(1))


def _without_eyes(bare: Examples) -> Examples:
    """Sunglasses are no cover, since the mouth still shows a smile or rest. Other labels may be lost."""
    is_plain = bare.label[[LABELS.index(NEUTRAL), LABELS.index(JOY)]].sum() > 0.7
    is_upper = np.isin(list(UNIT_OF.values()), list(UPPER_UNITS))
    trust = np.where(is_upper, 0.3 * (bare.levels < 0.2), bare.trust).astype(np.float32)
    return bare._replace(label=bare.label * is_plain, trust=trust, covered=_BARE)


def _in_chunks(make: Callable[[Generator], Examples], count: int, seed: list[int]) -> Examples:
    """Each chunk has its own generator, so that the result does not depend on the number of cores."""

    def chunk(start: int) -> Examples:
        rng = np.random.default_rng([*seed, start])
        return stack(make(rng) for _ in range(min(_CHUNK, count - start)))

    return join(Parallel(n_jobs=-1)(map(delayed(chunk), range(0, count, _CHUNK))))


def _labels(label: str, strength: float) -> tuple[Floats, Floats]:
    """A mild pose alone may be how someone looks at rest. Beside their resting face it is not in doubt."""
    neutral = ONE_HOT[NEUTRAL]
    if label in (FREE, SPEECH, NEUTRAL):
        return (neutral * (label != FREE),) * 2
    others = (1 - neutral) / (len(LABELS) - 1)
    posed = ONE_HOT[label] + _LABEL_SMOOTHING * (others - ONE_HOT[label])
    return neutral + float(expit(_ODDS_SLOPE * (strength - _EVEN_ODDS))) * (posed - neutral), posed
