"""Draws a recording over its whole length: windows above, expressions and gaps, and episodes below."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from mien.core.arrays import Floats
from mien.core.labels import NEUTRAL, colour_of
from mien.reports.study.markup import INK, SPAN, figure, points, runs, stretched, text, time_axis
from mien.reports.study.recordings import Recording, Trial
from mien.reports.study.windows import Extent

GAP_COLOUR, UNREAD_COLOUR, GESTURE_COLOUR, BACKGROUND = "#475569", "#c8b89a", "#db2777", "#eef1f6"
_LANE, _AREA, _BAR, _AXIS_ROOM, _MARGIN = 18, 60, 8, 22, 14
_MOST_LANES = 6
_THINNEST = 2.5
"""Of `SPAN`, so that a blink in an hour can still be seen."""


def timeline(
    recording: Recording, labels: Sequence[str], colours: Mapping[str, str], caption: str, key: str
) -> str:
    """`colours` are the conditions'."""
    extent, windows = recording.extent, [trial for trial in recording.trials if trial.is_window]
    lanes = _lanes(windows)
    top = _LANE * (max(lanes, default=-1) + 1)
    drawing = f'<rect y="{top}" width="100%" height="{_AREA}" fill="{BACKGROUND}"/>'
    drawing += stretched(_expressions(recording, labels) + _gaps(recording), top=top, height=_AREA)
    for trial, lane in zip(windows, lanes, strict=True):
        drawing += _window(trial, extent, colours[trial.condition], top=_LANE * lane, bottom=top + _AREA)
    bottom = top + _AREA + 3
    for kind in ("expression", "gesture"):
        bars = defaultdict[str, str](str)
        for each in recording.occurrences:
            if each.kind == kind:
                colour = colour_of(each.label, labels) if kind == "expression" else GESTURE_COLOUR
                bars[colour] += _bar(_share(each.start_ms, extent), _share(each.end_ms, extent))
        if bars or kind == "expression":
            shapes = "".join(f'<path d="{outline}" fill="{colour}"/>' for colour, outline in bars.items())
            drawing += stretched(shapes, top=bottom, height=_BAR)
            bottom += _BAR + 3
    drawing += time_axis(extent.start_ms, extent.end_ms, y=bottom, most=7)
    return figure(
        recording.name,
        drawing,
        height=bottom + _AXIS_ROOM,
        caption=caption,
        left=_MARGIN,
        right=_MARGIN,
        key=key,
    )


def _expressions(recording: Recording, labels: Sequence[str]) -> str:
    """The posteriors, stacked. What is left above them is neutral's."""
    series, (starts, ends) = recording.timeline, _edges(recording)
    has_frames = series.frames > 0
    stacked = [index for index, label in enumerate(labels) if label != NEUTRAL]
    tops = series.means[has_frames][:, stacked].cumsum(axis=1)
    outlines = [""] * len(stacked)
    for run in runs(series.readable[has_frames] > 0):
        first, last = starts[run][0], ends[run][-1]
        xs = np.concatenate([[first, first], (starts[run] + ends[run]) / 2, [last, last]])
        for layer, ys in enumerate(tops[run].T):
            outlines[layer] += f"M{points(xs, np.concatenate([[0, ys[0]], ys, [ys[-1], 0]]))}z"
    layers = [
        f'<path d="{d}" fill="{colour_of(labels[index], labels)}"/>'
        for index, d in zip(stacked, outlines, strict=True)
    ]
    return "".join(reversed(layers))


def _gaps(recording: Recording) -> str:
    """Where only some of a bin's frames have no face, or none that is readable, it is paler."""
    series, (starts, ends) = recording.timeline, _edges(recording)
    frames, found, readable = (
        each[series.frames > 0] for each in (series.frames, series.found, series.readable)
    )
    paths = []
    for kind, colour, lacking in (
        ("unread", UNREAD_COLOUR, found - readable),
        ("gap", GAP_COLOUR, frames - found),
    ):
        for opacity, is_gap in ((1, lacking == frames), (0.5, (lacking > 0) & (lacking < frames))):
            if outline := "".join(_bar(starts[run][0], ends[run][-1]) for run in runs(is_gap)):
                paths.append(f'<path class="{kind}" d="{outline}" fill="{colour}" fill-opacity="{opacity}"/>')
    return "".join(paths)


def _edges(recording: Recording) -> tuple[Floats, Floats]:
    """Of the bins that have frames, as shares of the length. Each lasts until the next."""
    extent, series = recording.extent, recording.timeline
    starts = np.flatnonzero(series.frames) * series.width_ms / (extent.end_ms - extent.start_ms)
    return starts, np.append(starts[1:], 1.0)


def _window(trial: Trial, extent: Extent, colour: str, *, top: int, bottom: int) -> str:
    start, end = _share(trial.extent.start_ms, extent), _share(trial.extent.end_ms, extent)
    name, place = text(trial.condition), f'x="{start:.2%}" y="{top}" width="{end - start:.2%}"'
    # A drawing of its own cuts the name off at the window's end.
    return (
        f'<rect {place} height="{bottom - top}" fill="none" stroke="{colour}"/>'
        f'<svg class="window" {place} height="{_LANE - 2}" overflow="hidden">'
        f"<title>{name}: {text(trial.verdict or 'no face')}</title>"
        f'<rect width="100%" height="100%" fill="{colour}" fill-opacity=".2"/>'
        f'<text x="4" y="12" fill="{INK}">{name}</text></svg>'
    )


def _lanes(windows: list[Trial]) -> list[int]:
    """A lane for each, so that windows which overlap lie one above the other."""
    lanes, free_from = [0] * len(windows), [-np.inf] * _MOST_LANES
    for index, trial in sorted(enumerate(windows), key=lambda each: each[1].extent.start_ms):
        lanes[index] = next((lane for lane, free in enumerate(free_from) if free <= trial.extent.start_ms), 0)
        free_from[lanes[index]] = trial.extent.end_ms
    return lanes


def _bar(start: float, end: float) -> str:
    width = max((end - start) * SPAN, _THINNEST)
    return f"M{start * SPAN:.1f} 0h{width:.1f}v{SPAN}h{-width:.1f}z"


def _share(moment_ms: float, extent: Extent) -> float:
    return (moment_ms - extent.start_ms) / (extent.end_ms - extent.start_ms)
