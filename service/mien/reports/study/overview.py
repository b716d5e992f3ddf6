"""What the report needs of one recording, gathered in bounded space."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from mien.columns import Column, measures, table_ms
from mien.core.arrays import Floats
from mien.core.results import FrameResult
from mien.reports.study.course import Bins, Course
from mien.reports.study.doubts import Sightings
from mien.reports.study.episodes import Occurrence
from mien.reports.study.tables import FaceInWindow
from mien.reports.study.windows import Extent, Window

_TIMELINE_BINS, _FINEST_TIMELINE_MS = 300, 40
_WINDOW_BINS, _FINEST_WINDOW_MS = 64, 125
"""Even at 10 frames a second, each bin then has a frame of every participant."""


@dataclass(slots=True)
class Tracking:
    """Counts of frames, and of what made them doubtful."""

    frames: int = 0
    seen: Sightings = field(default_factory=Sightings)
    longest_gap_ms: float = 0.0
    tracks: int = 0
    baseline: str = "absent"
    """Of most frames."""


@dataclass(frozen=True)
class WindowOverview:
    row: int
    extent: Extent
    verdict: str | None
    means: list[float | None]
    """As in the summary."""
    rates: list[float | None]
    """A minute of the face's time: the episodes of each expression, each gesture, and blinks."""
    doubts: list[str]
    course: Course


@dataclass(frozen=True)
class Overview:
    """Where a frame has several faces, the one seen longest stands for it."""

    extent: Extent
    timeline: Course
    """Of the labels."""
    occurrences: list[Occurrence]
    tracking: Tracking
    windows: list[WindowOverview]
    portrait: str | None
    """A JPEG in Base64, if it was asked for."""


def charted(columns: Sequence[Column]) -> list[Column]:
    """The likelihoods would only repeat the posteriors, with more noise."""
    return [column for column in measures(columns) if column.path[1] != "likelihood"]


def _rates(row: FaceInWindow) -> list[float | None]:
    minutes, counts = sum(row.time_ms) / 60_000, (*row.counts, *(count for count, _ in row.gestures))
    return [*(count / minutes if minutes else None for count in counts), row.blinks_per_min]


class Overviewer:
    def __init__(
        self, columns: Sequence[Column], windows: Sequence[Window], sample_fps: float | None
    ) -> None:
        every, turn_ms = measures(columns), 1000 / sample_fps if sample_fps else 0.0
        self._charted = list(map(every.index, charted(columns)))
        self._labels = [index for index, column in enumerate(every) if column.path[1] == "posterior"]
        self._timeline = Bins(max(_FINEST_TIMELINE_MS, turn_ms), _TIMELINE_BINS, len(every))
        self._courses = {
            window.row: Bins(max(_FINEST_WINDOW_MS, turn_ms), _WINDOW_BINS, len(every)) for window in windows
        }
        self._tracking, self._baselines = Tracking(), Counter[str]()
        self._first_ms = self._missing_since_ms = 0.0
        self._is_missing = False

    def add(self, frame: FrameResult, windows: Sequence[Window], sample: Floats | None) -> None:
        now_ms = table_ms(frame.timestamp_ms)
        if not self._tracking.frames:
            self._first_ms = now_ms
        self._timeline.add(now_ms - self._first_ms, sample)
        for window in windows:
            self._courses[window.row].add(now_ms - window.origin_ms(self._first_ms), sample)
        self._track(frame, now_ms)

    def overview(
        self,
        extent: Extent,
        occurrences: list[Occurrence],
        rows: Sequence[tuple[Window, FaceInWindow]],
        portrait: str | None,
    ) -> Overview:
        """`rows` has the first summary row of each window that has results."""
        self._measure_gap(extent.end_ms)
        self._tracking.baseline = max(self._baselines, key=self._baselines.__getitem__, default="absent")
        windows = [
            WindowOverview(
                row=window.row,
                extent=window.within(extent),
                verdict=main.label,
                means=[main.means[index] for index in self._charted],
                rates=_rates(main),
                doubts=list(main.doubts),
                course=self._courses[window.row].course(self._charted),
            )
            for window, main in rows
        ]
        return Overview(
            extent, self._timeline.course(self._labels), occurrences, self._tracking, windows, portrait
        )

    def _track(self, frame: FrameResult, now_ms: float) -> None:
        tracking = self._tracking
        tracking.frames += 1
        self._measure_gap(now_ms)
        if not (frame.faces or self._is_missing):
            self._missing_since_ms = now_ms
        self._is_missing = not frame.faces
        for face in frame.faces[:1]:
            tracking.seen.add(face, frame)
            self._baselines[face.baseline] += 1
        # Faces are numbered as they appear.
        tracking.tracks = max([tracking.tracks, *(face.id for face in frame.faces)])

    def _measure_gap(self, now_ms: float) -> None:
        if self._is_missing:
            self._tracking.longest_gap_ms = max(
                self._tracking.longest_gap_ms, now_ms - self._missing_since_ms
            )
