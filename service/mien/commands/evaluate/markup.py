"""The report's pieces of HTML, in which users' text stays text."""

import base64
from collections.abc import Iterable, Sequence
from html import escape

from matplotlib.figure import Figure

from mien.core.text import counted, printable
from mien.reports.figures import as_svg

_ROWS_SHOWN_OPEN = 15
"""A longer list is folded away, so that the sections below it can be found."""


def long_table(
    heading: Sequence[str], rows: Sequence[tuple[str, Iterable[str]]], noun: str, plural: str | None = None
) -> str:
    """Its first rows, and the others on request."""
    first, others = rows[:_ROWS_SHOWN_OPEN], rows[_ROWS_SHOWN_OPEN:]
    summary = f"The other {counted(len(others), noun, plural)}"
    more = f"<details><summary>{summary}</summary>{table(heading, others)}</details>" if others else ""
    return table(heading, first) + more


def folded(content: str, count: int, noun: str) -> str:
    if count <= _ROWS_SHOWN_OPEN:
        return content
    return f"<details><summary>The {counted(count, noun)}</summary>{content}</details>"


def table(heading: Sequence[str], rows: Iterable[tuple[str, Iterable[str]]]) -> str:
    """Each row is its name and its cells, which are HTML already."""
    head = "".join(f'<th scope="col">{text(name)}</th>' for name in heading)
    body = "".join(f'<tr><th scope="row">{text(name)}</th>{"".join(cells)}</tr>' for name, cells in rows)
    return f'<div class="scroll"><table><tr>{head}</tr>{body}</table></div>'


def cell(words: str) -> str:
    return f"<td>{text(words)}</td>"


def shaded(words: str, share: float, colour: str = "59 130 246") -> str:
    return f'<td style="background:rgb({colour}/{0.55 * share**0.6:.2f})">{text(words)}</td>'


def items(lines: Iterable[str]) -> str:
    """The lines are HTML already."""
    return f"<ul>{''.join(f'<li>{line}</li>' for line in lines)}</ul>"


def image(figure: Figure, description: str) -> str:
    encoded = base64.b64encode(as_svg(figure)).decode()
    return f'<div class="scroll"><img alt="{description}" src="data:image/svg+xml;base64,{encoded}"></div>'


def text(words: str) -> str:
    return escape(printable(words))
