"""Scales, ticks and SVG path data for the report's figures. Places are shares of a figure, from 0 to 1."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mien.core.arrays import Floats
from mien.reports.pages import signed

Mask = NDArray[np.bool_]

SPAN = 1000
"""The width and the height of the coordinates that path data is written in."""
_CLOCK_STEPS_S = (15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200)


class Tick(NamedTuple):
    place: float
    text: str


@dataclass(frozen=True)
class Scale:
    low: float
    high: float

    def place(self, values: Floats | float) -> Floats:
        places: Floats = np.clip((values - self.low) / (self.high - self.low), 0, 1)
        return places

    def ticks(self, most: int) -> list[Tick]:
        step = _round_step(self.high - self.low, most)
        values = (step * count for count in range(round(self.low / step), round(self.high / step) + 1))
        return [Tick(float(self.place(value)), signed(value, 2 if step < 0.1 else 1)) for value in values]


def time_ticks(start_ms: float, end_ms: float, most: int) -> list[Tick]:
    start_s, length_s = start_ms / 1000, (end_ms - start_ms) / 1000
    step_s = _round_step(length_s, most)
    if step_s > 10:
        step_s = next((each for each in _CLOCK_STEPS_S if each * most >= length_s), step_s)
    counts = range(math.ceil(start_s / step_s), math.floor(end_ms / 1000 / step_s + 1e-6) + 1)
    return [
        Tick((seconds - start_s) / length_s, _clock(seconds) if step_s > 10 else f"{seconds:g} s")
        for seconds in (count * step_s for count in counts)
    ]


def points(xs: Floats, ys: Floats) -> str:
    """As path data. `ys` has 0 at the bottom."""
    pairs = np.column_stack([xs, 1 - ys]) * SPAN
    return " ".join(map(str, pairs.round().astype(int).ravel().tolist()))


def runs(mask: Mask) -> list[slice]:
    """Each unbroken run of true values."""
    edges = np.flatnonzero(np.diff(np.concatenate([[0], mask, [0]])))
    return [slice(start, stop) for start, stop in edges.reshape(-1, 2)]


def _round_step(extent: float, most: int) -> float:
    """1, 2 or 5 times a power of ten, which divides `extent` into at most so many parts."""
    power = 10.0 ** math.floor(math.log10(extent / most))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor * most >= extent * (1 - 1e-9))


def _clock(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"
