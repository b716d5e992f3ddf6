"""An evaluation as lines for the terminal."""

from collections.abc import Iterator

from rich.cells import cell_len

from mien.core.text import counted, printable
from mien.reports.evaluation.results import Evaluation

_PEOPLE_NAMED = 3


def scores(evaluation: Evaluation) -> Iterator[str]:
    rows = [list(map(printable, row)) for row in evaluation.score_table()]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for name, *cells in rows:
        padded = [
            " " * (width - cell_len(cell)) + cell for cell, width in zip(cells, widths[1:], strict=True)
        ]
        yield "  ".join([name.ljust(widths[0]), *padded]).rstrip()


def mistakes(evaluation: Evaluation) -> Iterator[str]:
    if files := {each.name for each in evaluation.misread}:
        yield ""
        yield f"Misread: {counted(len(files), 'example')}. Use --report or --json to list them."
    hardest = [each for each in evaluation.hardest_people()[:_PEOPLE_NAMED] if each[1] < each[2]]
    if hardest:
        yield f"Fewest right answers: {', '.join('{} {} of {}'.format(*each) for each in hardest)}."
