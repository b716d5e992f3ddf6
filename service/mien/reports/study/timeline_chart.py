"""What the report draws of a whole recording: windows above, expressions and gaps, and episodes below."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mien.core.arrays import Floats
from mien.core.labels import NEUTRAL, colour_of
from mien.reports.study.axes import SPAN, Tick, points, runs, time_ticks
from mien.reports.study.episodes import OccurrenceKind
from mien.reports.study.recordings import StudyRecording, Trial

_GAP_COLOUR, _UNREADABLE_COLOUR, _GESTURE_COLOUR, _NEUTRAL_COLOUR = "#475569", "#c8b89a", "#db2777", "#eef1f6"
_MOST_LANES = 6
_THINNEST = 2.5
"""Of `SPAN`, so that a blink in an hour can still be seen."""


class Shape(NamedTuple):
    kind: str
    path_data: str
    colour: str
    opacity: float = 1


class WindowBox(NamedTuple):
    trial: Trial
    start: float
    end: float
    lane: int


@dataclass(frozen=True)
class TimelineChart:
    recording: StudyRecording
    labels: Sequence[str]

    def windows(self) -> list[WindowBox]:
        """In lanes, so that windows which overlap lie one above the other."""
        boxes, free_from = [], [-np.inf] * _MOST_LANES
        trials = (trial for trial in self.recording.trials if trial.is_window)
        for trial in sorted(trials, key=lambda trial: trial.extent.start_ms):
            start_ms, end_ms = trial.extent.start_ms, trial.extent.end_ms
            lane = next((lane for lane, free_ms in enumerate(free_from) if free_ms <= start_ms), 0)
            free_from[lane] = end_ms
            boxes.append(WindowBox(trial, self._place(start_ms), self._place(end_ms), lane))
        return boxes

    def areas(self) -> list[Shape]:
        """In the order of painting."""
        return [Shape(NEUTRAL, _bar(0, 1), _NEUTRAL_COLOUR), *self._expressions(), *self._gaps()]

    def bars(self, kind: OccurrenceKind) -> list[Shape]:
        bars = defaultdict[str, str](str)
        for each in self.recording.occurrences:
            if each.kind == kind:
                colour = colour_of(each.label, self.labels) if kind == "expression" else _GESTURE_COLOUR
                bars[colour] += _bar(self._place(each.start_ms), self._place(each.end_ms))
        return [Shape(kind, path_data, colour) for colour, path_data in bars.items()]

    def key(self) -> dict[str, str]:
        """The colour of each thing that can be drawn."""
        colours = {
            label: _NEUTRAL_COLOUR if label == NEUTRAL else colour_of(label, self.labels)
            for label in self.labels
        }
        colours |= {"not readable": _UNREADABLE_COLOUR, "no face": _GAP_COLOUR}
        if gestures := sorted({each.label for each in self.recording.occurrences if each.kind == "gesture"}):
            colours[f"gesture: {', '.join(gestures)}"] = _GESTURE_COLOUR
        return colours

    def time_ticks(self, most: int) -> list[Tick]:
        return time_ticks(self.recording.extent.start_ms, self.recording.extent.end_ms, most)

    def _expressions(self) -> list[Shape]:
        """The posteriors, stacked. What is left above them is neutral's."""
        series, (starts, ends) = self.recording.timeline, self._edges()
        has_frames = series.frames > 0
        stacked = [label for label in self.labels if label != NEUTRAL]
        tops = series.means[has_frames][:, list(map(self.labels.index, stacked))].cumsum(axis=1)
        outlines = dict.fromkeys(stacked, "")
        for run in runs(series.readable[has_frames] > 0):
            first, last = starts[run][0], ends[run][-1]
            xs = np.concatenate([[first, first], (starts[run] + ends[run]) / 2, [last, last]])
            for label, ys in zip(stacked, tops[run].T, strict=True):
                outlines[label] += f"M{points(xs, np.concatenate([[0, ys[0]], ys, [ys[-1], 0]]))}z"
        return [Shape("posterior", outlines[label], colour_of(label, self.labels)) for label in stacked[::-1]]

    def _gaps(self) -> list[Shape]:
        """Where only some of a bin's frames have no face, or none that is readable, it is paler."""
        series, (starts, ends) = self.recording.timeline, self._edges()
        frames, found, readable = (
            each[series.frames > 0] for each in (series.frames, series.found, series.readable)
        )
        shapes = []
        for kind, colour, lacking in (
            ("unreadable", _UNREADABLE_COLOUR, found - readable),
            ("gap", _GAP_COLOUR, frames - found),
        ):
            for opacity, is_gap in ((1, lacking == frames), (0.5, (lacking > 0) & (lacking < frames))):
                if outline := "".join(_bar(starts[run][0], ends[run][-1]) for run in runs(is_gap)):
                    shapes.append(Shape(kind, outline, colour, opacity))
        return shapes

    def _edges(self) -> tuple[Floats, Floats]:
        """Where each bin that has frames starts and ends. Each lasts until the next."""
        series = self.recording.timeline
        starts = np.flatnonzero(series.frames) * series.width_ms / self.recording.length_ms
        return starts, np.append(starts[1:], 1.0)

    def _place(self, moment_ms: float) -> float:
        return (moment_ms - self.recording.extent.start_ms) / self.recording.length_ms


def _bar(start: float, end: float) -> str:
    width = max((end - start) * SPAN, _THINNEST)
    return f"M{start * SPAN:.1f} 0h{width:.1f}v{SPAN}h{-width:.1f}z"
