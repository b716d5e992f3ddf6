"""Where a model went wrong: for whom, and on which files."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from mien.commands.evaluate.measures import OF_FILES
from mien.commands.evaluate.scores import Trial
from mien.media.files import natural_key


@dataclass(frozen=True)
class Tally:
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


def by_person(trials: Mapping[str, list[Trial]]) -> dict[str, dict[str, Tally]]:
    """For each known person, a tally for each measure."""
    hits: defaultdict[str, defaultdict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for measure, each in trials.items():
        for trial in each:
            if trial.person:
                hits[trial.person][measure].append(trial.answer == trial.truth)
    return {
        person: {
            measure: Tally(count=len(right), correct=sum(right), accuracy=round(sum(right) / len(right), 4))
            for measure, right in hits[person].items()
        }
        for person in sorted(hits, key=lambda person: natural_key(Path(person)))
    }


def misread(trials: Mapping[str, list[Trial]]) -> list[Misreading]:
    wrong = [
        Misreading(
            name=trial.clip, person=trial.person, measure=measure, truth=trial.truth, answer=trial.answer
        )
        for measure in OF_FILES
        for trial in trials.get(measure, [])
        if trial.answer != trial.truth
    ]
    return sorted(wrong, key=lambda each: natural_key(Path(each.name)))
