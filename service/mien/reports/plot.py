"""Plots each face's posterior: over time, or for a still as bars."""

from collections import Counter
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mien.core.labels import colour_of
from mien.core.results import FaceResult, FrameResult
from mien.reports.figures import draw_timeline, save_figure

_MAX_FACES = 8


def save_plot(path: Path, title: str, results: list[FrameResult]) -> None:
    sightings = Counter(face.id for result in results for face in result.faces)
    shown = sorted(face_id for face_id, _ in sightings.most_common(_MAX_FACES))
    figure = Figure(figsize=(10, 0.6 + 2.6 * max(len(shown), 1)), layout="constrained")
    part = (
        f" (the {_MAX_FACES} longest seen of {len(sightings)} faces)" if len(sightings) > _MAX_FACES else ""
    )
    figure.suptitle(title.replace("\n", " ") + part)
    if not shown:
        figure.text(0.5, 0.5, "No face was found.", ha="center")
    for row, face_id in enumerate(shown, start=1):
        _draw_face(figure.add_subplot(len(shown), 1, row), results, face_id)
    save_figure(figure, path, dpi=120)


def _draw_face(axes: Axes, results: list[FrameResult], face_id: int) -> None:
    faces = [next((face for face in result.faces if face.id == face_id), None) for result in results]
    last = next(face for face in reversed(faces) if face)
    labels = list(last.posterior)
    axes.set_title(
        f"face {face_id}: {last.verdict.label if last.verdict.share else 'not readable'}", loc="left"
    )
    if len(results) > 1:
        posteriors = [_posterior(face, len(labels)) for face in faces]
        draw_timeline(axes, [result.timestamp_ms for result in results], posteriors, labels)
        return
    axes.bar(
        range(len(labels)),
        _posterior(last, len(labels)),
        color=[colour_of(label, labels) for label in labels],
    )
    axes.set_xticks(range(len(labels)), labels)
    axes.set(ylabel="posterior", ylim=(0, 1))


def _posterior(face: FaceResult | None, labels: int) -> list[float]:
    """Nothing is drawn where there is no face to read."""
    return list(face.posterior.values()) if face and face.readable else [np.nan] * labels
