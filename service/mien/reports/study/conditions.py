"""Averages by condition. Each participant counts once, however many windows or frames are theirs."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from mien.core.arrays import Floats
from mien.reports.study.recordings import Trial
from mien.reports.study.series import mean_of

_T_OF_FEW = {0: np.nan, 1: 12.7062, 2: 4.3027, 3: 3.1824, 4: 2.7764}
"""By degrees of freedom. From five on, the series in `t_quantile` is good to three decimals."""
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#6d4fc2", "#a67c00", "#56b4e9", "#444444")
"""Mostly Okabe and Ito's, which colour-blind readers can tell apart."""
_DASHES = ("none", "7 4", "2 4", "9 3 2 3")


@dataclass(frozen=True)
class Estimate:
    """Means over participants, and half the width of each one's 95% interval; NaN where there is none."""

    mean: Floats
    margin: Floats
    participants: Floats


@dataclass(frozen=True)
class Condition:
    index: int
    name: str
    title: str
    """Its name, or words for having none."""
    trials: int
    verdicts: Counter[str]
    participants: list[str]
    by_participant: Floats
    """(participants, measures)"""
    overall: Estimate
    """(measures)"""
    rates: Estimate
    width_ms: float
    over_time: Estimate
    """(bins, measures), from each window's start."""

    @property
    def colour(self) -> str:
        return _COLOURS[self.index % len(_COLOURS)]

    @property
    def dashes(self) -> str:
        """For when the colours run out."""
        return _DASHES[self.index // len(_COLOURS) % len(_DASHES)]


def by_condition(trials: Iterable[Trial]) -> list[Condition]:
    """In the order in which they first appear."""
    groups = defaultdict(list)
    for trial in trials:
        groups[trial.condition].append(trial)
    unnamed = "no condition given" if len(groups) > 1 else "all"
    return [_condition(index, name, name or unnamed, groups[name]) for index, name in enumerate(groups)]


def estimate(by_participant: Floats) -> Estimate:
    """Student's interval, along the first axis."""
    mean, count = _mean(by_participant), _count(by_participant)
    variance = mean_of(np.nansum((by_participant - mean) ** 2, axis=0), count - 1)
    t = np.array([t_quantile(max(each - 1, 0)) for each in range(len(by_participant) + 1)])[count.astype(int)]
    return Estimate(mean, t * np.sqrt(mean_of(variance, count)), count)


def t_quantile(freedom: int) -> float:
    """At 97.5%, by Abramowitz and Stegun's 26.7.5. SciPy is not installed with mien."""
    if freedom in _T_OF_FEW:
        return _T_OF_FEW[freedom]
    z = NormalDist().inv_cdf(0.975)
    terms = (
        z,
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return float(sum(term / freedom**power for power, term in enumerate(terms)))


def _condition(index: int, name: str, title: str, trials: list[Trial]) -> Condition:
    width_ms = max(trial.series.width_ms for trial in trials)
    series = np.array(
        _of_one_length([each.series.coarser(round(width_ms / each.series.width_ms)) for each in trials])
    )
    means = np.array([each.means for each in trials])
    owned = defaultdict(list)
    for place, trial in enumerate(trials):
        owned[trial.participant].append(place)
    rates = np.array([each.rates for each in trials])
    by_participant = np.array([_mean(means[own]) for own in owned.values()])
    return Condition(
        index=index,
        name=name,
        title=title,
        trials=len(trials),
        verdicts=Counter(trial.verdict or "no face" for trial in trials),
        participants=list(owned),
        by_participant=by_participant,
        overall=estimate(by_participant),
        rates=estimate(np.array([_mean(rates[own]) for own in owned.values()])),
        width_ms=width_ms,
        over_time=estimate(np.array([_mean(series[own]) for own in owned.values()])),
    )


def _of_one_length(series: list[Floats]) -> list[Floats]:
    longest = max(map(len, series))
    return [np.pad(each, ((0, longest - len(each)), (0, 0)), constant_values=np.nan) for each in series]


def _mean(values: Floats) -> Floats:
    """Of those along the first axis that are known."""
    return mean_of(np.nansum(values, axis=0), _count(values))


def _count(values: Floats) -> Floats:
    return np.asarray((~np.isnan(values)).sum(axis=0), float)
