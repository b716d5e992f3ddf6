"""An evaluation, told as lines of text."""

from collections.abc import Iterator

from rich.cells import cell_len

from mien.commands.evaluate.measures import MEASURES, OF_FILES
from mien.commands.evaluate.validation import Evaluation
from mien.core.text import counted, printable

_PEOPLE_NAMED = 3


def score_table(evaluation: Evaluation) -> list[list[str]]:
    """A heading and a row for each measure; rates are in per cent."""
    rows = [["", "Scored", "Accuracy", "95% interval", "Mean recall", *evaluation.labels]]
    for measure, score in evaluation.scores.items():
        interval = "-".join(map(percent, score.interval))
        recall = [
            percent(score.recall[label]) if label in score.recall else "" for label in evaluation.labels
        ]
        totals = [f"{score.count:,}", percent(score.accuracy), interval, percent(score.mean_recall)]
        rows.append([MEASURES[measure].title, *totals, *recall])
    return rows


def scores(evaluation: Evaluation) -> Iterator[str]:
    rows = [list(map(printable, row)) for row in score_table(evaluation)]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for name, *cells in rows:
        padded = [
            " " * (width - cell_len(cell)) + cell for cell, width in zip(cells, widths[1:], strict=True)
        ]
        yield "  ".join([name.ljust(widths[0]), *padded]).rstrip()


def hardest_people(evaluation: Evaluation) -> list[tuple[str, int, int]]:
    """Each person, with their right and their scored answers about whole files, the least accurate first."""
    totals = []
    for person, tallies in evaluation.by_person.items():
        of_files = [tallies[measure] for measure in OF_FILES if measure in tallies]
        totals.append((person, sum(each.correct for each in of_files), sum(each.count for each in of_files)))
    return sorted(totals, key=lambda total: total[1] / max(total[2], 1))


def mistakes(evaluation: Evaluation) -> Iterator[str]:
    if files := {each.name for each in evaluation.misread}:
        yield ""
        yield f"Misread: {counted(len(files), 'example')}. Use --report or --json to list them."
    hardest = [each for each in hardest_people(evaluation)[:_PEOPLE_NAMED] if each[1] < each[2]]
    if hardest:
        yield f"Fewest right answers: {', '.join('{} {} of {}'.format(*each) for each in hardest)}."


def percent(rate: float) -> str:
    return f"{100 * rate:.1f}"
