"""The vote that sums up a sequence."""

from dataclasses import dataclass
from typing import Literal

from mien.results import Verdict

Vote = Literal["majority", "soft", "sequences"]
"""`majority`: each frame votes for its label (Shan 2006, §4.3). `soft`: each frame shares out a vote by its
likelihood, the less neutral the more. `sequences`: each episode's nearest sequences vote (Cheon 2009)."""


@dataclass(slots=True)
class Tally:
    """Totals for each class, over the frames or episodes credited to it."""

    votes: list[float]
    seconds: list[float]
    posterior_seconds: list[float]

    @classmethod
    def empty(cls, classes: int) -> "Tally":
        return cls([0.0] * classes, [0.0] * classes, [0.0] * classes)

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            add(self.votes, other.votes),
            add(self.seconds, other.seconds),
            add(self.posterior_seconds, other.posterior_seconds),
        )


def add(totals: list[float], amounts: list[float], weight: float = 1.0) -> list[float]:
    return [total + weight * amount for total, amount in zip(totals, amounts, strict=True)]


def soft_vote(likelihood: list[float], neutral: int | None) -> list[float]:
    weight = 1.0 if neutral is None else (1 - likelihood[neutral]) ** 2
    return [0.0 if index == neutral else weight * share for index, share in enumerate(likelihood)]


def decide(tally: Tally, seen_s: float, labels: tuple[str, ...], neutral: int | None) -> Verdict:
    """The expression with the most votes among those that won an episode; without one, neutral."""
    shown = [index for index, seconds in enumerate(tally.seconds) if seconds > 0 and index != neutral]
    winner = max(shown, key=tally.votes.__getitem__, default=neutral or 0)
    seconds = tally.seconds[winner]
    confidence = tally.posterior_seconds[winner] / seconds if seconds else 0.0
    return Verdict(labels[winner], round(confidence, 4), round(min(seconds / seen_s, 1.0), 4))
