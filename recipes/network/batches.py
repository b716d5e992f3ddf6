"""What each step trains on: drawn people with their poses, then real faces, then covered ones."""

import numpy as np
import torch
from torch import Tensor

from mien.commands.train.fitting import balanced_weights
from mien.core.actions import ACTIONS
from mien.core.arrays import Floats
from mien.core.labels import LABELS, NEUTRAL
from recipes.network.augmentation import Dice, clear_view, disturbed
from recipes.network.bank import Bank
from recipes.network.examples import Examples, take
from recipes.network.synthesis import POSES_EACH

PEOPLE, REAL, TWINS, COVERED = 30, 108, 10, 18
DRAWN = PEOPLE * (1 + POSES_EACH)
_REAL_ROWS = np.r_[:REAL, REAL - TWINS : REAL]
"""The last real faces come twice, in slightly different views."""
_SOURCE_SHARES = {"web": 0.925, "studio": 0.005, "turned": 0.045, "speech": 0.025}
_BALANCE = 0.7
_SAMPLE_BATCHES = 4
_CALM_WEIGHT = 0.4
"""Of a drawn face labelled neutral. They are so many that the network would be slow to leave neutral."""
_TIGHT_LIPPED = 3
"""Angry faces on the web mostly shout, so those that do not are drawn this much oftener."""
_OTHER_SIDE = {"left_eye_close": "right_eye_close", "right_eye_close": "left_eye_close"}
_MIRRORED = [ACTIONS.index(_OTHER_SIDE.get(name, name)) for name in ACTIONS]


class Batches:
    def __init__(
        self, bank: Bank, people: Examples, covered: Examples, hands: Floats, turns: Floats, device: str
    ) -> None:
        self._real, self._people, self._covered = (
            Examples(*(torch.tensor(part, device=device) for part in examples))
            for examples in (bank.examples, people, covered)
        )
        sittings = np.r_[
            np.arange(DRAWN) // (1 + POSES_EACH), PEOPLE + _REAL_ROWS, PEOPLE + REAL + np.arange(COVERED)
        ]
        self._hands, self._turns, self._cumulative, self._sittings = (
            torch.tensor(part, device=device)
            for part in (hands, turns, np.cumsum(_chances(bank))[:-1], sittings)
        )

    def sample(self) -> Tensor:
        """Enough views to measure the range of each layer on."""
        return torch.cat([self.draw().canvas for _ in range(_SAMPLE_BATCHES)])

    def draw(self) -> Examples:
        """Tensors, with random views in place of the canvases."""
        batch, dice = self._choose(), Dice(self._sittings)
        views, mirrored = clear_view(batch.canvas, batch.frontal, self._turns, dice)
        levels, trust = (
            torch.where(mirrored[:, None], part[:, _MIRRORED], part) for part in (batch.levels, batch.trust)
        )
        batch = batch._replace(canvas=views, label=batch.label.float(), levels=levels, trust=trust)
        weight = torch.where(batch.label[:DRAWN, LABELS.index(NEUTRAL)] == 1, _CALM_WEIGHT, 1)
        _mix(batch, self._sittings[: DRAWN + REAL // 2])
        batch.label[:DRAWN] *= weight[:, None]
        return batch._replace(canvas=255 * disturbed(views, self._hands, dice))

    def _choose(self) -> Examples:
        device = self._sittings.device
        people, covered = (
            take(examples, torch.randint(len(examples.canvas), (count,), device=device))
            for examples, count in ((self._people, PEOPLE), (self._covered, COVERED))
        )
        rows = torch.searchsorted(self._cumulative, torch.rand(REAL, device=device))
        real = take(self._real, rows[_REAL_ROWS])
        drawn = (part.flatten(0, 1) for part in people)
        return Examples(*map(torch.cat, zip(drawn, real, covered, strict=True)))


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
