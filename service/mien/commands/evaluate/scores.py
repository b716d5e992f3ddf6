"""Accuracy, its interval, and recall for each class."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

_Z_95 = 1.96


class Trial(NamedTuple):
    clip: str
    """Tells the frames of one clip from those of another."""
    truth: str
    answer: str
    person: str | None = None


@dataclass(frozen=True)
class Score:
    count: int
    correct: int
    accuracy: float
    interval: tuple[float, float]
    mean_recall: float
    recall: dict[str, float]
    confusion: list[list[int]]
    """A row for each true label and a column for each answer."""


def wilson_interval(rate: float, count: int) -> tuple[float, float]:
    """At 95%."""
    pull = _Z_95**2 / count
    reach = math.sqrt(pull * rate * (1 - rate) + pull**2 / 4)
    return round((rate + pull / 2 - reach) / (1 + pull), 4), round((rate + pull / 2 + reach) / (1 + pull), 4)


def score(trials: list[Trial], labels: tuple[str, ...]) -> Score:
    """The frames of a clip are no independent witnesses, so the interval counts clips."""
    confusion = np.zeros((len(labels), len(labels)), int)
    for trial in trials:
        confusion[labels.index(trial.truth), labels.index(trial.answer)] += 1
    recall = {
        label: float(row[at] / row.sum())
        for at, (label, row) in enumerate(zip(labels, confusion, strict=True))
        if row.any()
    }
    correct = int(confusion.trace())
    return Score(
        count=len(trials),
        correct=correct,
        accuracy=round(correct / len(trials), 4),
        interval=wilson_interval(correct / len(trials), len({trial.clip for trial in trials})),
        mean_recall=round(float(np.mean(list(recall.values()))), 4),
        recall={label: round(rate, 4) for label, rate in recall.items()},
        confusion=confusion.tolist(),
    )
