"""Verdicts of whole sessions with default options, in which each face is read against its own rest."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import av
import numpy as np

import mien
from benchmarks.accuracy import plays
from benchmarks.accuracy.plays import photo
from benchmarks.accuracy.sets import Item, Sets
from mien.core.labels import NEUTRAL

Frames = Iterator[tuple[float, np.ndarray]]
"""Each with its timestamp in milliseconds."""
BY_GROUP = _SMILES, _CALM = "London, rest then smile", "London, calm throughout"
"""These are also given by gender and by ethnicity."""


@dataclass(frozen=True)
class Scenario:
    name: str
    items: list[Item]
    play: Callable[[Item], Frames]
    judges_end: bool = False
    """Its outcome is the last frame's label, in place of the verdict."""


@dataclass(frozen=True)
class Outcome:
    label: str
    verdict: str
    episodes: int
    seconds: float
    intensity: float
    """At the last frame."""


def outcome_of(analyzer: mien.Analyzer, frames: Frames) -> Outcome:
    session = analyzer.session()
    results = [session.frame(image, timestamp_ms=timestamp_ms) for timestamp_ms, image in frames]
    last = next(result.faces[0] for result in reversed(results) if result.faces)
    episodes = sum(event.type == "expression_started" for result in results for event in result.events)
    return Outcome(
        last.label, results[-1].verdict.label, episodes, results[-1].timestamp_ms / 1000, last.intensity
    )


def scenarios(sets: Sets) -> list[Scenario]:
    calm = [replace(item, paths=item.paths[:1], label=NEUTRAL) for item in sets.london]
    return [
        Scenario("CK+ 415, rest then pose", sets.ck415, _rest_then_pose),
        Scenario("CK+, rest then the same person's rest on another take", sets.ck_rests, _rest_then_pose),
        Scenario("CK+ 45, rest, half way and held", sets.ck45, lambda item: _half_way(item, plays.REST_S)),
        Scenario("CK+ 45, half way and held, with no rest first", sets.ck45, lambda item: _half_way(item, 0)),
        Scenario(_SMILES, sets.london, _rest_then_pose),
        Scenario(_CALM, calm, _rest_then_pose),
        Scenario("London, calm as the light moves to one side", calm, _relit),
        Scenario("London, smile then rest: the last label", _ending_calm(sets.london), _pose_then_rest, True),
        Scenario("Calm speech", sets.speech, _video),
    ]


def _timed(frames: list[np.ndarray], item: Item) -> Frames:
    for index, frame in enumerate(plays.filmed(frames, item.last.name)):
        yield index * 1000 / plays.FPS, frame


def _rest_then_pose(item: Item) -> Frames:
    return _timed(plays.rest_then_pose(photo(item.paths[0]), photo(item.last)), item)


def _half_way(item: Item, rest_s: float) -> Frames:
    return _timed(plays.half_way(item.paths, rest_s), item)


def _relit(item: Item) -> Frames:
    return _timed(plays.rest_then_pose(photo(item.last), plays.lit_from_the_side(photo(item.last))), item)


def _ending_calm(items: list[Item]) -> list[Item]:
    return [replace(item, label=NEUTRAL) for item in items]


def _pose_then_rest(item: Item) -> Frames:
    """A faint smile may be taken for the baseline, which must then heal."""
    return _timed(plays.rest_then_pose(photo(item.last), photo(item.paths[0])), item)


def _video(item: Item) -> Frames:
    with av.open(str(Path(item.last))) as file:
        for frame in file.decode(video=0):
            yield 1000 * frame.time, frame.to_ndarray(format="gray")
