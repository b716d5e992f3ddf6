"""Cuts a face's posteriors into stretches of one label, and keeps the account of them for its verdict."""

from dataclasses import dataclass, field

from mien.core.temporal.stretch import Stretch
from mien.core.temporal.verdict import Span, condensed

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
