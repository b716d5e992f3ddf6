"""The page of `mien evaluate --report`. It needs no other file, and no knowledge of the method."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass

from matplotlib.figure import Figure

from mien.reports.evaluation import figures
from mien.reports.evaluation.measures import MEASURES, SERVED
from mien.reports.evaluation.results import Evaluation
from mien.reports.evaluation.scores import Score
from mien.reports.figures import as_svg
from mien.reports.pages import render


@dataclass(frozen=True, kw_only=True)
class DataDescription:
    """What the page says of the data. Whatever was left out has a name and a reason."""

    overview: str
    notes: Sequence[str]
    groups_left_out: Sequence[tuple[str, str]]
    files_left_out: Sequence[tuple[str, str]]
    names_everyone: bool
    has_estimated_frame_labels: bool


def render_report(title: str, data: DataDescription, evaluation: Evaluation) -> str:
    return render(
        "evaluation.html",
        title=title,
        data=data,
        evaluation=evaluation,
        measures=MEASURES,
        served=[name for name in SERVED if name in evaluation.scores],
        mistakes={
            name: _commonest_mistake(score, evaluation.labels) for name, score in evaluation.scores.items()
        },
        manifold=_data_url(figures.manifold_figure(evaluation)),
        dimensions=_data_url(figures.dimension_figure(evaluation)),
        timelines=evaluation.runs and _data_url(figures.timelines_figure(evaluation)),
    )


def _commonest_mistake(score: Score, labels: Sequence[str]) -> tuple[int, str, str]:
    """Its count, which is 0 if there is none, the true label and the answer."""
    return max(
        (count * (row != column), labels[row], labels[column])
        for row, counts in enumerate(score.confusion)
        for column, count in enumerate(counts)
    )


def _data_url(figure: Figure) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(as_svg(figure)).decode()}"
