"""Drawn poses as plain labelled pictures, for recipes that need no teacher and no PyTorch."""

from collections.abc import Iterator

import numpy as np

from mien.arrays import Floats, Grey
from mien.features.extractor import Extractor
from recipes.network.bank import Bank
from recipes.network.faces import RealFace
from recipes.network.synthesis import Synthesiser

_CLEAR = 0.8
"""The least share of its own label in a pose that is strong enough to be known without the resting face."""


def drawn_stills(faces: list[RealFace], people: int, seed: int) -> Iterator[tuple[Grey, Floats]]:
    """The clear poses, neutral ones too, of so many people drawn on `faces`; each with its soft label."""
    shipped = Extractor()

    def shipped_levels(real: RealFace) -> tuple[Floats, Floats]:
        levels = shipped.describe(real.image, real.face, actions=True).actions
        return levels, np.ones_like(levels)

    drawn = Synthesiser(Bank.of(faces, shipped_levels)).people(people, seed)
    canvases, labels = drawn.canvas[:, 1:], drawn.label[:, 1:]
    clear = labels.max(axis=-1) > _CLEAR
    return zip(canvases[clear], labels[clear], strict=True)
