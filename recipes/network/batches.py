"""What each step trains on: drawn people with their poses, then real faces, then covered ones."""

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from mien.actions import ACTIONS
from mien.arrays import Floats
from mien.labels import LABELS, NEUTRAL
from mien.training.fitting import balanced_weights
from recipes.network.augmentation import random_view
from recipes.network.bank import Bank
from recipes.network.examples import Examples, join, take
from recipes.network.synthesis import POSES_EACH

PEOPLE, REAL, TWINS, COVERED = 12, 40, 6, 6
DRAWN = PEOPLE * (1 + POSES_EACH)
_REAL_ROWS = np.r_[:REAL, REAL - TWINS : REAL]
"""The last real faces come twice, in slightly different views."""
_SOURCE_SHARES = {"web": 0.97, "speech": 0.02, "studio": 0.01}
_BALANCE = 0.7
_SAMPLE_BATCHES = 8
_CALM_WEIGHT = 0.4
"""Of a drawn face labelled neutral. They are so many that the network would be slow to leave neutral."""
_TIGHT_LIPPED = 3
"""Angry faces on the web mostly shout, so those that do not are drawn this much oftener."""
_OTHER_SIDE = {"left_eye_close": "right_eye_close", "right_eye_close": "left_eye_close"}
_MIRRORED = [ACTIONS.index(_OTHER_SIDE.get(name, name)) for name in ACTIONS]


class Batches:
    def __init__(self, bank: Bank, people: Examples, covered: Examples, device: str) -> None:
        self._real, self._people, self._covered, self._device = bank.examples, people, covered, device
        self._cumulative = np.cumsum(_chances(bank))[:-1]
        sittings = np.r_[
            np.arange(DRAWN) // (1 + POSES_EACH), PEOPLE + _REAL_ROWS, PEOPLE + REAL + np.arange(COVERED)
        ]
        self._sittings = torch.as_tensor(sittings, device=device)

    def sample(self, rng: Generator) -> Tensor:
        """Enough views to measure the range of each layer on."""
        return torch.cat([self.draw(rng).canvas for _ in range(_SAMPLE_BATCHES)])

    def draw(self, rng: Generator) -> Examples:
        """Tensors, with random views in place of the canvases."""
        people = take(self._people, rng.integers(len(self._people.canvas), size=PEOPLE))
        parts = (
            Examples(*(part.reshape(DRAWN, *part.shape[2:]) for part in people)),
            take(self._real, np.searchsorted(self._cumulative, rng.random(REAL))[_REAL_ROWS]),
            take(self._covered, rng.integers(len(self._covered.canvas), size=COVERED)),
        )
        batch = Examples(*(torch.as_tensor(part, device=self._device) for part in join(parts)))
        views, mirrored = random_view(batch.canvas, self._sittings)
        levels, trust = (
            torch.where(mirrored[:, None], part[:, _MIRRORED], part) for part in (batch.levels, batch.trust)
        )
        batch = batch._replace(canvas=views, label=batch.label.float(), levels=levels, trust=trust)
        calm = batch.label[:DRAWN, LABELS.index(NEUTRAL)] == 1
        _mix(batch, self._sittings[: DRAWN + REAL // 2])
        batch.label[:DRAWN][calm] *= _CALM_WEIGHT
        return batch


def _chances(bank: Bank) -> Floats:
    """How often each real face is drawn: rare expressions more than their share."""
    chances, web = np.ones(len(bank.sources)), bank.sources == "web"
    chances[web] = bank.examples.label[web] @ balanced_weights(bank.examples.label[web], _BALANCE)
    shut = bank.examples.levels[:, ACTIONS.index("lips_part")] < 0.2
    chances[bank.frontal & shut & (bank.votes[:, LABELS.index("anger")] > 0.45)] *= _TIGHT_LIPPED
    for source, share in _SOURCE_SHARES.items():
        chances[bank.sources == source] *= share / chances[bank.sources == source].sum()
    return chances


def _mix(batch: Examples, sittings: Tensor) -> None:
    """Blend the first faces with a little of a real one (mixup), so that real and drawn faces meet.

    All the faces of a sitting take the same share of the same face, which leaves their differences alone.
    """
    count = len(sittings)
    share = (torch.rand(count, device=sittings.device) ** 2 / 2)[sittings]
    others = count + sittings % (DRAWN + REAL - count)
    labelled = batch.label[:count].sum(1, keepdim=True)
    for part in (batch.canvas, batch.label, batch.levels, batch.trust):
        part[:count] = part[:count].lerp(part[others], share.view(-1, *[1] * (part.ndim - 1)))
    batch.label[:count] *= labelled
