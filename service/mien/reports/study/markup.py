"""Pieces of HTML and SVG. Users' text goes into the page through `text` alone."""

import html
import math
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from mien.core.arrays import Floats
from mien.core.text import printable

Mask = NDArray[np.bool_]

INK, QUIET, RULE = "#151a28", "#5b657a", "#e2e6ee"
SPAN = 1000
"""The width and the height of a stretched area's own coordinates."""
_CONDITION_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#6d4fc2", "#a67c00", "#56b4e9", "#444444")
"""Mostly Okabe and Ito's, which colour-blind readers can tell apart."""
_DASHES = ("none", "7 4", "2 4", "9 3 2 3")
_CLOCK_STEPS_S = (15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200)


def text(words: object) -> str:
    return html.escape(printable(str(words)))


def condition_style(index: int) -> tuple[str, str]:
    """Its colour, and its dashes for when the colours run out."""
    turn, place = divmod(index, len(_CONDITION_COLOURS))
    return _CONDITION_COLOURS[place], _DASHES[turn % len(_DASHES)]


def swatch(colour: str) -> str:
    return f'<i class="swatch" style="background:{colour}"></i>'


def key_of(entries: Iterable[tuple[str, str]]) -> str:
    """Each is a name and its colour."""
    return " ".join(f"<span>{swatch(colour)}{text(name)}</span>" for name, colour in entries)


def table(headings: Sequence[str], rows: Iterable[Sequence[str]], kind: str = "") -> str:
    """All of it is markup already."""
    head = "".join(f'<th scope="col">{heading}</th>' for heading in headings)
    body = "".join(
        f'<tr><th scope="row">{first}</th>{"".join(f"<td>{cell}</td>" for cell in rest)}</tr>\n'
        for first, *rest in rows
    )
    return (
        f'<div class="scroll" tabindex="0"><table class="{kind}"><thead><tr>{head}</tr></thead>\n'
        f"<tbody>{body}</tbody></table></div>"
    )


def figure(
    title: str, drawing: str, *, height: int, caption: str, left: int, right: int, key: str = ""
) -> str:
    """As wide as its place, with words that keep their size. `left` and `right` are its margins. On paper its
    `key` stands under it, since the one that follows a reader down the screen is then on another page."""
    name = "".join(letter if letter.isalnum() else "-" for letter in title)
    return (
        f'<figure><figcaption><span>{caption}</span><a class="save" href="#" '
        f'download="{text(name)}.svg" aria-label="Save {text(title)} as SVG">SVG</a></figcaption>'
        f'<div style="padding:0 {right}px 0 {left}px"><svg role="img" aria-label="{text(title)}" '
        f'width="100%" height="{height}" overflow="visible" font-size="11" fill="{QUIET}">{drawing}</svg>'
        f'</div><p class="key">{key}</p></figure>\n'
    )


def stretched(shapes: str, *, top: float, height: float) -> str:
    """Shapes in coordinates from 0 to `SPAN`, over the figure's whole width."""
    return (
        f'<svg y="{top}" width="100%" height="{height}" viewBox="0 0 {SPAN} {SPAN}" '
        f'preserveAspectRatio="none" overflow="visible">{shapes}</svg>'
    )


def points(xs: Floats, ys: Floats) -> str:
    """From shares of a stretched area's width and of its height, with 0 at the bottom."""
    pairs = np.column_stack([xs, 1 - ys]) * SPAN
    return " ".join(map(str, pairs.round().astype(int).ravel().tolist()))


def runs(is_known: Mask) -> list[slice]:
    """Each unbroken run of true values."""
    edges = np.flatnonzero(np.diff(np.concatenate([[0], is_known, [0]])))
    return [slice(start, stop) for start, stop in edges.reshape(-1, 2)]


def round_step(extent: float, most: int) -> float:
    """1, 2 or 5 times a power of ten, which divides `extent` into at most so many parts."""
    power = 10.0 ** math.floor(math.log10(extent / most))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor * most >= extent * (1 - 1e-9))


def time_axis(start_ms: float, end_ms: float, *, y: float, most: int) -> str:
    length_s = (end_ms - start_ms) / 1000
    step_s = round_step(length_s, most)
    if step_s > 10:
        step_s = next((each for each in _CLOCK_STEPS_S if each * most >= length_s), step_s)
    marks = [f'<line x2="100%" y1="{y}" y2="{y}" stroke="{QUIET}"/>']
    for tick in range(math.ceil(start_ms / 1000 / step_s), math.floor(end_ms / 1000 / step_s + 1e-6) + 1):
        x = f"{(tick * step_s - start_ms / 1000) / length_s:.2%}"
        words = clock(1000 * tick * step_s) if step_s > 10 else f"{tick * step_s:g} s"
        marks.append(
            f'<line x1="{x}" x2="{x}" y1="{y}" y2="{y + 4}" stroke="{QUIET}"/>'
            f'<text x="{x}" y="{y + 16}" text-anchor="middle">{words}</text>'
        )
    return "".join(marks)


def clock(milliseconds: float) -> str:
    minutes, seconds = divmod(round(milliseconds / 1000), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}" if minutes >= 60 else f"{minutes}:{seconds:02}"


def duration(milliseconds: float) -> str:
    seconds = milliseconds / 1000
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def signed(value: float, digits: int = 2) -> str:
    return f"{value:z.{digits}f}".replace("-", "−")
