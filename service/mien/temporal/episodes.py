"""An episode under way: an unbroken stretch of one expression."""

from dataclasses import dataclass

from mien.temporal.sequences import Trail
from mien.temporal.verdict import Tally, add


@dataclass(slots=True)
class OpenEpisode:
    label: int
    start_ms: float
    peak_ms: float
    votes: list[float]
    posterior_seconds: list[float]
    peak: float = 0.0
    seconds: float = 0.0
    announced: bool = False
    """It has lasted long enough to count, and its start has been reported."""
    trail: Trail | None = None
    """Its way across the manifold, for models that match sequences."""

    @classmethod
    def begin(cls, label: int, timestamp_ms: float, classes: int) -> "OpenEpisode":
        return cls(label, timestamp_ms, timestamp_ms, [0.0] * classes, [0.0] * classes)

    def extend(
        self, posterior: list[float], intensity: float, timestamp_ms: float, duration_s: float
    ) -> None:
        self.seconds += duration_s
        self.posterior_seconds = add(self.posterior_seconds, posterior, duration_s)
        strength = intensity + posterior[self.label]
        if strength > self.peak:
            self.peak, self.peak_ms = strength, timestamp_ms

    def has_lasted(self, milliseconds: float) -> bool:
        # Six frames of 1/30 s must count as 200 ms, though their rounded durations sum to a hair less.
        return self.seconds * 1000 >= milliseconds - 0.1

    def tally(self) -> Tally:
        """Its time goes to the winner of its vote, which in a close race need not be its label."""
        credited = self.votes.index(max(self.votes)) if any(self.votes) else self.label
        tally = Tally.empty(len(self.votes))
        tally.votes = self.votes
        tally.seconds[credited] = self.seconds
        tally.posterior_seconds[credited] = self.posterior_seconds[credited]
        return tally
