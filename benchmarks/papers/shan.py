"""Shan, Gong and McOwan 2006: the `lbp` recipe."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from benchmarks.papers.clips import degraded, held, record_like, with_strangers
from benchmarks.papers.rows import leave_person_out, show_gain, show_score
from mien.commands.evaluate.predictions import Predictions, predict_sequence
from mien.commands.evaluate.validation import cross_validate
from mien.commands.train.corpus import Viewing, build_corpus
from mien.commands.train.datasets.dataset import Dataset
from mien.commands.train.recipes import lbp_recipe
from mien.commands.train.recording import Recorder
from mien.commands.train.run import prepare
from mien.reports.evaluation.scores import score


def run(data: Dataset) -> None:
    recipe, corpus = prepare("lbp", data, Viewing())
    show_score("lbp recipe, CK+ 415, 10 folds", cross_validate(recipe, corpus, 10).scores["stills"])
    raw = lbp_recipe(replace(recipe.settings.lbp, square_root=False))
    raw_corpus = build_corpus(data, raw.extractor, Viewing())
    show_score("  on raw histograms, as in the paper", cross_validate(raw, raw_corpus, 10).scores["stills"])

    recorder, rng = Recorder(recipe.extractor), np.random.default_rng(0)
    outcomes = defaultdict(Predictions)
    for model, filmed in leave_person_out(recipe, corpus):
        pictures = held(filmed.clip, rng)
        clean = record_like(recorder, pictures, filmed)
        versions = {
            "as filmed": filmed,
            "held": clean,
            "held, a quarter degraded": record_like(recorder, degraded(pictures, filmed, rng), filmed),
            "held, a quarter replaced": with_strangers(clean, corpus.recordings, rng),
        }
        for name, recording in versions.items():
            predict_sequence(model, recording, outcomes[name])
    verdicts = outcomes["as filmed"].by_measure
    show_score("lbp recipe, CK+ 45, verdict", score(verdicts["sequences"], corpus.labels))
    show_score("  by k-NN and a vote", score(verdicts["sequences_knn"], corpus.labels))
    for name, predictions in outcomes.items():
        frames = predictions.by_measure
        show_gain(f"filter against k-NN per frame, {name}", frames["frames"], frames["frames_knn"])
