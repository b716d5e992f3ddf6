"""An evaluation as one page that needs no other file."""

import base64
import io
import warnings
from collections.abc import Callable, Iterable, Sequence
from html import escape
from importlib import resources
from string import Template
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from mien.evaluation import figures, readable
from mien.evaluation.scores import Score
from mien.evaluation.trials import MEASURES
from mien.evaluation.validation import Evaluation
from mien.training.corpus import Corpus

# Labels are users' text: a dollar sign is no formula, and the browser has fonts that matplotlib lacks.
_PLAIN_TEXT: dict[Any, object] = {"text.parse_math": False, "svg.fonttype": "none", "svg.hashsalt": "mien"}
_NO_SEQUENCES = "<p>The data has no sequences.</p>"


def render_report(title: str, corpus: Corpus, evaluation: Evaluation) -> str:
    heading, *rows = readable.score_table(evaluation)
    page = Template(resources.files(__package__).joinpath("report.html").read_text(encoding="utf-8"))
    return page.substitute(
        title=escape(title),
        notes=_items([*readable.overview(corpus), *corpus.notes, *evaluation.notes]),
        scores=_table(heading, [(name, [f"<td>{cell}</td>" for cell in cells]) for name, *cells in rows]),
        confusion="".join(
            _confusion(MEASURES[name], score, evaluation.labels) for name, score in evaluation.scores.items()
        ),
        manifold=_image(
            figures.manifold_figure, evaluation, "The gallery and held-out faces on the manifold"
        ),
        dimensions=_image(figures.dimension_figure, evaluation, "Accuracy against dimension"),
        timelines=_image(figures.timelines_figure, evaluation, "The posterior over time")
        if evaluation.runs
        else _NO_SEQUENCES,
        left_out=_items([f"{name}: {reason}" for name, reason in corpus.left_out] or ["Nothing."]),
    )


def _confusion(title: str, score: Score, labels: tuple[str, ...]) -> str:
    rows = [
        (label, [_shaded(count, count / sum(counts)) for count in counts])
        for label, counts in zip(labels, score.confusion, strict=True)
        if any(counts)
    ]
    return f"<section><h3>{title}</h3>{_table(['', *labels], rows)}</section>"


def _shaded(count: int, share: float) -> str:
    return f'<td style="background:rgb(59 130 246/{0.55 * share**0.6:.2f})">{count or "·"}</td>'


def _table(heading: Sequence[str], rows: Iterable[tuple[str, list[str]]]) -> str:
    """Each row is its name and its cells, which are HTML already."""
    head = "".join(f'<th scope="col">{escape(name)}</th>' for name in heading)
    body = "".join(f'<tr><th scope="row">{escape(name)}</th>{"".join(cells)}</tr>' for name, cells in rows)
    return f'<div class="scroll"><table><tr>{head}</tr>{body}</table></div>'


def _items(lines: Iterable[str]) -> str:
    return "".join(f"<li>{escape(line)}</li>" for line in lines)


def _image(draw: Callable[[Evaluation], Figure], evaluation: Evaluation, description: str) -> str:
    svg = io.BytesIO()
    with matplotlib.rc_context(_PLAIN_TEXT), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        draw(evaluation).savefig(svg, format="svg", metadata={"Date": None})
    encoded = base64.b64encode(svg.getvalue()).decode()
    return f'<img alt="{description}" src="data:image/svg+xml;base64,{encoded}">'
