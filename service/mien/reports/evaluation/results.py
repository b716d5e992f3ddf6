"""All that `mien evaluate` found, for its page, its JSON and the terminal."""

from dataclasses import dataclass

from mien.core.arrays import Floats
from mien.core.model import Model
from mien.core.results import FrameResult
from mien.reports.evaluation.measures import MEASURES, OF_FILES
from mien.reports.evaluation.scores import Accuracy, Misreading, Score


@dataclass(frozen=True)
class Evaluation:
    labels: tuple[str, ...]
    folds: int | None
    notes: list[str]
    scores: dict[str, Score]
    by_person: dict[str, dict[str, Accuracy]]
    misread: list[Misreading]
    unscored: list[tuple[str, str]]
    """Each group of examples that some measure does not count, and why."""
    by_dimension: dict[str, dict[int, float]]
    """For each measure, its accuracy with only the manifold's first dimensions; empty unless asked for."""
    runs: dict[str, tuple[str, list[FrameResult]]]
    model: Model
    """The first fold's, in cross-validation."""
    probes: list[tuple[str, Floats]]
    """Faces that `model` was not trained on: the label, and the place on its manifold."""

    def score_table(self) -> list[list[str]]:
        """A heading and a row for each measure; rates are in per cent."""
        rows = [["", "Scored", "Accuracy", "95% interval", "Mean recall", *self.labels]]
        for measure, score in self.scores.items():
            interval = "-".join(map(_percent, score.interval))
            recall = [_percent(score.recall[label]) if label in score.recall else "" for label in self.labels]
            totals = [f"{score.count:,}", _percent(score.accuracy), interval, _percent(score.mean_recall)]
            rows.append([MEASURES[measure].title, *totals, *recall])
        return rows

    def hardest_people(self) -> list[tuple[str, int, int]]:
        """Each person with their right and all their answers about whole files, least accurate first."""
        totals = []
        for person, accuracies in self.by_person.items():
            of_files = [accuracies[measure] for measure in OF_FILES if measure in accuracies]
            totals.append(
                (person, sum(each.correct for each in of_files), sum(each.count for each in of_files))
            )
        return sorted(totals, key=lambda total: total[1] / max(total[2], 1))


def _percent(rate: float) -> str:
    return f"{100 * rate:.1f}"
