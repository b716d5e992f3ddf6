"""Averages by condition. Each participant counts once, however many windows or frames are theirs."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from mien.core.arrays import Floats
from mien.reports.study.course import mean_of
from mien.reports.study.recordings import Trial

_T_OF_FEW = {0: np.nan, 1: 12.7062, 2: 4.3027, 3: 3.1824, 4: 2.7764}
"""By degrees of freedom. From five on, the series in `t_quantile` is good to three decimals."""


@dataclass(frozen=True)
class Estimate:
    """Means over participants, and half the width of each one's 95% interval; NaN where there is none."""

    mean: Floats
    margin: Floats
    participants: Floats


@dataclass(frozen=True)
class Condition:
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


def by_condition(trials: Iterable[Trial]) -> list[Condition]:
    """In the order in which they first appear."""
    groups = defaultdict(list)
    for trial in trials:
        groups[trial.condition].append(trial)
    unnamed = "no condition given" if len(groups) > 1 else "all"
    return [_condition(name, name or unnamed, members) for name, members in groups.items()]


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


def _condition(name: str, title: str, trials: list[Trial]) -> Condition:
    width_ms = max(trial.series.width_ms for trial in trials)
    courses = np.array(
        _of_one_length([each.series.coarser(round(width_ms / each.series.width_ms)) for each in trials])
    )
    means = np.array([each.means for each in trials])
    owned = defaultdict(list)
    for index, trial in enumerate(trials):
        owned[trial.participant].append(index)
    by_participant = np.array([_mean(means[own]) for own in owned.values()])
    return Condition(
        name=name,
        title=title,
        trials=len(trials),
        verdicts=Counter(trial.verdict or "no face" for trial in trials),
        participants=list(owned),
        by_participant=by_participant,
        overall=estimate(by_participant),
        rates=estimate(
            np.array([_mean(np.array([trials[index].rates for index in own])) for own in owned.values()])
        ),
        width_ms=width_ms,
        over_time=estimate(np.array([_mean(courses[own]) for own in owned.values()])),
    )


def _of_one_length(courses: list[Floats]) -> list[Floats]:
    longest = max(map(len, courses))
    return [np.pad(each, ((0, longest - len(each)), (0, 0)), constant_values=np.nan) for each in courses]


def _mean(values: Floats) -> Floats:
    """Of those along the first axis that are known."""
    return mean_of(np.nansum(values, axis=0), _count(values))


def _count(values: Floats) -> Floats:
    return np.asarray((~np.isnan(values)).sum(axis=0), float)
