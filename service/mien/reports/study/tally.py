"""Sums a recording up as its frames go by, window by window, and keeps none of them."""

from collections.abc import Sequence
from dataclasses import dataclass

from mien.columns import RowReader, measures, table_ms
from mien.core.gestures.attempt import THRESHOLD
from mien.core.options import VideoOptions
from mien.core.results import FrameResult, Summary
from mien.reports.study.episodes import Occurrence, OccurrenceLog
from mien.reports.study.overview import Overviewer
from mien.reports.study.tables import FaceInWindow, Tables
from mien.reports.study.totals import WindowTotals, as_sample
from mien.reports.study.windows import Extent, Window, WindowFinder


@dataclass(frozen=True)
class Findings:
    """Of one recording. Windows are known by their `row`."""

    extent: Extent
    occurrences: list[Occurrence]
    faces: dict[int, list[FaceInWindow]]
    problems: dict[int, str]
    """For each window that has no results, the reason."""


class Tally:
    def __init__(
        self,
        tables: Tables,
        options: VideoOptions,
        windows: Sequence[Window],
        overviewer: Overviewer | None = None,
    ) -> None:
        self._options, self._windows, averaged = options, windows, measures(tables.columns)
        self._reader, self._finder = RowReader(averaged), WindowFinder(windows)
        self._gestures = [index for index, column in enumerate(averaged) if column.path[1] == "gestures"]
        self._totals = {window.row: WindowTotals(window, tables, len(averaged)) for window in windows}
        self._log, self._overviewer = OccurrenceLog(), overviewer
        self._first: FrameResult | None = None
        self._last: FrameResult | None = None

    def add(self, frame: FrameResult) -> None:
        samples = [
            as_sample(self._reader.row(None, frame, face), readable=face.readable) for face in frame.faces
        ]
        for sample in samples if self._gestures else ():
            # A score under the threshold is no part of a gesture, so its mean is the share of time in one.
            sample[0, self._gestures] = sample[0, self._gestures] >= THRESHOLD
        windows = self._finder.at(table_ms(frame.timestamp_ms))
        for window in windows:
            self._totals[window.row].add(frame, samples)
        self._log.add(frame)
        if self._overviewer:
            self._overviewer.add(frame, windows, samples[0] if samples else None)
        self._first, self._last = self._first or frame, frame

    def findings(self, summary: Summary, stated_end_ms: float | None) -> Findings:
        """`stated_end_ms` is what the file's header says, if anything."""
        likely, longest = self._extents(stated_end_ms)
        # Where one face is followed, the tables are about a person, though a poster held the place at times.
        ignored = {face.id for face in summary.faces if face.is_picture and self._options.max_faces == 1}
        occurrences = [each for each in self._log.occurrences(summary) if each.face_id not in ignored]
        faces, problems = {}, {}
        for window in self._windows:
            totals = self._totals[window.row]
            if totals.frames and not window.misfit(longest):
                faces[window.row] = totals.rows(summary, likely, occurrences)
            else:
                problems[window.row] = window.misfit(likely) or (
                    f"no frame that was analysed lies in the window {window}. Its times are in milliseconds."
                )
        return Findings(likely, occurrences, faces, problems)

    def _extents(self, stated_end_ms: float | None) -> tuple[Extent, Extent]:
        """The likeliest and the longest. With `sample_fps`, a recording may go on unseen for up to a turn."""
        first, last, sample_fps = self._first, self._last, self._options.sample_fps
        assert first and last, "a recording without frames is refused as it is read"
        seen = Extent.between(first.timestamp_ms, last.timestamp_ms, last.frame_index - first.frame_index)
        latest_ms = max(seen.end_ms, last.timestamp_ms + (1000 / sample_fps if sample_fps else 0))
        likely_ms = min(max(stated_end_ms or 0, seen.end_ms), latest_ms)
        return Extent(seen.start_ms, table_ms(likely_ms)), Extent(seen.start_ms, latest_ms)
