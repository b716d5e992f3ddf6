"""What the network is asked to get right, for one batch of `batches.Batches`."""

import torch
from torch import Tensor
from torch.nn import functional

from mien.core.labels import LABELS, NEUTRAL
from recipes.network.batches import DRAWN, PEOPLE, REAL, TWINS
from recipes.network.examples import Examples
from recipes.network.layers import Answers

_CHANGE, _STILLNESS, _ACTIONS, _COVERED = 0.2, 0.1, 6, 0.7
_TWIN_LOGITS, _TWIN_LEVELS = 0.05, 12
_GAIN = 2
"""How much the served model may amplify a face's change from its own rest."""
_DOUBT, _SUSPECT = 0.9, -2
"""Some web photos, all labelled bare, show a hand or a scarf. Those that the network suspects count less."""


def total_loss(answers: Answers, batch: Examples) -> Tensor:
    return (
        functional.cross_entropy(answers.logits, batch.label)
        + _change_loss(answers.logits, batch.change)
        + _ACTIONS * functional.binary_cross_entropy_with_logits(answers.actions, batch.levels, batch.trust)
        + _disagreement(answers)
        + _COVERED * _cover_loss(answers.covered[:, 0], batch.covered)
    )


def _change_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Read each drawn pose as a session would, as r + g·(z − z at rest), where r is the mean resting face.

    Speaking, blinking, turning and changes of light should not move the logits at all.
    """
    logits, labels = (part[:DRAWN].unflatten(0, (PEOPLE, -1)) for part in (logits, labels))
    rest, labels = logits[:, :1], labels[:, 1:].flatten(0, 1).float()
    change = (logits[:, 1:] - rest).flatten(0, 1)
    misread = functional.cross_entropy(rest.mean(0) + _GAIN * change, labels)
    calm = labels[:, LABELS.index(NEUTRAL)]
    return _CHANGE * misread + _STILLNESS * (calm * change.var(1)).sum() / calm.sum().clamp(min=1)


def _disagreement(answers: Answers) -> Tensor:
    """Between two views of one real face; keeping it low stops labels and levels flickering."""
    twins = slice(DRAWN + REAL - TWINS, DRAWN + REAL + TWINS)
    logits, levels = (
        torch.sub(*part[twins].chunk(2)) for part in (answers.logits, answers.actions.sigmoid())
    )
    return _TWIN_LOGITS * logits.var(1).mean() + _TWIN_LEVELS * levels.square().mean()


def _cover_loss(log_odds: Tensor, covered: Tensor) -> Tensor:
    weight = torch.where(
        covered == 0, 1 - _DOUBT * (log_odds.detach() - _SUSPECT).sigmoid(), (covered == 1).float()
    )
    return functional.binary_cross_entropy_with_logits(log_odds, covered.nan_to_num(), weight)
