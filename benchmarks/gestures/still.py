"""Still faces: how steady their levels are under sensor noise, and what actions and gestures cost."""

from functools import partial
from pathlib import Path

import numpy as np

import mien
from benchmarks.accuracy.judges import pixels
from benchmarks.gestures.plays import report
from benchmarks.gestures.takes import FPS, filmed
from benchmarks.speed.meter import in_turns, timer
from mien.core.gestures.presets import PRESETS
from tests.faces import CALM, SMILING, story

_STEADY = 0.03
_SETTLING_FRAMES, _FRAMES = FPS // 2, 5 * FPS // 2
"""Long enough to include a refit by the landmark network."""


def report_steadiness(analyzer: mien.Analyzer, london: Path) -> None:
    """Both photos of each person. People are held out as in `benchmarks.accuracy`."""
    outcomes = []
    for index, photo in enumerate(sorted(london.glob("*.jpg"))):
        session = analyzer.session(fps=FPS)
        faces = [session.frame(frame).faces[0] for frame in filmed([pixels(photo)] * _FRAMES)]
        levels = np.array([list(face.actions.values()) for face in faces[_SETTLING_FRAMES:]])
        outcomes.append((index // 2 % 2 == 1, np.abs(levels - np.median(levels, axis=0)).max()))
    report(
        f"Every level stays within {_STEADY} of its median for 2 s",
        ((held_out, furthest <= _STEADY) for held_out, furthest in outcomes),
    )
    print(f"| The furthest that any level strays | {max(furthest for _, furthest in outcomes):.3f} | |")


def report_cost() -> None:
    """CPU time for a frame with one face, less that with neither actions nor gestures."""
    frames = [frame[..., 1].copy() for frame in story((CALM, 30), (SMILING, 30))]

    def play(session: mien.analyzer.Session) -> int:
        return len([session.frame(frame) for frame in frames])

    for model in ("default", "lbp"):
        session = partial(mien.Analyzer(model).session, fps=FPS)
        choices = {"neither": {"actions": False}, "actions": {}, "both": {"gestures": list(PRESETS)}}
        times = in_turns(
            {name: timer(partial(play, session(**options))) for name, options in choices.items()}, 25
        )
        added = [f"{np.median(times[name] - times['neither']):.2f} ms" for name in ("actions", "both")]
        print(f"| `{model}` | {np.median(times['neither']):.2f} ms | {' | '.join(added)} |", flush=True)
