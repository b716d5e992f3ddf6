"""matplotlib figures: the posterior over time, and saving with users' text kept as text."""

import functools
import io
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from numpy.typing import ArrayLike

from mien.core.labels import colour_of
from mien.core.text import printable

_FONT = "DejaVu Sans"
"""It comes with matplotlib, and covers Latin, Greek and Cyrillic."""
_SVG: dict[Any, object] = {"svg.fonttype": "none", "svg.hashsalt": "mien"}
"""Text is left for the viewer to draw, and the same figure gives the same bytes."""


def save_figure(figure: Figure, file: Path | BinaryIO, **options: Any) -> None:
    """`Figure.savefig`, where a dollar sign is no formula and letters come from any font that has them."""
    for text in figure.findobj(Text):
        words = "\n".join(map(printable, text.get_text().split("\n")))
        fonts = dict.fromkeys([_FONT, *(_font_with(letter) for letter in words if not letter.isascii())])
        text.set(text=words, parse_math=False, fontfamily=list(fonts))
    with matplotlib.rc_context(_SVG), warnings.catch_warnings():
        # A letter that no installed font has is drawn as a box, which says as much as the warning.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(file, **options)


def as_svg(figure: Figure) -> bytes:
    svg = io.BytesIO()
    save_figure(figure, svg, format="svg", metadata={"Date": None})
    return svg.getvalue()


@functools.cache
def _font_with(letter: str) -> str:
    plain = [
        font
        for font in font_manager.fontManager.ttflist
        # Last Resort claims every letter, and emoji fonts hold bitmaps that matplotlib cannot scale.
        if (font.style, font.weight) == ("normal", 400)
        and not any(word in font.name for word in ("Last Resort", "Emoji"))
        and Path(font.fname).exists()
    ]
    for font in sorted(plain, key=lambda font: (font.name != _FONT, "Sans" not in font.name, font.name)):
        if font_manager.get_font(font.fname).get_char_index(ord(letter)):
            return font.name
    return _FONT


def draw_timeline(
    axes: Axes, times_ms: ArrayLike, posteriors: ArrayLike, labels: Sequence[str], *, legend: bool = True
) -> None:
    """Shan 2006, Figure 6. `posteriors` is (frames, labels), and a row of NaN leaves a gap."""
    seconds = np.asarray(times_ms, np.float64) / 1000
    marker = "o" if len(seconds) == 1 else None
    lines = [
        axes.plot(seconds, curve, color=colour_of(label, labels), linewidth=1.8, marker=marker)[0]
        for label, curve in zip(labels, np.reshape(posteriors, (-1, len(labels))).T, strict=True)
    ]
    axes.set(xlabel="seconds", ylabel="posterior", ylim=(-0.03, 1.03))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.25)
    if legend:
        axes.legend(lines, labels, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
