"""A recording's results joined to its design rows, for the report."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mien.columns import Column, measures
from mien.core.arrays import Floats
from mien.reports.study.design import DesignRow
from mien.reports.study.episodes import Occurrence
from mien.reports.study.overview import Overview, Tracking, charted
from mien.reports.study.series import Series
from mien.reports.study.summary import RecordingSummary
from mien.reports.study.tables import FaceInWindow
from mien.reports.study.windows import Extent, Window


@dataclass(frozen=True)
class Trial:
    """A design row, or without a design a whole input."""

    participant: str
    condition: str
    extent: Extent
    is_window: bool
    verdict: str | None
    means: Floats
    series: Series
    rates: Floats
    """For each minute in view: the episodes of each expression, each gesture, and blinks."""
    doubts: Sequence[str] = ()


@dataclass(frozen=True)
class StudyRecording:
    name: str
    participants: str
    extent: Extent
    timeline: Series
    occurrences: list[Occurrence]
    tracking: Tracking
    trials: list[Trial]
    portrait: str | None

    @property
    def doubts(self) -> list[str]:
        """Those of any of its rows."""
        return list(dict.fromkeys(doubt for trial in self.trials for doubt in trial.doubts))

    @property
    def length_ms(self) -> float:
        """0 for a still."""
        return self.extent.end_ms - self.extent.start_ms

    @property
    def worst_window(self) -> float | None:
        """The lowest tracked share among its windows."""
        return min((trial.series.tracked_share for trial in self.trials if trial.is_window), default=None)

    @property
    def quality(self) -> tuple[bool, float]:
        """A sort key, worst first: whether it has no doubts, and its share of frames with a clear face."""
        seen, worst = self.tracking.seen, self.worst_window
        clear = (seen.found - seen.flawed) / self.tracking.frames
        return not self.doubts, clear if worst is None else min(clear, worst)

    @classmethod
    def of(
        cls,
        name: str,
        summary: RecordingSummary,
        overview: Overview,
        rows: Sequence[DesignRow],
        columns: Sequence[Column],
    ) -> StudyRecording:
        """A recording with no participant named counts as a participant of its own."""
        shown = list(map(measures(columns).index, charted(columns)))
        wanted = [(row.window, row.participant, row.condition) for row in rows] or [(Window(), "", "")]
        trials = []
        for window, participant, condition in wanted:
            for face in summary.faces.get(str(window), [])[:1]:
                trials.append(
                    Trial(
                        participant=participant or name,
                        condition=condition,
                        extent=window.within(summary.extent),
                        is_window=not window.is_whole,
                        verdict=face.label,
                        means=np.array(face.means, float)[shown],
                        series=Series.of(overview.windows[str(window)]),
                        rates=_rates(face),
                        doubts=face.doubts,
                    )
                )
        return cls(
            name=name,
            participants=", ".join(dict.fromkeys(row.participant for row in rows if row.participant)),
            extent=summary.extent,
            timeline=Series.of(overview.timeline),
            occurrences=summary.occurrences,
            tracking=overview.tracking,
            trials=trials,
            portrait=overview.portrait,
        )


def _rates(face: FaceInWindow) -> Floats:
    minutes, counts = sum(face.time_ms) / 60_000, (*face.counts, *(count for count, _ in face.gestures))
    return np.array([*(count / minutes if minutes else None for count in counts), face.blinks_per_min], float)
