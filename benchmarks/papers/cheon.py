"""Cheon and Kim 2009: the `daf` recipe."""

from dataclasses import replace

import numpy as np

from benchmarks.papers.clips import there_and_back, with_outlier
from benchmarks.papers.rows import leave_person_out, pair_trials, show_gain, show_hits, show_score
from mien.model import Model
from mien.options import SessionOptions
from mien.sessions.record import Record
from mien.training.commands import prepare
from mien.training.corpus import Viewing
from mien.training.dataset import Dataset
from mien.training.folds import hold_out, split_folds
from mien.training.recipes import train
from mien.training.recording import Recording
from mien.training.replay import replay
from mien.training.scores import score


def run(data: Dataset) -> None:
    recipe, corpus = prepare("daf", data, Viewing())
    differential, plain = [], []
    for people in split_folds(corpus, 10):
        others, held_out = hold_out(corpus, people)
        differential += pair_trials(train(recipe, others), held_out.recordings, baseline=True)
        conventional = replace(
            recipe, differential=False, settings=recipe.settings.model_copy(update={"vote": "majority"})
        )
        plain += pair_trials(train(conventional, others), held_out.recordings, baseline=False)
    show_score("daf recipe, 309 pairs, 10 folds", score(differential, corpus.labels))
    show_gain("differential against plain AAM features, within CK+", differential, plain)

    runs, rng = list(leave_person_out(recipe, corpus)), np.random.default_rng(0)
    for name, frames_of in (
        ("daf recipe, CK+ 45, nearest sequences", lambda each: each.frames),
        ("  with one outlier frame in each", lambda each: with_outlier(each, corpus.recordings, rng)),
    ):
        show_hits(
            name,
            (replay(model, frames_of(each))[-1].verdict.label == each.clip.label for model, each in runs),
        )
    show_hits("DFEPDM picks a frame of the first third, whole clip", (_picks_early(*run) for run in runs))
    show_hits("  live, played apex-neutral-apex", (_picks_early_live(*run) for run in runs))


def _picks_early(model: Model, recording: Recording) -> bool:
    return model.baseline_finder.scores(_points(model, recording)).argmax() < len(recording.frames) / 3


def _picks_early_live(model: Model, recording: Recording) -> bool:
    """The baseline that a session holds at the end; having none is a miss."""
    record = Record(SessionOptions(), model.version)
    replay(model, there_and_back(recording), record)
    found = record.state.tracks[0].found.point
    if found is None:
        return False
    return np.linalg.norm(_points(model, recording) - found, axis=1).argmin() < len(recording.frames) / 3


def _points(model: Model, recording: Recording) -> np.ndarray:
    return np.array([model.project(frame.features) for frame in recording.frames])
