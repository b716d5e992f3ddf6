"""Sums up each window of a recording as its frames go by, and keeps none of them.

Verdicts, episodes and the time of each label are the sequence's own, from its summary. Only means and shares
of frames are counted here.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mien.columns import RowReader, measures, table_ms
from mien.core.arrays import Floats
from mien.core.gestures.attempt import THRESHOLD
from mien.core.options import VideoOptions
from mien.core.pipeline.account import time_within, verdict_within
from mien.core.results import FaceResult, FaceSummary, FrameResult, Summary, Verdict
from mien.reports.study.doubts import FrameCounts
from mien.reports.study.episodes import Occurrence, OccurrenceLog
from mien.reports.study.overview import OverviewBuilder
from mien.reports.study.tables import FaceInWindow, Tables
from mien.reports.study.windows import Extent, Window, WindowFinder

_HEAD_STEP_MS, _LONGEST_HEAD_STEP_MS = 200, 1100
"""Between nearer frames the noise of a fit would pass for movement, and a longer gap tells nothing."""


@dataclass(frozen=True)
class RecordingSummary:
    """Windows are keyed by their `str`."""

    extent: Extent
    occurrences: list[Occurrence]
    faces: dict[str, list[FaceInWindow]]
    problems: dict[str, str]
    """For each window that has no results, the reason."""


class Summariser:
    def __init__(
        self,
        tables: Tables,
        options: VideoOptions,
        windows: Sequence[Window],
        overview: OverviewBuilder | None = None,
    ) -> None:
        self._options, self._windows, averaged = options, windows, measures(tables.columns)
        self._reader, self._finder = RowReader(averaged), WindowFinder(windows)
        self._gestures = [index for index, column in enumerate(averaged) if column.path[1] == "gestures"]
        self._totals = [_WindowTotals(window, tables, len(averaged)) for window in windows]
        self._log, self._overview = OccurrenceLog(), overview
        self._first: FrameResult | None = None
        self._last: FrameResult | None = None

    def add(self, frame: FrameResult) -> None:
        samples = [
            _as_sample(self._reader.row(None, frame, face), readable=face.readable) for face in frame.faces
        ]
        for sample in samples if self._gestures else ():
            # A score under the threshold is no part of a gesture, so its mean is the share of time in one.
            sample[0, self._gestures] = sample[0, self._gestures] >= THRESHOLD
        inside = self._finder.at(table_ms(frame.timestamp_ms))
        for index in inside:
            self._totals[index].add(frame, samples)
        self._log.add(frame)
        if self._overview:
            self._overview.add(frame, inside, samples[0] if samples else None)
        self._first, self._last = self._first or frame, frame

    def finish(self, summary: Summary, stated_end_ms: float | None) -> RecordingSummary:
        """`stated_end_ms` is what the file's header says, if anything."""
        likely, longest = self._extents(stated_end_ms)
        # Where one face is followed, the tables are about a person, though a poster held the place at times.
        ignored = {face.id for face in summary.faces if face.is_picture and self._options.max_faces == 1}
        occurrences = [each for each in self._log.occurrences(summary) if each.face_id not in ignored]
        faces, problems = {}, {}
        for window, totals in zip(self._windows, self._totals, strict=True):
            if totals.frames and not window.fault(longest):
                faces[str(window)] = totals.rows(summary, likely, occurrences)
            else:
                problems[str(window)] = window.fault(likely) or (
                    f"no frame that was analysed lies in the window {window}. Its times are in milliseconds."
                )
        return RecordingSummary(likely, occurrences, faces, problems)

    def _extents(self, stated_end_ms: float | None) -> tuple[Extent, Extent]:
        """The likeliest and the longest: with `sample_fps`, skipped frames may follow the last result."""
        first, last, sample_fps = self._first, self._last, self._options.sample_fps
        assert first and last, "a recording without frames is refused as it is read"
        seen = Extent.between(first.timestamp_ms, last.timestamp_ms, last.frame_index - first.frame_index)
        latest_ms = max(seen.end_ms, last.timestamp_ms + (1000 / sample_fps if sample_fps else 0))
        likely_ms = min(max(stated_end_ms or 0, seen.end_ms), latest_ms)
        return Extent(seen.start_ms, table_ms(likely_ms)), Extent(seen.start_ms, latest_ms)


def _as_sample(values: Sequence[Any], *, readable: bool) -> Floats:
    """(2, measures): the values, and 1 under each. One that is missing or not readable is 0 over 0."""
    if not readable:
        return np.zeros((2, len(values)))
    if None in values:
        return np.array([[value or 0.0 for value in values], [value is not None for value in values]], float)
    sample = np.ones((2, len(values)))
    sample[0] = values
    return sample


@dataclass(slots=True)
class _FaceTotals:
    sums: Floats
    counts: FrameCounts = field(default_factory=FrameCounts)
    has_given_baseline: bool = False
    head_degrees: float = 0.0
    head_ms: float = 0.0
    last_head: tuple[float, tuple[float, float, float]] | None = None

    def add(self, face: FaceResult, frame: FrameResult, sample: Floats) -> None:
        self.sums += sample
        self.counts.add(face, frame)
        self.has_given_baseline |= face.baseline == "given"
        head = frame.timestamp_ms, (face.pose.yaw, face.pose.pitch, face.pose.roll)
        since_ms, before = self.last_head or (-math.inf, head[1])
        if (step_ms := frame.timestamp_ms - since_ms) >= _HEAD_STEP_MS:
            if step_ms <= _LONGEST_HEAD_STEP_MS:
                self.head_degrees += math.dist(head[1], before)
                self.head_ms += step_ms
            self.last_head = head


class _WindowTotals:
    def __init__(self, window: Window, tables: Tables, measures: int) -> None:
        self._window, self._tables, self._measures = window, tables, measures
        self._faces = defaultdict[int, _FaceTotals](lambda: _FaceTotals(np.zeros((2, measures))))
        self.frames = 0

    def add(self, frame: FrameResult, samples: list[Floats]) -> None:
        """`samples` has one for each of the frame's faces."""
        self.frames += 1
        for face, sample in zip(frame.faces, samples, strict=True):
            self._faces[face.id].add(face, frame, sample)

    def rows(self, summary: Summary, extent: Extent, occurrences: list[Occurrence]) -> list[FaceInWindow]:
        """People before pictures on the wall, and then the longest seen first."""
        faces = [face for face in summary.faces if face.id in self._faces]
        faces.sort(key=lambda face: (face.is_picture, -round(sum(self._time_ms([face]))), face.id))
        if faces and summary.options.max_faces > 1:
            return [
                self._row([face], [face.id] * face.is_picture, face.verdict, summary, extent, occurrences)
                for face in faces
            ]
        # A bystander who held the place while its owner was away is not the person that the row is about.
        seat = next(
            (face.seat for face in summary.faces if summary.verdict and face.id == summary.verdict.face_id),
            None,
        )
        people = [face for face in faces if face.seat == seat and not face.is_picture]
        pictures = [face.id for face in faces if face.is_picture]
        return [self._row(people, pictures, summary.verdict, summary, extent, occurrences)]

    def _row(
        self,
        faces: list[FaceSummary],
        pictures: list[int],
        whole_verdict: Verdict | None,
        summary: Summary,
        extent: Extent,
        occurrences: list[Occurrence],
    ) -> FaceInWindow:
        """Of these faces taken as one."""
        window, ids = self._window, [face.id for face in faces]
        totals, inside = [self._faces[each] for each in ids], window.within(extent)
        own = [
            each
            for each in occurrences
            if each.face_id in ids and window.overlaps(each.start_ms, each.end_ms)
        ]
        episodes = [each for each in own if each.kind == "expression"]
        seen = sum((each.counts for each in totals), FrameCounts())
        sums = sum((each.sums for each in totals), np.zeros((2, self._measures)))
        time_ms, is_timed = self._time_ms(faces), seen.found and extent.end_ms > extent.start_ms
        blinks = sum(window.start_ms <= ms < window.end_ms for face in faces for ms in face.blinks_ms or ())
        head_ms = sum(each.head_ms for each in totals)
        is_chosen = summary.options.max_faces == 1 or any(each.has_given_baseline for each in totals)
        return FaceInWindow(
            face_id=ids[0] if ids else None,
            verdict=whole_verdict if window.is_whole else self._verdict(faces, seen, inside, summary),
            episodes=len(episodes),
            time_ms=time_ms,
            duration_ms=table_ms(inside.end_ms - inside.start_ms),
            tracked_share=seen.found / self.frames,
            onset_ms=table_ms(max(episodes[0].start_ms - window.origin_ms(extent.start_ms), 0))
            if episodes
            else None,
            frame_count=self.frames,
            picture_ids=pictures,
            means=[total / count if count else None for total, count in sums.T.tolist()],
            readable_share=seen.readable / seen.found if seen.found else None,
            speaking_share=seen.speaking / seen.found if is_timed else None,
            on_screen_share=seen.on_screen / seen.found if is_timed else None,
            blinks_per_min=60_000 * blinks / sum(time_ms) if sum(time_ms) else None,
            head_degrees_per_s=1000 * sum(each.head_degrees for each in totals) / head_ms
            if head_ms
            else None,
            counts=[Counter(each.label for each in episodes)[label] for label in self._tables.expressions],
            gestures=[self._gesture(name, own) for name in self._tables.gestures],
            doubts=seen.doubts(self.frames, is_chosen=is_chosen, followed_a_picture=bool(pictures)),
        )

    def _verdict(
        self, faces: list[FaceSummary], seen: FrameCounts, inside: Extent, summary: Summary
    ) -> Verdict | None:
        stretches = [stretch for face in faces for stretch in face.stretches or ()]
        labels, window_s = tuple(self._tables.labels), summary.options.window_s
        verdict = verdict_within(stretches, labels, inside.start_ms, inside.end_ms, window_s)
        return Verdict(verdict.label, 0.0, 0.0) if verdict and not seen.readable else verdict

    def _time_ms(self, faces: list[FaceSummary]) -> list[float]:
        stretches = [stretch for face in faces for stretch in face.stretches or ()]
        totals = time_within(stretches, self._tables.labels, self._window.start_ms, self._window.end_ms)
        return [round(total, 3) for total in totals]

    def _gesture(self, name: str, occurrences: list[Occurrence]) -> tuple[int, float]:
        """How many reach into the window, and their time inside it."""
        made = [each for each in occurrences if each.kind == "gesture" and each.label == name]
        parts = (self._window.within(Extent(each.start_ms, each.end_ms)) for each in made)
        return len(made), table_ms(sum(part.end_ms - part.start_ms for part in parts))
