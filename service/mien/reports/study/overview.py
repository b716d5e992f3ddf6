"""What the report needs of a recording beyond its summary: tracking quality, and means over time."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from mien.columns import Column, measures, table_ms
from mien.core.arrays import Floats
from mien.core.results import FrameResult
from mien.reports.study.doubts import FrameCounts
from mien.reports.study.series import BinnedMeans, Binner
from mien.reports.study.windows import Extent, Window

_TIMELINE_BINS, _FINEST_TIMELINE_MS = 300, 40
_WINDOW_BINS, _FINEST_WINDOW_MS = 64, 125


@dataclass(slots=True)
class Tracking:
    """Counts of frames, and of what made them doubtful."""

    frames: int = 0
    seen: FrameCounts = field(default_factory=FrameCounts)
    longest_gap_ms: float = 0.0
    tracks: int = 0
    baseline: str = "absent"
    """Of most frames."""


@dataclass(frozen=True)
class Overview:
    """Where a frame has several faces, the one seen longest stands for it."""

    timeline: BinnedMeans
    """Of the labels, over the whole recording."""
    windows: dict[str, BinnedMeans]
    """Of the `charted` measures, under each window's `str`."""
    tracking: Tracking
    portrait: str | None
    """A JPEG in Base64, if it was asked for."""


def charted(columns: Sequence[Column]) -> list[Column]:
    """The measures that the report shows. Likelihoods would only repeat the posteriors."""
    return [column for column in measures(columns) if column.path[1] != "likelihood"]


class OverviewBuilder:
    def __init__(
        self, columns: Sequence[Column], windows: Sequence[Window], sample_fps: float | None
    ) -> None:
        every, step_ms = measures(columns), 1000 / sample_fps if sample_fps else 0.0
        self._charted = list(map(every.index, charted(columns)))
        self._labels = [index for index, column in enumerate(every) if column.path[1] == "posterior"]
        self._timeline = Binner(max(_FINEST_TIMELINE_MS, step_ms), _TIMELINE_BINS, len(every))
        self._windows = [
            (window, Binner(max(_FINEST_WINDOW_MS, step_ms), _WINDOW_BINS, len(every))) for window in windows
        ]
        self._tracking, self._baselines = Tracking(), Counter[str]()
        self._first_ms = self._missing_since_ms = 0.0
        self._is_missing = False

    def add(self, frame: FrameResult, windows: Sequence[int], sample: Floats | None) -> None:
        """`windows` are the indices of those that hold the frame."""
        now_ms = table_ms(frame.timestamp_ms)
        if not self._tracking.frames:
            self._first_ms = now_ms
        self._timeline.add(now_ms - self._first_ms, sample)
        for index in windows:
            window, bins = self._windows[index]
            bins.add(now_ms - window.origin_ms(self._first_ms), sample)
        self._track(frame, now_ms)

    def finish(self, extent: Extent, portrait: str | None) -> Overview:
        self._measure_gap(extent.end_ms)
        self._tracking.baseline = max(self._baselines, key=self._baselines.__getitem__, default="absent")
        windows = {str(window): bins.means(self._charted) for window, bins in self._windows}
        return Overview(self._timeline.means(self._labels), windows, self._tracking, portrait)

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
