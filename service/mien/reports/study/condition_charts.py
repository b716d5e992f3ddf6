"""Draws one measure for every condition: over time, and participant by participant."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mien.core.arrays import Floats
from mien.reports.study.conditions import Condition
from mien.reports.study.markup import (
    INK,
    QUIET,
    RULE,
    Mask,
    condition_style,
    figure,
    key_of,
    points,
    round_step,
    runs,
    signed,
    stretched,
    text,
    time_axis,
)

_TOP, _AXIS_ROOM, _LEFT, _RIGHT = 8, 24, 36, 14
_LOWEST_ROW, _ROWS_TOGETHER = 52, 236
_DOTS = "A pale dot is one participant. The outlined one is their mean, on its 95% interval."
_MOST_NAMED, _NAME_HEIGHT, _LANES = 16, 12, 4
"""So many participants get a line each, with their name. More share lanes, and are named on hovering."""
_MOST_DOTS = 200
"""More would only be a smear, and make the page heavy."""


@dataclass(frozen=True)
class Title:
    name: str
    remark: str = ""

    @property
    def plain(self) -> str:
        return f"{self.name} {self.remark}".strip()

    @property
    def markup(self) -> str:
        return f'{text(self.name)} <span class="quiet">{text(self.remark)}</span>'


@dataclass(frozen=True)
class Scale:
    low: float
    high: float

    @classmethod
    def of_levels(cls, conditions: Sequence[Condition], measures: Sequence[int]) -> Scale:
        """One for a whole group of figures, so that they can be compared, and no higher than they need."""
        reach = (each.over_time.mean + np.nan_to_num(each.over_time.margin) for each in conditions)
        highest = max(float(np.nan_to_num(each[:, measures]).max()) for each in reach)
        return cls(0, next((top for top in (0.2, 0.4) if highest <= top), 1))

    def share(self, values: Floats) -> Floats:
        return np.clip((values - self.low) / (self.high - self.low), 0, 1)

    def ticks(self, most: int) -> list[float]:
        step = round_step(self.high - self.low, most)
        return [tick * step for tick in range(round(self.low / step), round(self.high / step) + 1)]


def over_time(
    title: Title, conditions: Sequence[Condition], measure: int, scale: Scale, *, height: int
) -> str:
    """A line for each condition's mean, in a band for its interval."""
    shown = [_well_attended(each, measure) for each in conditions]
    end_ms = max(
        (np.flatnonzero(bins).max(initial=0) + 1) * each.width_ms
        for each, bins in zip(conditions, shown, strict=True)
    )
    area = height - _TOP - _AXIS_ROOM
    grid = ""
    for tick in scale.ticks(most=4 if area > 150 else 2):
        y = _TOP + area * (1 - float(scale.share(np.array(tick))))
        grid += (
            f'<line x2="100%" y1="{y:g}" y2="{y:g}" stroke="{RULE}"/>'
            f'<text x="-6" y="{y + 4:g}" text-anchor="end">{signed(tick, 1)}</text>'
        )
    bands, lines = "", ""
    for index, (condition, bins) in enumerate(zip(conditions, shown, strict=True)):
        colour, dashes = condition_style(index)
        xs = (np.arange(len(bins)) + 0.5) * condition.width_ms / end_ms
        mean, margin = condition.over_time.mean[:, measure], condition.over_time.margin[:, measure]
        low, high = scale.share(mean - margin), scale.share(mean + margin)
        outline = "".join(
            f"M{points(xs[run], high[run])} {points(xs[run][::-1], low[run][::-1])}z"
            for run in runs(bins & ~np.isnan(margin))
        )
        line = "".join(f"M{points(xs[run], scale.share(mean[run]))}h0" for run in runs(bins))
        bands += f'<path class="c{index}" d="{outline}" fill="{colour}" fill-opacity=".16"/>'
        lines += (
            f'<path class="c{index}" d="{line}" fill="none" stroke="{colour}" stroke-dasharray="{dashes}" '
            'stroke-width="2" stroke-linecap="round" stroke-linejoin="round" '
            'vector-effect="non-scaling-stroke"/>'
        )
    axis = time_axis(0, end_ms, y=_TOP + area, most=6 if area > 150 else 4)
    drawing = grid + stretched(bands + lines, top=_TOP, height=area) + axis
    key = key_of((each.title, condition_style(index)[0]) for index, each in enumerate(conditions))
    return figure(
        title.plain, drawing, caption=title.markup, height=height, left=_LEFT, right=_RIGHT, key=key
    )


def by_participant(title: Title, conditions: Sequence[Condition], measure: int, scale: Scale) -> str:
    """A row for each condition: a dot for each participant, and below them the mean on its interval."""

    def x(value: float) -> str:
        return f"{float(scale.share(np.array(value))):.1%}"

    most = max(len(condition.participants) for condition in conditions)
    lanes = most if most <= _MOST_NAMED else _LANES
    row = max(
        _ROWS_TOGETHER // max(len(conditions), 3), _LOWEST_ROW, 42 + _NAME_HEIGHT * lanes * (lanes == most)
    )
    bottom = row * len(conditions)
    drawing = "".join(
        f'<line x1="{x(tick)}" x2="{x(tick)}" y2="{bottom}" stroke="{RULE}"/>'
        f'<text x="{x(tick)}" y="{bottom + 16}" text-anchor="middle">{signed(tick, 1)}</text>'
        for tick in scale.ticks(most=4)
    )
    for index, condition in enumerate(conditions):
        (colour, _), top = condition_style(index), row * index
        drawing += f'<text x="4" y="{top + 13}" fill="{INK}" font-size="12">{text(condition.title)}</text>'
        values = condition.by_participant[:, measure]
        for place, value in enumerate(values if len(values) <= _MOST_DOTS else []):
            if not math.isnan(value):
                # Staggered, so that equal values do not hide each other.
                y, name = (
                    top + 24 + (row - 42) * (place % lanes) // lanes,
                    text(condition.participants[place]),
                )
                drawing += (
                    f'<circle cx="{x(value)}" cy="{y}" r="4" fill="{colour}" fill-opacity=".55">'
                    f"<title>{name}</title></circle>"
                )
                if lanes >= len(values):
                    dx, anchor = (7, "start") if scale.share(np.array(value)) < 0.5 else (-7, "end")
                    drawing += (
                        f'<text x="{x(value)}" dx="{dx}" y="{y + 4}" text-anchor="{anchor}">{name}</text>'
                    )
        mean, margin, y = condition.overall.mean[measure], condition.overall.margin[measure], top + row - 12
        if not math.isnan(margin):
            ends = f'x1="{x(mean - margin)}" x2="{x(mean + margin)}"'
            drawing += f'<line {ends} y1="{y}" y2="{y}" stroke="{INK}" stroke-width="2"/>'
        if not math.isnan(mean):
            drawing += f'<circle cx="{x(mean)}" cy="{y}" r="4.5" fill="{colour}" stroke="{INK}"/>'
    drawing += f'<line x2="100%" y1="{bottom}" y2="{bottom}" stroke="{QUIET}"/>'
    return figure(
        title.plain,
        drawing,
        caption=title.markup,
        height=bottom + _AXIS_ROOM,
        left=_RIGHT,
        right=_RIGHT,
        key=_DOTS,
    )


def _well_attended(condition: Condition, measure: int) -> Mask:
    """Where windows differ in length, the few longest would otherwise steer the line's end alone."""
    count = condition.over_time.participants[:, measure]
    bins: Mask = (count > 0) & (2 * count >= condition.overall.participants[measure])
    return bins
