"""What the report draws of one measure: each condition's mean over time, and each participant's mean."""

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mien.reports.study.axes import Mask, Scale, Tick, points, runs, time_ticks
from mien.reports.study.conditions import Condition

_PARTICIPANTS_A_FIGURE = 30
"""So many named rows fit on a printed page."""
_MOST_PARTICIPANTS = 300
"""More would fill dozens of pages, so only their means are drawn."""


class Curve(NamedTuple):
    """SVG path data."""

    mean: str
    interval: str


@dataclass(frozen=True)
class Chart:
    name: str
    unit: str
    measure: int
    """Its place in each of the conditions' arrays."""
    scale: Scale
    conditions: Sequence[Condition]

    def curves(self) -> list[Curve]:
        """One for each condition."""
        curves, end_ms = [], self._end_ms()
        for condition in self.conditions:
            shown, over_time = self._shown_bins(condition), condition.over_time
            xs = (np.arange(len(shown)) + 0.5) * condition.width_ms / end_ms
            mean, margin = over_time.mean[:, self.measure], over_time.margin[:, self.measure]
            low, high = self.scale.place(mean - margin), self.scale.place(mean + margin)
            # With "h0", a run of one bin is drawn as a dot.
            line = "".join(f"M{points(xs[run], self.scale.place(mean[run]))}h0" for run in runs(shown))
            band = "".join(
                f"M{points(xs[run], high[run])} {points(xs[run][::-1], low[run][::-1])}z"
                for run in runs(shown & ~np.isnan(margin))
            )
            curves.append(Curve(line, band))
        return curves

    def time_ticks(self, most: int) -> list[Tick]:
        return time_ticks(0, self._end_ms(), most)

    def participants(self) -> list[dict[str, list[tuple[Condition, float]]]]:
        """For each figure, its participants' means in each of their conditions."""
        means = defaultdict[str, list[tuple[Condition, float]]](list)
        for condition in self.conditions:
            for name, mean in zip(
                condition.participants, condition.by_participant[:, self.measure], strict=True
            ):
                means[name] += [] if math.isnan(mean) else [(condition, float(mean))]
        if len(means) > _MOST_PARTICIPANTS:
            return [{}]
        return list(map(dict, itertools.batched(means.items(), _PARTICIPANTS_A_FIGURE, strict=False)))

    def _end_ms(self) -> float:
        return max(
            float(np.flatnonzero(self._shown_bins(each)).max(initial=0) + 1) * each.width_ms
            for each in self.conditions
        )

    def _shown_bins(self, condition: Condition) -> Mask:
        """Those with at least half the participants, so that a few long windows do not steer the line."""
        count = condition.over_time.participants[:, self.measure]
        bins: Mask = (count > 0) & (2 * count >= condition.overall.participants[self.measure])
        return bins


def level_scale(conditions: Sequence[Condition], measures: Sequence[int]) -> Scale:
    """One for a whole group of figures, so that they can be compared, and no higher than they need."""
    tops = (
        np.nan_to_num(each.mean + np.nan_to_num(each.margin))[..., measures].max()
        for condition in conditions
        for each in (condition.overall, condition.over_time)
    )
    highest = max(tops)
    return Scale(0, next((top for top in (0.2, 0.4) if highest <= top), 1))
