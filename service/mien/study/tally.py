"""Sums a recording up as its frames go by, window by window, and keeps none of them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mien.arrays import Floats
from mien.columns import RowReader, measures, table_ms
from mien.options import VideoOptions
from mien.pipeline.clock import Clock, Timing
from mien.results import FrameResult, Summary, Verdict
from mien.study.episodes import Occurrence, OccurrenceLog
from mien.study.overview import Overviewer
from mien.study.tables import FaceInWindow, Tables
from mien.study.verdicts import Voting, WindowVerdicts
from mien.study.windows import Extent, Window, WindowFinder


@dataclass(slots=True)
class _FaceTotals:
    frames: int = 0
    sums: Floats | float = 0.0
    """(2, measures): the sum of each, and how many frames had a value for it."""


@dataclass(slots=True)
class _WindowTotals:
    verdicts: WindowVerdicts | None
    """None where the window is the whole recording, whose summary has them."""
    frames: int = 0
    faces: defaultdict[int, _FaceTotals] = field(default_factory=lambda: defaultdict(_FaceTotals))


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
        voting: Callable[[], Voting],
        options: VideoOptions,
        windows: Sequence[Window],
        overviewer: Overviewer | None = None,
    ) -> None:
        """`voting` may load a model, and is called only for windows that are not the whole."""
        self._labels, self._options, self._windows = tables.labels, options, windows
        self._measures = measures(tables.columns)
        self._reader, self._finder = RowReader(self._measures), WindowFinder(windows)
        self._totals = {
            window.row: _WindowTotals(None if window.is_whole else WindowVerdicts(voting(), options))
            for window in windows
        }
        self._log, self._clock, self._overviewer = OccurrenceLog(), Clock(), overviewer
        self._ends: list[FrameResult] = []

    def add(self, frame: FrameResult) -> None:
        timing = Timing(timestamp_ms=frame.timestamp_ms)
        step = self._clock.step_to(timing, fps=None)
        self._clock.advance(step, timing)
        seen_before = {face.id for before in self._ends[-1:] for face in before.faces}
        samples = [_sample(self._reader.row(None, frame, face)) for face in frame.faces]
        windows = self._finder.at(table_ms(frame.timestamp_ms))
        for window in windows:
            totals = self._totals[window.row]
            totals.frames += 1
            for face, sample in zip(frame.faces, samples, strict=True):
                totals.faces[face.id].frames += 1
                totals.faces[face.id].sums += sample
            if totals.verdicts:
                totals.verdicts.add(frame, step, seen_before)
        self._log.add(frame)
        if self._overviewer:
            self._overviewer.add(frame, windows, samples[0] if samples else None)
        self._ends = [(self._ends or [frame])[0], frame]

    def findings(self, summary: Summary, stated_end_ms: float | None) -> Findings:
        """`stated_end_ms` is what the file's header says, if anything."""
        extent, occurrences = self._extent(stated_end_ms), self._log.occurrences(summary)
        episodes = [each for each in occurrences if each.kind == "expression"]
        faces, problems = {}, {}
        for window in self._windows:
            if self._totals[window.row].frames and not window.misfit(self._farthest(extent)):
                faces[window.row] = self._rows(window, window.within(extent), summary, episodes)
            else:
                problems[window.row] = window.misfit(extent) or (
                    f"no frame that was analysed lies in the window {window}. Its times are in milliseconds."
                )
        return Findings(extent, occurrences, faces, problems)

    def _extent(self, stated_end_ms: float | None) -> Extent:
        first, last = self._ends
        extent = Extent.between(first.timestamp_ms, last.timestamp_ms, last.frame_index - first.frame_index)
        end_ms = min(max(stated_end_ms or 0, extent.end_ms), self._farthest(extent).end_ms)
        return Extent(extent.start_ms, table_ms(end_ms))

    def _farthest(self, extent: Extent) -> Extent:
        """With `sample_fps`, the recording may go on unseen for up to one turn."""
        turn_ms = 1000 / self._options.sample_fps if self._options.sample_fps else 0.0
        return Extent(extent.start_ms, max(extent.end_ms, self._ends[-1].timestamp_ms + turn_ms))

    def _rows(
        self, window: Window, inside: Extent, summary: Summary, episodes: list[Occurrence]
    ) -> list[FaceInWindow]:
        totals, whole = self._totals[window.row], {face.id: face for face in summary.faces}
        times = {
            face_id: totals.verdicts.time_ms(face_id)
            if totals.verdicts
            else [*whole[face_id].time_ms.values()]
            for face_id in totals.faces
        }
        longest_first = sorted(times, key=lambda face_id: (-round(sum(times[face_id])), face_id))
        pooled = self._options.max_faces == 1 or not longest_first
        rows = []
        for ids in [longest_first] if pooled else [[face_id] for face_id in longest_first]:
            face_id, verdict = self._verdict(totals, ids, summary, pooled=pooled)
            starts = [
                each.start_ms
                for each in episodes
                if each.face_id in ids and window.overlaps(each.start_ms, each.end_ms)
            ]
            time_ms = sum((np.array(times[each]) for each in ids), np.zeros(len(self._labels)))
            sums = np.zeros((2, len(self._measures))) + sum(totals.faces[each].sums for each in ids)
            rows.append(
                FaceInWindow(
                    face_id=face_id,
                    verdict=verdict,
                    episodes=len(starts),
                    time_ms=time_ms.round(3).tolist(),
                    duration_ms=table_ms(inside.end_ms - inside.start_ms),
                    tracked_share=sum(totals.faces[each].frames for each in ids) / totals.frames,
                    onset_ms=table_ms(max(starts[0] - window.origin_ms(inside.start_ms), 0))
                    if starts
                    else None,
                    frame_count=totals.frames,
                    means=[total / count if count else None for total, count in sums.T.tolist()],
                )
            )
        return rows

    @staticmethod
    def _verdict(
        totals: _WindowTotals, ids: list[int], summary: Summary, *, pooled: bool
    ) -> tuple[int | None, Verdict | None]:
        """And the face that it is credited to."""
        if not ids:
            return None, None
        if totals.verdicts:
            return ids[0], totals.verdicts.verdict(ids)
        if pooled:
            return summary.verdict.face_id if summary.verdict else ids[0], summary.verdict
        return ids[0], next(face.verdict for face in summary.faces if face.id == ids[0])


def _sample(values: Sequence[Any]) -> Floats:
    """(2, measures): the values, and 1 under each. One that is missing is 0 over 0."""
    if None in values:
        return np.array([[value or 0.0 for value in values], [value is not None for value in values]], float)
    sample = np.ones((2, len(values)))
    sample[0] = values
    return sample
