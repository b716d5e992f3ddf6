"""The posterior over time (Shan 2006, Figure 6)."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from mien.core.labels import colour_of


def draw_timeline(
    axes: Axes, times_ms: ArrayLike, posteriors: ArrayLike, labels: Sequence[str], *, legend: bool = True
) -> None:
    """`posteriors` is (frames, labels). A row of NaN, for a frame without the face, leaves a gap."""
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
