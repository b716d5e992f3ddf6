"""Sums up predictions: accuracy with its interval, recall for each label, and mistakes by person and file."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mien.media.files import natural_key
from mien.reports.evaluation.measures import OF_FILES

_Z_95 = 1.96


class Prediction(NamedTuple):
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


def score(predictions: list[Prediction], labels: tuple[str, ...]) -> Score:
    """The frames of a clip are not independent, so the interval counts clips."""
    confusion = np.zeros((len(labels), len(labels)), int)
    for prediction in predictions:
        confusion[labels.index(prediction.truth), labels.index(prediction.answer)] += 1
    recall = {
        label: float(row[at] / row.sum())
        for at, (label, row) in enumerate(zip(labels, confusion, strict=True))
        if row.any()
    }
    correct = int(confusion.trace())
    return Score(
        count=len(predictions),
        correct=correct,
        accuracy=round(correct / len(predictions), 4),
        interval=wilson_interval(
            correct / len(predictions), len({prediction.clip for prediction in predictions})
        ),
        mean_recall=round(float(np.mean(list(recall.values()))), 4),
        recall={label: round(rate, 4) for label, rate in recall.items()},
        confusion=confusion.tolist(),
    )


@dataclass(frozen=True)
class Accuracy:
    count: int
    correct: int
    accuracy: float


@dataclass(frozen=True)
class Misreading:
    name: str
    person: str | None
    measure: str
    truth: str
    answer: str


def by_person(predictions: Mapping[str, list[Prediction]]) -> dict[str, dict[str, Accuracy]]:
    """For each known person, the accuracy on each measure."""
    hits: defaultdict[str, defaultdict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for measure, each in predictions.items():
        for prediction in each:
            if prediction.person:
                hits[prediction.person][measure].append(prediction.answer == prediction.truth)
    return {
        person: {
            measure: Accuracy(
                count=len(right), correct=sum(right), accuracy=round(sum(right) / len(right), 4)
            )
            for measure, right in hits[person].items()
        }
        for person in sorted(hits, key=lambda person: natural_key(Path(person)))
    }


def misread(predictions: Mapping[str, list[Prediction]]) -> list[Misreading]:
    wrong = [
        Misreading(
            name=prediction.clip,
            person=prediction.person,
            measure=measure,
            truth=prediction.truth,
            answer=prediction.answer,
        )
        for measure in OF_FILES
        for prediction in predictions.get(measure, [])
        if prediction.answer != prediction.truth
    ]
    return sorted(wrong, key=lambda each: natural_key(Path(each.name)))
