"""Parts of real faces that stand in for drawn ones, since they have real teeth, lashes and folds."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from mien.core.actions import ACTIONS
from mien.core.arrays import Floats
from mien.core.labels import LABELS, NEUTRAL
from recipes.network.bank import Bank
from recipes.network.canvas import GRID, Canvas, X, Y, blur, ramp
from recipes.network.expressions import SPEECH
from recipes.network.lower_face import grimace
from recipes.network.units import CLOSE_LEFT, CLOSE_RIGHT, UNIT_OF, UPPER_UNITS, Units

_ANCHORS = [33, 133, 362, 263, 168, 2, 129, 358, 234, 454]
_STRONG = 0.55
"""Faces on the web pose strongly, so a milder pose takes no part from its own class."""
_OWN_CLASS = 0.22
"""The chance of each half."""
_SPEECH_POOLS = {"speaking": 0.35, "recorded": 0.15, "grinning": 0.12, "": 0.38}
"""Where an open mouth in speech comes from. A grin lends its teeth without its smile; the rest are drawn."""


class Part(NamedTuple):
    extent: Callable[[Floats, Floats], Floats]
    actions: NDArray[np.bool_]
    """Which of ACTIONS come with it."""


def _eye(x: Floats, y: Floats) -> Floats:
    return ramp(x, 0, 0.2) * ramp(abs(y - 0.04), 0.3, 0.15)


_UNITS = np.array(list(UNIT_OF.values()))
_UPPER = Part(lambda x, y: ramp(y, 0.5, 0.25), np.isin(_UNITS, list(UPPER_UNITS)))
_LOWER = Part(lambda x, y: ramp(y, 0.2, 0.45), ~_UPPER.actions)
_EYES = {
    CLOSE_LEFT: Part(_eye, _UNITS == CLOSE_LEFT),
    CLOSE_RIGHT: Part(lambda x, y: _eye(-x, y), _UNITS == CLOSE_RIGHT),
}


class Graft(NamedTuple):
    part: Part
    pool: str
    still_to_draw: Units


class Donors:
    def __init__(self, bank: Bank) -> None:
        self._bank = bank
        votes = dict(zip(LABELS, bank.votes.T, strict=True))
        level = dict(zip(ACTIONS, bank.examples.levels.T, strict=True))
        awake = level["left_eye_close"] < 0.7
        unmoved = (level["smile"] < 0.2) & (votes[NEUTRAL] + votes["surprise"] > 0.75)
        pools = {label: awake & (shares > 0.45) for label, shares in votes.items()} | {
            "speaking": unmoved & (level["lips_part"] > 0.2),
            "recorded": (bank.sources == "speech") & (level["lips_part"] > 0.2),
            "pursed": level["pucker"] > 0.2,
            "ajar": unmoved & (level["lips_part"] > 0.3) & (level["jaw_drop"] < 0.3),
            "gaping": unmoved & (level["jaw_drop"] >= 0.3),
            "grinning": (votes["joy"] > 0.45) & (level["lips_part"] > 0.6) & (level["jaw_drop"] < 0.15),
            "shut": (level["left_eye_close"] > 0.85) & (level["brow_lower"] < 0.3),
        }
        # A few speakers have hundreds of frames, which would crowd everyone else out of the other pools.
        self._pools = {
            name: np.flatnonzero(pool & bank.frontal & ((bank.sources == "web") | (name == "recorded")))
            for name, pool in pools.items()
        }

    def lend(
        self,
        face: Canvas,
        label: str,
        strength: float,
        units: Units,
        levels: Floats,
        trust: Floats,
        rng: Generator,
    ) -> Units:
        """May graft a part that shows some of `units`, with its `levels` and `trust`. Returns the rest."""
        if (graft := _choose(label, strength, units, rng)) is None:
            return units
        row, actions = rng.choice(self._pools[graft.pool]), graft.part.actions
        _graft(face, self._bank.canvas(row), graft.part)
        levels[actions] = self._bank.examples.levels[row, actions]
        trust[actions] = self._bank.examples.trust[row, actions]
        if graft.pool == "grinning":
            grimace(face, rng, 0 if label == SPEECH else strength)
            for name in ("smile", "lip_stretch", "upper_lip_raise"):
                levels[ACTIONS.index(name)] = units.get(UNIT_OF[name], 0)
        if graft.pool == "pursed":
            trust[ACTIONS.index("pucker")] = 1
        return graft.still_to_draw


def _choose(label: str, strength: float, units: Units, rng: Generator) -> Graft | None:
    above = {unit: level for unit, level in units.items() if unit in UPPER_UNITS}
    below = {unit: level for unit, level in units.items() if unit not in UPPER_UNITS}
    shut, chance = [eye for eye in _EYES if units.get(eye) == 1], rng.random()
    if shut and chance < 0.5:
        return Graft(_UPPER if len(shut) == 2 else _EYES[shut[0]], "shut", below)
    if label in LABELS and not shut and strength > _STRONG:
        if chance < _OWN_CLASS:
            # The donor's label may rest on its mouth alone, so its eyes get a little help.
            return Graft(_UPPER, label, below | {unit: 0.35 * level for unit, level in above.items()})
        if chance < 2 * _OWN_CLASS:
            return Graft(_LOWER, label, above)
    if label == SPEECH and 25 in below:
        pool = str(rng.choice(list(_SPEECH_POOLS), p=list(_SPEECH_POOLS.values())))
        if pool == "speaking" and 1 in above:
            pool = "ajar"
        return Graft(_LOWER, pool, above) if pool else None
    if 18 in below and below.keys() <= {18, 25} and rng.random() < 0.5:
        # The teacher's puckers are mostly just small mouths, so they are pushed further.
        return Graft(_LOWER, "pursed", above | {18: 0.7 * below[18]})
    if 25 not in below or rng.random() < 0.5:
        return None
    if below.keys() <= {25, 26}:
        return Graft(_LOWER, "gaping" if 26 in below and strength > _STRONG else "ajar", above)
    if below.keys() & {16, 20} and 19 not in below and strength > _STRONG:
        return Graft(_LOWER, "grinning", above | {9: below.get(9, 0)})
    return None


def _graft(face: Canvas, donor: Canvas, part: Part) -> None:
    """Replace a part of `face` with the donor's, under the light of `face`."""
    (turn, shift), *_ = np.linalg.lstsq(np.vander(face.mesh[_ANCHORS], 2), donor.mesh[_ANCHORS])
    donor.resample(GRID * turn + shift)
    light = (blur(face.pixels, 0.35) + 8) / (blur(donor.pixels, 0.35) + 8)
    face.paint(donor.pixels * light, part.extent(X, Y) * ramp(abs(X), 1.15, 0.85))
    taken = part.extent(face.mesh.real, face.mesh.imag) > 0.5
    face.mesh[taken] = (donor.mesh[taken] - shift) / turn
