"""The figures of Shan 2006, for the user's data."""

from typing import cast

import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from mpl_toolkits.mplot3d import Axes3D

from mien.core.arrays import Floats
from mien.core.labels import colour_of
from mien.reports.evaluation.measures import MEASURES
from mien.reports.evaluation.results import Evaluation
from mien.reports.figures import draw_timeline

_MAX_DOTS = 1200
_MAX_TIMELINES, _TIMELINES_ACROSS = 9, 3
_LINES = {
    "stills": ("#475569", "-"),
    "pairs": ("#059669", "-"),
    "frames": ("#2563eb", "-"),
    "frames_knn": ("#2563eb", ":"),
    "sequences": ("#d97706", "-"),
    "sequences_knn": ("#d97706", ":"),
}


def manifold_figure(evaluation: Evaluation) -> Figure:
    """Figure 4: the gallery, and faces that it has not seen, on the same three axes."""
    labels, gallery = evaluation.labels, evaluation.model.gallery
    known = [(label, point) for label, point in evaluation.probes if label in labels]
    trained = [
        (labels[index], point)
        for index, point in zip(gallery.votes.argmax(axis=1), gallery.points, strict=True)
    ]
    figure = Figure((9, 4.2), layout="constrained")
    left = cast(Axes3D, figure.add_subplot(121, projection="3d", title="Training faces"))
    right = cast(Axes3D, figure.add_subplot(122, projection="3d", title="Scored faces"))
    dots = _scatter(left, trained, labels)
    _scatter(right, known, labels)
    right.set(xlim=left.get_xlim(), ylim=left.get_ylim(), zlim=left.get_zlim())
    figure.legend(dots, labels, loc="outside right center", frameon=False, markerscale=2)
    return figure


def dimension_figure(evaluation: Evaluation) -> Figure:
    """Figure 5."""
    figure = Figure((8, 3.4), layout="constrained")
    axes = figure.subplots()
    for measure, accuracy in evaluation.by_dimension.items():
        colour, style = _LINES[measure]
        rates = [100 * rate for rate in accuracy.values()]
        axes.plot(list(accuracy), rates, style, color=colour, marker=".", label=MEASURES[measure].title)
        axes.set_xticks(list(accuracy))
    axes.set(xlabel="dimensions", ylabel="accuracy, %", ylim=(0, 103))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.25)
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    return figure


def timelines_figure(evaluation: Evaluation) -> Figure:
    """Figure 6: the first held-out sequence of each label."""
    labels = evaluation.labels
    shown = [label for label in labels if label in evaluation.runs][:_MAX_TIMELINES]
    across = min(len(shown), _TIMELINES_ACROSS)
    down = -(-len(shown) // across)
    figure = Figure((2.7 * across + 1.1, 2.3 * down), layout="constrained")
    for place, label in enumerate(shown, start=1):
        name, results = evaluation.runs[label]
        axes = figure.add_subplot(down, across, place)
        absent = [np.nan] * len(labels)
        posteriors = [list(each.faces[0].posterior.values()) if each.faces else absent for each in results]
        draw_timeline(axes, [each.timestamp_ms for each in results], posteriors, labels, legend=False)
        axes.set_title(f"True label: {label}\n{name[-36:]}", fontsize=9)
    figure.legend(figure.axes[0].lines, labels, loc="outside right center", frameon=False)
    return figure


def _scatter(axes: Axes3D, faces: list[tuple[str, Floats]], labels: tuple[str, ...]) -> list[Artist]:
    thinned = faces[:: len(faces) // _MAX_DOTS + 1]
    dots = []
    for label in labels:
        points = np.array([np.pad(point, (0, 3))[:3] for own, point in thinned if own == label]).reshape(
            -1, 3
        )
        dots.append(
            axes.scatter(*points.T, s=16, color=colour_of(label, labels), depthshade=False, linewidths=0)
        )
    axes.tick_params(labelsize=8)
    axes.locator_params(nbins=4)
    return dots
