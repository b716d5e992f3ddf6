"""A recording's full account of one face, from which any window of its time can be summed up."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from mien.core.labels import NEUTRAL
from mien.core.pipeline.gesturing import Gesturing
from mien.core.results import Event, LabelledTime, Verdict
from mien.core.temporal.stretch import Stretch
from mien.core.temporal.verdict import Span, decide, window_start


@dataclass(slots=True)
class Account:
    blinking: Gesturing
    stretches: list[LabelledTime] = field(default_factory=list)
    blinks_ms: list[float] = field(default_factory=list)

    def note_blinks(self, events: list[Event]) -> None:
        self.blinks_ms += [event.timestamp_ms for event in events if event.type == "gesture_started"]


def labelled_time(stretch: Stretch, span: Span, end_ms: float, labels: Sequence[str]) -> LabelledTime:
    return LabelledTime(
        label=labels[stretch.label],
        start_ms=min(stretch.start_ms + stretch.uncounted_ms, end_ms),
        end_ms=end_ms,
        shown_ms=round(stretch.ms, 3),
        readable_ms=round(1000 * span.seconds, 3),
        counts=span.counts,
        counts_as=labels[span.label],
        confidence=round(span.posterior_seconds / span.seconds, 6) if span.seconds else 0.0,
        votes=[round(vote, 6) for vote in span.votes],
    )


def time_within(
    stretches: Iterable[LabelledTime], labels: Sequence[str], start_ms: float, end_ms: float
) -> list[float]:
    """The milliseconds of each label."""
    totals = [0.0] * len(labels)
    for stretch in stretches:
        totals[labels.index(stretch.label)] += stretch.shown_ms * _part_within(stretch, start_ms, end_ms)
    return totals


def verdict_within(
    stretches: Iterable[LabelledTime],
    labels: tuple[str, ...],
    start_ms: float,
    end_ms: float,
    window_s: float | None,
) -> Verdict | None:
    """By the vote of any sequence. A stretch that the window cuts counts for its part inside."""
    start_ms = max(start_ms, 1000 * window_start(end_ms / 1000, window_s))
    spans = [
        Span(
            label=labels.index(stretch.counts_as),
            counts=stretch.counts,
            start_s=0.0,
            end_s=0.0,
            seconds=part * stretch.readable_ms / 1000,
            posterior_seconds=part * stretch.confidence * stretch.readable_ms / 1000,
            votes=[part * vote for vote in stretch.votes],
        )
        for stretch in stretches
        if (part := _part_within(stretch, start_ms, end_ms))
    ]
    return decide(spans, 0.0, labels, labels.index(NEUTRAL) if NEUTRAL in labels else None)


def _part_within(stretch: LabelledTime, start_ms: float, end_ms: float) -> float:
    if stretch.end_ms <= stretch.start_ms:
        return float(start_ms < stretch.start_ms <= end_ms)
    return max(min(end_ms, stretch.end_ms) - max(start_ms, stretch.start_ms), 0) / (
        stretch.end_ms - stretch.start_ms
    )
