"""What is measured, and how. Each measure takes clips with their results, and gives its figure as text."""

import math
from collections import Counter
from collections.abc import Callable
from itertools import groupby
from statistics import mean

from benchmarks.conversation.clips import Clip, is_negative
from benchmarks.conversation.plays import PEER_FPS, Play
from mien.core.labels import JOY, NEUTRAL
from mien.core.temporal.speech import is_speaking

Plays = dict[Clip, Play]
Samples = dict[Clip, list[tuple[float, str]]]
_SHORTEST_SMILE_MS = 350
"""The labels come from two frames a second, so a shorter stretch is a single frame's."""
_MOSTLY, _HARDLY = 0.5, 0.1
"""The least share of a talker's frames that are `speaking`, and the most of a silent person's."""


def _calm(results: dict) -> dict:
    return {clip: result for clip, result in results.items() if clip.is_calm}


def _count(outcomes: list[bool]) -> str:
    return f"{sum(outcomes)} of {len(outcomes)}"


def _share(outcomes: list[bool]) -> str:
    return f"{mean(outcomes):.1%}"


def _rate(count: int, minutes: float) -> str:
    return f"{count / minutes:.2f} ({count} in {minutes:.1f} min)" if minutes else ""


def _episode_rate(plays: list[Play], counts: Callable[[str], bool]) -> str:
    episodes = sum(counts(episode.label) for play in plays for episode in play.episodes)
    return _rate(episodes, sum(play.face_minutes for play in plays))


def _smiles(clip: Clip) -> list[tuple[float, float]]:
    return [(start, end) for start, end in clip.smiles_ms if end - start >= _SHORTEST_SMILE_MS]


def _found_smiles(plays: Plays) -> str:
    return _count(
        [
            any(
                each.label == JOY
                and each.start_ms < first_ms + end
                and (each.end_ms or math.inf) > first_ms + start
                for each in play.episodes
            )
            for clip, play in plays.items()
            for first_ms in [play.frames[0].timestamp_ms]
            for start, end in _smiles(clip)
        ]
    )


def _speech_is_right(plays: Plays) -> str:
    """Of the clips in which someone talks throughout, or nobody does."""
    outcomes = []
    for clip, play in plays.items():
        if clip.row.get("speaks") in ("yes", "no"):
            share = mean(
                any(is_speaking(face.speaking) for face in frame.faces)
                for frame in play.frames
                if frame.faces
            )
            outcomes.append(share > _MOSTLY if clip.row["speaks"] == "yes" else share < _HARDLY)
    return _count(outcomes)


OF_PLAYS: dict[str, Callable[[Plays], str]] = {
    "Negative episodes a minute, calm clips": lambda plays: _episode_rate(
        list(_calm(plays).values()), is_negative
    ),
    "Calm clips with a negative verdict": lambda plays: _count(
        [is_negative(play.summary.verdict.label) for play in _calm(plays).values()]
    ),
    "Face time with a negative label, calm clips": lambda plays: _share(
        [is_negative(face.label) for play in _calm(plays).values() for face in play.faces]
    ),
    "Joy episodes a minute where nobody smiles": lambda plays: _episode_rate(
        [play for clip, play in _calm(plays).items() if clip.row["smiles"] == "none"], JOY.__eq__
    ),
    "Clear smiles found": _found_smiles,
    "Acted negative emotion, with a negative episode": lambda plays: _count(
        [
            any(is_negative(each.label) for each in play.episodes)
            for clip, play in plays.items()
            if clip.acts_negative
        ]
    ),
    "The same, with a negative verdict": lambda plays: _count(
        [is_negative(play.summary.verdict.label) for clip, play in plays.items() if clip.acts_negative]
    ),
    "Frames that are readable, calm clips": lambda plays: _share(
        [face.readable for play in _calm(plays).values() for face in play.faces]
    ),
    "Clips whose speaking is right": _speech_is_right,
}


def agreement(whole: Play, trimmed: Play) -> float:
    """The share of the trimmed clip's faces that have the label of the nearest face of the whole clip."""
    outcomes = []
    for frame, other in zip(trimmed.frames, whole.frames[-len(trimmed.frames) :], strict=True):
        for face in frame.faces if other.faces else ():
            nearest = min(
                other.faces, key=lambda each: abs(each.box.x - face.box.x) + abs(each.box.y - face.box.y)
            )
            outcomes.append(nearest.label == face.label)
    return mean(outcomes)


def _peers_verdict(samples: list[tuple[float, str]]) -> str:
    """Its commonest label other than neutral, if that fills a tenth of the clip: the most that mien asks."""
    labels = Counter(label for _, label in samples if label != NEUTRAL).most_common(1)
    return labels[0][0] if labels and labels[0][1] >= len(samples) / 10 else NEUTRAL


def _run_rate(samples: list[list[tuple[float, str]]], counts: Callable[[str], bool]) -> str:
    runs = sum(counts(label) for each in samples for label, _ in groupby(label for _, label in each))
    return _rate(runs, sum(map(len, samples)) / PEER_FPS / 60)


OF_SAMPLES: dict[str, Callable[[Samples], str]] = {
    "Negative episodes a minute, calm clips": lambda samples: _run_rate(
        list(_calm(samples).values()), is_negative
    ),
    "Calm clips with a negative verdict": lambda samples: _count(
        [is_negative(_peers_verdict(each)) for each in _calm(samples).values()]
    ),
    "Face time with a negative label, calm clips": lambda samples: _share(
        [is_negative(label) for each in _calm(samples).values() for _, label in each]
    ),
    "Joy episodes a minute where nobody smiles": lambda samples: _run_rate(
        [each for clip, each in _calm(samples).items() if clip.row["smiles"] == "none"], JOY.__eq__
    ),
    "Clear smiles found": lambda samples: _count(
        [
            any(label == JOY and start <= ms <= end for ms, label in each)
            for clip, each in samples.items()
            for start, end in _smiles(clip)
        ]
    ),
    "Acted negative emotion, with a negative episode": lambda samples: _count(
        [any(is_negative(label) for _, label in each) for clip, each in samples.items() if clip.acts_negative]
    ),
    "The same, with a negative verdict": lambda samples: _count(
        [is_negative(_peers_verdict(each)) for clip, each in samples.items() if clip.acts_negative]
    ),
}
"""A peer judges each frame alone, so an unbroken run of one label is its episode."""
