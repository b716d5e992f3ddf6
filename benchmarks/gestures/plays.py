"""Plays frames through a session, and keeps what the gestures did."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

import mien
from benchmarks.gestures.takes import FPS
from mien.core.gestures.choice import MAX_GESTURES
from mien.core.results import Event


@dataclass(frozen=True)
class Play:
    held_out: bool
    events: list[Event]

    @property
    def starts(self) -> Counter[str]:
        return Counter(event.label for event in self.events if event.type == "gesture_started")

    def intervals(self, name: str) -> list[tuple[float, float]]:
        times = [event.timestamp_ms for event in self.events if event.label == name]
        return list(zip(times[::2], times[1::2], strict=True))


def events_of(
    analyzer: mien.Analyzer, frames: Iterable[tuple[float, np.ndarray]], gestures: Sequence
) -> list[Event]:
    """It takes as many sessions as that many gestures need."""
    sessions = [
        analyzer.session(gestures=gestures[first : first + MAX_GESTURES])
        for first in range(0, len(gestures), MAX_GESTURES)
    ]
    events = [
        event
        for timestamp_ms, frame in frames
        for session in sessions
        for event in session.frame(frame, timestamp_ms=timestamp_ms).events
    ]
    events += [event for session in sessions for event in session.finish()]
    return [event for event in events if event.type.startswith("gesture")]


def timed(frames: Iterable[np.ndarray]) -> Iterable[tuple[float, np.ndarray]]:
    return ((1000 * index / FPS, frame) for index, frame in enumerate(frames))


def report(name: str, outcomes: Iterable[tuple[bool, bool]]) -> None:
    """A row for (whether it is held out, whether it holds) pairs: all of them, then those held out."""
    outcomes = list(outcomes)
    parts = [holds for _, holds in outcomes], [holds for held_out, holds in outcomes if held_out]
    cells = [f"{100 * np.mean(part):.1f}% of {len(part):,}" if part else "" for part in parts]
    print(f"| {name} | {' | '.join(cells)} |", flush=True)
