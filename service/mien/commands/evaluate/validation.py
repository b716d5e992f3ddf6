"""Scores a recipe by cross-validation, or a finished model."""

import functools
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from mien.commands.evaluate.folds import hold_out, split_folds
from mien.commands.evaluate.predictions import Predictions, predict, unscored
from mien.commands.train.corpus import Corpus
from mien.commands.train.datasets.dataset import DataError
from mien.commands.train.examples import choose_examples
from mien.commands.train.parallel import in_threads
from mien.commands.train.recipes import Recipe, train
from mien.core.model import Model
from mien.reports.evaluation.measures import MEASURES
from mien.reports.evaluation.results import Evaluation
from mien.reports.evaluation.scores import Score, by_person, misread, score

_SWEPT_DIMENSIONS = (1, 2, 3, 4, 5, 6, 8, 10, 14, 20)
"""For the report's plot of accuracy against the manifold's dimensions."""
_MAX_FOLDS_AT_ONCE = 4
"""Each holds a copy of its training features."""
_OPTIMISTIC = (
    "People are unknown for {:,} examples, so one person may be on both sides of a fold and the figures "
    "may be optimistic. Give --subject-pattern or a subject column."
)
_RENAME = "If one is a label of the model's by another name, give --rename-label OLD=NEW."


@dataclass(frozen=True)
class _Fold:
    model: Model
    held_out: Corpus
    predictions: Predictions
    by_dimension: dict[int, Predictions]


def cross_validate(
    recipe: Recipe, corpus: Corpus, folds: int, seed: int = 0, *, sweep: bool = False
) -> Evaluation:
    people = split_folds(corpus, folds, seed)
    work = functools.partial(_run_fold, recipe, corpus, seed, sweep)
    notes = [f"The data allows only {len(people)} folds."] if len(people) < folds else []
    if unknown := sum(recording.clip.subject is None for recording in corpus.recordings):
        notes.append(_OPTIMISTIC.format(unknown))
    results = in_threads(work, people, "Training folds", _MAX_FOLDS_AT_ONCE)
    return _gather(corpus, results, len(people), notes)


def evaluate_model(model: Model, corpus: Corpus, *, sweep: bool = False) -> Evaluation:
    known = corpus.only(lambda recording: recording.clip.label in model.labels)
    if not known.recordings:
        raise DataError(
            f"The data's labels are {', '.join(corpus.labels)}, and none is the model's: "
            f"{', '.join(model.labels)}. {_RENAME}"
        )
    notes = ["The figures may be optimistic if the model was trained on any of these people."]
    if foreign := [label for label in corpus.labels if label not in model.labels]:
        notes.append(f"Not scored, as the model has no such label: {', '.join(foreign)}. {_RENAME}")
    by_dimension = _sweep(model, known) if sweep else {}
    return _gather(corpus, [_Fold(model, known, predict(model, known), by_dimension)], None, notes)


def first_dimensions(model: Model, count: int) -> Model:
    """SLPP's axes are nested: the first few are what fitting only so many would give."""
    spatial = ("projection", "offset", "points", "rest", "steps", "paths")
    arrays = {name: array[..., :count] if name in spatial else array for name, array in model.arrays.items()}
    return Model(model.settings, arrays, model.network)


def _run_fold(recipe: Recipe, corpus: Corpus, seed: int, sweep: bool, people: set[str]) -> _Fold:
    others, held_out = hold_out(corpus, people)
    model, by_dimension = train(recipe, others, seed), {}
    if sweep:
        roomy = replace(recipe, plan=replace(recipe.plan, dimensions=_SWEPT_DIMENSIONS[-1]))
        by_dimension = _sweep(train(roomy, others, seed), held_out)
    return _Fold(model, held_out, predict(model, held_out), by_dimension)


def _sweep(model: Model, corpus: Corpus) -> dict[int, Predictions]:
    counts = [count for count in _SWEPT_DIMENSIONS if count <= len(model.rest)]
    return {count: predict(first_dimensions(model, count), corpus) for count in counts}


def _gather(corpus: Corpus, results: list[_Fold], folds: int | None, notes: list[str]) -> Evaluation:
    first = results[0]
    by_dimension: defaultdict[str, dict[int, float]] = defaultdict(dict)
    for count in first.by_dimension:
        if all(count in fold.by_dimension for fold in results):
            swept = _merge([fold.by_dimension[count] for fold in results])
            for measure, result in _scores(swept, first.model.labels).items():
                by_dimension[measure][count] = result.accuracy
    predictions = _merge([fold.predictions for fold in results])
    probes = [
        (str(example.frame.label), np.asarray(first.model.project(example.frame.features)))
        for example in choose_examples(first.held_out)
    ]
    labels = first.model.labels
    made = {measure: predictions.by_measure[measure] for measure in MEASURES}
    return Evaluation(
        labels=labels,
        folds=folds,
        notes=notes,
        scores=_scores(predictions, labels),
        by_person=by_person(made),
        misread=misread(made),
        unscored=list(unscored(corpus, labels, made)),
        by_dimension=dict(by_dimension),
        runs=predictions.runs,
        model=first.model,
        probes=probes,
    )


def _merge(parts: list[Predictions]) -> Predictions:
    merged = Predictions()
    for part in parts:
        merged.merge(part)
    return merged


def _scores(predictions: Predictions, labels: tuple[str, ...]) -> dict[str, Score]:
    return {
        measure: score(predictions.by_measure[measure], labels)
        for measure in MEASURES
        if predictions.by_measure[measure]
    }
