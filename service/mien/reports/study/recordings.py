"""A recording as the report knows it: its overview, with who and what each window shows."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from mien.core.arrays import Floats
from mien.reports.study.course import Course, joined, mean_of
from mien.reports.study.design import DesignRow
from mien.reports.study.episodes import Occurrence
from mien.reports.study.overview import Overview, Tracking
from mien.reports.study.windows import Extent


@dataclass(frozen=True)
class Series:
    """A `Course` as arrays, which take a quarter of the memory."""

    width_ms: float
    frames: Floats
    found: Floats
    readable: Floats
    means: Floats
    """(bins, measures), with NaN where no face was readable."""

    @classmethod
    def of(cls, course: Course) -> Series:
        lists = course.frames, course.found, course.readable, course.means
        return cls(course.width_ms, *(np.array(each, float) for each in lists))

    @property
    def tracked_share(self) -> float:
        return float(self.found.sum() / self.frames.sum())

    def coarser(self, factor: int) -> Floats:
        """The means, with each `factor` bins taken as one."""
        weights = self.readable[:, np.newaxis] * ~np.isnan(self.means)
        return mean_of(joined(np.nan_to_num(self.means) * weights, factor), joined(weights, factor))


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


@dataclass(frozen=True)
class Recording:
    name: str
    participants: str
    extent: Extent
    timeline: Series
    occurrences: list[Occurrence]
    tracking: Tracking
    trials: list[Trial]
    portrait: str | None
    doubts: list[str]
    """Those of any of its rows."""

    @property
    def worst_window(self) -> float | None:
        """Its tracked share."""
        return min((trial.series.tracked_share for trial in self.trials if trial.is_window), default=None)

    @property
    def standing(self) -> tuple[bool, float]:
        """To sort by: whether it is beyond doubt, and its share of frames with a clear face."""
        seen, worst = self.tracking.seen, self.worst_window
        clear = (seen.found - seen.flawed) / self.tracking.frames
        return not self.doubts, clear if worst is None else min(clear, worst)

    @classmethod
    def of(cls, name: str, overview: Overview, rows: Mapping[int, DesignRow]) -> Recording:
        """A recording with no participant named counts as a participant of its own."""
        trials, named = [], dict[str, None]()
        for window in overview.windows:
            row = rows.get(window.row)
            participant, condition = (row.participant, row.condition) if row else ("", "")
            named[participant] = None
            trials.append(
                Trial(
                    participant=participant or name,
                    condition=condition,
                    extent=window.extent,
                    is_window=row is not None and not row.window.is_whole,
                    verdict=window.verdict,
                    means=np.array(window.means, float),
                    series=Series.of(window.course),
                    rates=np.array(window.rates, float),
                )
            )
        return cls(
            name=name,
            participants=", ".join(filter(None, named)),
            extent=overview.extent,
            timeline=Series.of(overview.timeline),
            occurrences=overview.occurrences,
            tracking=overview.tracking,
            trials=trials,
            portrait=overview.portrait,
            doubts=list(dict.fromkeys(doubt for window in overview.windows for doubt in window.doubts)),
        )
