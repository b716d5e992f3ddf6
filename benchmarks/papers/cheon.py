"""Cheon and Kim 2009: the `daf` recipe."""

from dataclasses import replace

import numpy as np

from benchmarks.papers.clips import there_and_back, with_outlier
from benchmarks.papers.rows import leave_person_out, pair_predictions, show_gain, show_hits, show_score
from mien.commands.evaluate.folds import hold_out, split_folds
from mien.commands.train.corpus import Viewing
from mien.commands.train.datasets.dataset import Dataset
from mien.commands.train.recipes import train
from mien.commands.train.recording import RecordedClip, RecordedFrame
from mien.commands.train.replay import replay
from mien.commands.train.run import prepare
from mien.core.model import Model
from mien.core.options import SessionOptions
from mien.core.pipeline.sequence import Sequence
from mien.core.temporal.sequences import Trail
from mien.reports.evaluation.scores import score

_DRAWS = 10


def run(data: Dataset) -> None:
    recipe, corpus = prepare("daf", data, Viewing())
    differential, plain = [], []
    for people in split_folds(corpus, 10):
        others, held_out = hold_out(corpus, people)
        differential += pair_predictions(train(recipe, others), held_out.recordings, baseline=True)
        conventional = replace(
            recipe, differential=False, settings=recipe.settings.model_copy(update={"vote": "majority"})
        )
        plain += pair_predictions(train(conventional, others), held_out.recordings, baseline=False)
    show_score("daf recipe, 309 pairs, 10 folds", score(differential, corpus.labels))
    show_gain("differential against plain AAM features, within CK+", differential, plain)

    runs = list(leave_person_out(recipe, corpus))
    for name, judge in (("the whole clip as one sequence", _match_whole), ("live verdict", _live_verdict)):
        show_hits(
            f"daf recipe, CK+ 45, {name}",
            (judge(model, each.frames) == each.clip.label for model, each in runs),
        )
        counts = [
            sum(
                judge(model, with_outlier(each, corpus.recordings, rng)) == each.clip.label
                for model, each in runs
            )
            for rng in map(np.random.default_rng, range(_DRAWS))
        ]
        print(f"  with one outlier frame in each: {np.mean(counts):.1f}, from {min(counts)} to {max(counts)}")
    show_hits("DFEPDM picks a frame of the first third, whole clip", (_picks_early(*run) for run in runs))
    show_hits("  live, played apex-neutral-apex", (_picks_early_live(*run) for run in runs))


def _live_verdict(model: Model, frames: list[RecordedFrame]) -> str:
    return replay(model, frames)[-1].verdict.label


def _match_whole(model: Model, frames: list[RecordedFrame]) -> str:
    """As the paper has it: DFEPDM picks the reference, and the nearest sequences vote on every frame."""
    points, trail = np.array([model.project(frame.features) for frame in frames]), Trail()
    reference = points[model.baseline_finder.scores(points).argmax()]
    for frame, point in zip(frames, points, strict=True):
        trail.extend(model.relative_to(point, reference), frame.timestamp_ms / 1000)
    return model.labels[np.argmax(model.sequences.vote(trail))]


def _picks_early(model: Model, recording: RecordedClip) -> bool:
    return model.baseline_finder.scores(_points(model, recording)).argmax() < len(recording.frames) / 3


def _picks_early_live(model: Model, recording: RecordedClip) -> bool:
    """The baseline that a session holds at the end; having none is a miss."""
    sequence = Sequence(model, SessionOptions())
    replay(model, there_and_back(recording), sequence)
    found = sequence.state.people.tracks[0].found.point
    if found is None:
        return False
    return np.linalg.norm(_points(model, recording) - found, axis=1).argmin() < len(recording.frames) / 3


def _points(model: Model, recording: RecordedClip) -> np.ndarray:
    return np.array([model.project(frame.features) for frame in recording.frames])
