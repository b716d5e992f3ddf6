"""An unbroken run of frames with one label. One that is not neutral, and lasts, is an episode."""

from dataclasses import dataclass

from mien.core.temporal.sequences import Trail
from mien.core.temporal.verdict import Span, add

_ROUNDING_MS = 0.1
"""Six frames of 1/30 s must count as 200 ms, though their rounded durations sum to a hair less."""


@dataclass(slots=True)
class Stretch:
    label: int
    start_ms: float
    peak_ms: float
    votes: list[float]
    posterior_seconds: list[float]
    seconds: float = 0.0
    """By the filter's clock, which decides verdicts. Frames that are not readable add none."""
    ms: float = 0.0
    """By the timestamps, which are reported."""
    uncounted_ms: float = 0.0
    """A face's time begins with its second frame, so its first stretch is this much longer than its `ms`."""
    peak: float = 0.0
    announced: bool = False
    """It has lasted long enough to count, and its start has been reported."""
    trail: Trail | None = None
    """Its way across the manifold, for models that match sequences."""

    @classmethod
    def begin(cls, label: int, timestamp_ms: float, classes: int) -> Stretch:
        return cls(label, timestamp_ms, timestamp_ms, [0.0] * classes, [0.0] * classes)

    @property
    def confidence(self) -> float:
        """The mean posterior of its label."""
        return round(self.posterior_seconds[self.label] / self.seconds, 4) if self.seconds else 0.0

    def extend(
        self, posterior: list[float], intensity: float, timestamp_ms: float, *, seconds: float, ms: float
    ) -> None:
        self.seconds += seconds
        self.ms += ms
        self.posterior_seconds = add(self.posterior_seconds, posterior, seconds)
        strength = intensity + posterior[self.label]
        if strength > self.peak:
            self.peak, self.peak_ms = strength, timestamp_ms

    def absorb(self, other: Stretch) -> None:
        self.seconds += other.seconds
        self.ms += other.ms
        self.votes = add(self.votes, other.votes)
        self.posterior_seconds = add(self.posterior_seconds, other.posterior_seconds)

    def lengthen_to(self, seconds: float) -> None:
        factor = max(seconds / self.seconds, 1) if self.seconds else 1
        self.seconds *= factor
        self.votes = [factor * vote for vote in self.votes]
        self.posterior_seconds = [factor * total for total in self.posterior_seconds]

    def has_lasted(self, milliseconds: float) -> bool:
        return self.seconds * 1000 >= milliseconds - _ROUNDING_MS

    def span(self, end_s: float, neutral: int | None, *, counts: bool) -> Span:
        """An expression's time goes to the winner of its vote, in a close race not always its label."""
        votes = self.votes if counts and self.label != neutral else []
        label = votes.index(max(votes)) if any(votes) else self.label
        return Span(
            label, counts, end_s - self.seconds, end_s, self.seconds, self.posterior_seconds[label], votes
        )
