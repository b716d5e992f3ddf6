"""Shan, Gong and McOwan 2006: the `lbp` recipe."""

from dataclasses import replace

import numpy as np

from benchmarks.papers.clips import corrupted, held, record_like
from benchmarks.papers.rows import leave_person_out, show_gain, show_score
from mien.training.commands import prepare
from mien.training.corpus import Viewing, build_corpus
from mien.training.dataset import Dataset
from mien.training.evaluation import cross_validate
from mien.training.recipes import lbp_recipe
from mien.training.recording import Recorder
from mien.training.scores import score
from mien.training.trials import Trials, try_sequence


def run(data: Dataset) -> None:
    recipe, corpus = prepare("lbp", data, Viewing())
    show_score("lbp recipe, CK+ 415, 10 folds", cross_validate(recipe, corpus, 10).scores["stills"])
    raw = lbp_recipe(replace(recipe.settings.lbp, square_root=False))
    raw_corpus = build_corpus(data, raw.features, Viewing())
    show_score("  on raw histograms, as in the paper", cross_validate(raw, raw_corpus, 10).scores["stills"])

    recorder, rng = Recorder(recipe.features()), np.random.default_rng(0)
    filmed, clean, spoiled = Trials(), Trials(), Trials()
    for model, recording in leave_person_out(recipe, corpus):
        pictures = held(recording.clip, rng)
        try_sequence(model, recording, filmed)
        try_sequence(model, record_like(recorder, pictures, recording), clean)
        try_sequence(model, record_like(recorder, corrupted(pictures, recording, rng), recording), spoiled)
    show_score("lbp recipe, CK+ 45, verdict", score(filmed.by_measure["sequences"], corpus.labels))
    show_score("  by k-NN and a vote", score(filmed.by_measure["sequences_knn"], corpus.labels))
    for name, trials in (
        ("as filmed", filmed),
        ("apex held", clean),
        ("apex held, a quarter corrupted", spoiled),
    ):
        filtered, plain = (trials.by_measure[measure] for measure in ("frames", "frames_knn"))
        show_gain(f"filter against k-NN per frame, {name}", filtered, plain)
