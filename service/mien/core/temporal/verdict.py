"""The vote that sums up a sequence, or its last so many seconds."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

from mien.core.results import Verdict

Vote = Literal["majority", "soft", "sequences"]
"""`majority`: each frame votes for its label (Shan 2006, §4.3). `soft`: each frame shares out a vote by its
likelihood, the less neutral the more. `sequences`: each episode's nearest sequences vote (Cheon 2009)."""

ALWAYS = -math.inf
"""The start of a window that has none."""
_MOST_SPANS = 20
"""In a window. Past that, neighbours of one label are joined, and leave the window bit by bit."""
_SHARE_OF_A_MOMENT, _SHARE_OF_A_MINUTE = 0.1, 0.015


@dataclass(slots=True)
class Span:
    """Time that is credited to one label, spread evenly between two moments."""

    label: int
    counts: bool
    """False for expressions that were too brief to be episodes."""
    start_s: float
    end_s: float
    seconds: float
    posterior_seconds: float
    votes: list[float]
    """For each label; empty unless it is made of episodes."""

    def part_after(self, since_s: float) -> float:
        if since_s <= self.start_s:
            return 1.0
        return (self.end_s - since_s) / (self.end_s - self.start_s) if since_s < self.end_s else 0.0

    def joined(self, other: Span) -> Span:
        return replace(
            self,
            start_s=min(self.start_s, other.start_s),
            end_s=max(self.end_s, other.end_s),
            seconds=self.seconds + other.seconds,
            posterior_seconds=self.posterior_seconds + other.posterior_seconds,
            votes=add(self.votes, other.votes),
        )

    def rounded(self) -> Span:
        """Short enough to store."""
        numbers = (
            round(each, 6) for each in (self.start_s, self.end_s, self.seconds, self.posterior_seconds)
        )
        start_s, end_s, seconds, posterior_seconds = numbers
        votes = [round(vote, 4) for vote in self.votes]
        return Span(self.label, self.counts, start_s, end_s, seconds, posterior_seconds, votes)


def window_start(now_s: float, window_s: float | None) -> float:
    return now_s - window_s if window_s else ALWAYS


def add(totals: list[float], amounts: list[float], weight: float = 1.0) -> list[float]:
    """Rounded, since a session stores them after every frame."""
    return [round(total + weight * amount, 7) for total, amount in zip(totals, amounts, strict=True)]


def condensed(spans: list[Span], since_s: float) -> list[Span]:
    """The same totals in bounded space: with no window, one span of each kind."""
    kept = sorted(
        (span for span in spans if span.part_after(since_s)),
        key=lambda span: (span.label, span.counts, span.start_s),
    )
    while len(kept) > (1 if since_s == ALWAYS else _MOST_SPANS):
        extents = [
            (second.end_s - first.start_s, index)
            for index, (first, second) in enumerate(pairwise(kept))
            if (first.label, first.counts) == (second.label, second.counts)
        ]
        if not extents:
            break
        _, index = min(extents)
        kept[index] = kept[index].joined(kept.pop(index + 1))
    return [span.rounded() for span in kept]


def seconds_seen(spans: list[Span], since_s: float) -> float:
    return sum(span.seconds * span.part_after(since_s) for span in spans)


def least_share(seen_s: float) -> float:
    """The part of the time seen that an expression must fill to be the verdict.

    It falls with the root of the time, from a tenth of a short posed clip to 0.9 s of a minute, and stays
    there, so that an hour gets the verdict of its usual minute.
    """
    return min(_SHARE_OF_A_MINUTE * math.sqrt(max(60 / seen_s, 1)), _SHARE_OF_A_MOMENT)


def decide(spans: list[Span], since_s: float, labels: tuple[str, ...], neutral: int | None) -> Verdict | None:
    """The expression with most votes among those that filled their share; without one, neutral.

    A face that never looked neutral gets the label that it had longest. One that was never readable gets
    a verdict with no support, and one that was not seen at all gets None.
    """
    seen = [(span, part) for span in spans if (part := span.part_after(since_s))]
    if not (parts := [(span, part) for span, part in seen if span.seconds]):
        return Verdict(labels[seen[0][0].label if neutral is None else neutral], 0.0, 0.0) if seen else None
    seen_s = sum(span.seconds * part for span, part in parts)
    seconds, beliefs = _totals([(span, part) for span, part in parts if span.counts])
    enough_s = least_share(seen_s) * seen_s
    if shown := [label for label in seconds if label != neutral and seconds[label] >= enough_s]:
        winner = max(
            sorted(shown),
            key=lambda label: sum(span.votes[label] * part for span, part in parts if span.votes),
        )
    elif neutral is not None and neutral in seconds:
        winner = neutral
    else:
        seconds, beliefs = _totals(parts)
        winner = max(seconds, key=seconds.__getitem__)
    return Verdict(
        label=labels[winner],
        confidence=round(min(beliefs[winner] / seconds[winner], 1.0), 4),
        share=round(seconds[winner] / seen_s, 4),
    )


def _totals(parts: list[tuple[Span, float]]) -> tuple[dict[int, float], dict[int, float]]:
    seconds: dict[int, float] = {}
    beliefs: dict[int, float] = {}
    for span, part in parts:
        seconds[span.label] = seconds.get(span.label, 0.0) + part * span.seconds
        beliefs[span.label] = beliefs.get(span.label, 0.0) + part * span.posterior_seconds
    return seconds, beliefs
