"""Cuts a face's frames into stretches of one label, and counts each stretch's time and votes."""

from dataclasses import dataclass, field

from mien.core.arrays import Floats
from mien.core.temporal.sequences import SequenceGallery, Trail
from mien.core.temporal.verdict import Span, Vote, add, condensed

_ROUNDING_MS = 0.1
"""Six frames of 1/30 s must count as 200 ms, though their rounded durations sum to a hair less."""


@dataclass(slots=True)
class Stretch:
    """An unbroken run of frames with one label. One that is not neutral, and lasts, is an episode."""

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
        strength = round(intensity + posterior[self.label], 7)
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
        """Its time as the verdict counts it: for the winner of its vote, which may not be its label."""
        votes = self.votes if counts and self.label != neutral else []
        label = votes.index(max(votes)) if any(votes) else self.label
        return Span(
            label, counts, end_s - self.seconds, end_s, self.seconds, self.posterior_seconds[label], votes
        )


_LASTING_LEAD_S = 0.35
"""However narrow, a lead that has lasted this long takes over."""


@dataclass(slots=True)
class Labelling:
    """The label changes late, so that it is steady, but a stretch is dated from the frame where it began.

    Until it is known whether they begin one, frames that favour another label are kept apart as `rival`.
    """

    current: Stretch
    time_ms: list[float]
    """For each label, over the stretches that have ended."""
    rival: Stretch | None = None
    before_rival_ms: float = 0.0
    """When `current` will have ended, if the rival takes over."""
    spans: list[Span] = field(default_factory=list)
    end_s: float = 0.0
    """The filter's time at the latest frame."""

    @property
    def latest(self) -> Stretch:
        return self.rival or self.current

    def stretch_for(self, leaders: tuple[int, int], timestamp_ms: float, boundary_ms: float) -> Stretch:
        """Where a frame belongs, given the leaders of its posterior and of its likelihood."""
        challenger = next((label for label in leaders if label != self.current.label), None)
        if challenger is None:
            self.drop_rival()
        elif self.rival:
            self.rival.label = challenger
        else:
            self.rival = Stretch.begin(challenger, timestamp_ms, len(self.time_ms))
            self.before_rival_ms = boundary_ms
        return self.latest

    def rival_has_won(self, posterior: list[float], clear_lead: float) -> bool:
        if self.rival is None:
            return False
        lead = posterior[self.rival.label] - posterior[self.current.label]
        return lead > (0 if self.rival.seconds >= _LASTING_LEAD_S else clear_lead)

    def drop_rival(self) -> None:
        if self.rival:
            self.current.absorb(self.rival)
            self.rival = None

    def close_current(self, neutral: int | None, since_s: float) -> Span:
        """Add it to the account, and return what it adds. The rival, or an empty stretch, takes its place."""
        ended = self.current
        # Without a neutral class there is nothing else that a brief stretch's frames could count as.
        counts = ended.announced or neutral in (None, ended.label)
        span = ended.span(self._current_end_s, neutral, counts=counts)
        self.spans = condensed([*self.spans, span], since_s)
        self.time_ms[ended.label] += ended.ms
        self.current = self.rival or Stretch.begin(neutral or 0, ended.start_ms, len(self.time_ms))
        self.rival = None
        return span

    def all_spans(self, neutral: int | None) -> list[Span]:
        """The account, with the stretch under way."""
        spans = [*self.spans, self.current.span(self._current_end_s, neutral, counts=True)]
        return [*spans, self.rival.span(self.end_s, neutral, counts=False)] if self.rival else spans

    def all_time_ms(self) -> list[float]:
        time_ms = list(self.time_ms)
        time_ms[self.current.label] += self.current.ms + (self.rival.ms if self.rival else 0.0)
        return time_ms

    @property
    def _current_end_s(self) -> float:
        return self.end_s - (self.rival.seconds if self.rival else 0.0)


def vote(
    stretch: Stretch,
    embedding: Floats,
    likelihood: Floats,
    seconds: float,
    *,
    rule: Vote,
    neutral: int | None,
    sequences: SequenceGallery | None,
) -> None:
    """Adds a frame to the votes of its stretch, by the model's rule."""
    if stretch.label == neutral or not seconds:
        return
    if sequences:
        stretch.trail = stretch.trail or Trail()
        stretch.trail.extend(embedding, stretch.seconds)
        stretch.votes = [stretch.seconds * share for share in sequences.vote(stretch.trail)]
    elif rule == "soft":
        stretch.votes = add(stretch.votes, soft_vote(likelihood.tolist(), neutral), seconds)
    else:
        stretch.votes = [stretch.seconds * (label == stretch.label) for label in range(len(stretch.votes))]


def soft_vote(likelihood: list[float], neutral: int | None) -> list[float]:
    weight = 1.0 if neutral is None else (1 - likelihood[neutral]) ** 2
    return [0.0 if index == neutral else weight * share for index, share in enumerate(likelihood)]
