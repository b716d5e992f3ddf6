"""What the network is trained on: real and synthetic canvases, and how often each is drawn."""

from typing import NamedTuple

import numpy as np

from mien.arrays import Floats, Grey
from mien.training.fitting import balanced_weights
from recipes.network.canvas import Canvas
from recipes.network.faces import RealFace
from recipes.network.synthesis import Synthesiser

_BALANCE = 0.8
_SYNTHETIC_SHARE = 0.55


class Examples(NamedTuple):
    canvases: Grey
    labels: Floats
    chances: Floats


def training_examples(fer: list[RealFace], london: list[RealFace], synthetic: int) -> Examples:
    """The London faces serve only as a start for synthetic ones."""
    made, made_labels = Synthesiser(fer + london).make(synthetic, seed=0)
    canvases = np.array([Canvas.cut(real.image, real.face).pixels for real in fer])
    labels = np.array([real.label for real in fer])
    weights = labels @ balanced_weights(labels, _BALANCE)
    chances = [
        (1 - _SYNTHETIC_SHARE) * weights / weights.sum(),
        np.full(synthetic, _SYNTHETIC_SHARE / synthetic),
    ]
    return Examples(
        np.concatenate([canvases, made]), np.concatenate([labels, made_labels]), np.concatenate(chances)
    )
