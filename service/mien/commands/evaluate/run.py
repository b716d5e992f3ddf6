"""One run of `mien evaluate`: score a recipe or a model, print the scores and write the report."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from mien.commands.evaluate import printout
from mien.commands.evaluate.validation import cross_validate, evaluate_model
from mien.commands.interrupts import stop_if_signalled
from mien.commands.output_files import replacing, reserving
from mien.commands.terminal import say
from mien.commands.train.corpus import Corpus, Viewing
from mien.commands.train.datasets.layouts import Naming, read_dataset
from mien.commands.train.printout import left_out, overview, unusable_files
from mien.commands.train.run import corpus_for, prepare
from mien.core.catalog import load_model
from mien.core.manifest import RecipeName
from mien.core.text import as_typed
from mien.reports.evaluation.results import Evaluation


@dataclass(frozen=True)
class Candidate:
    """What to evaluate: a recipe in so many folds, or a model."""

    recipe: RecipeName | None
    folds: int
    model: str | None
    seed: int


def run_evaluation(
    path: Path,
    naming: Naming,
    viewing: Viewing,
    candidate: Candidate,
    report: Path | None,
    *,
    as_json: bool,
    force: bool,
) -> None:
    page = report and report / "index.html"
    with reserving([page] if page else [], force=force):
        if candidate.recipe:
            data = read_dataset(path, naming).part("train")
            recipe, corpus = prepare(candidate.recipe, data, viewing)
            evaluation = cross_validate(recipe, corpus, candidate.folds, candidate.seed, sweep=bool(page))
            title = f"{path.resolve().name}: the {candidate.recipe} recipe, {evaluation.folds} folds"
        else:
            model = load_model(str(candidate.model))
            data = read_dataset(path, naming, model.labels).part("test")
            corpus = corpus_for(model, data, viewing)
            evaluation = evaluate_model(model, corpus, sweep=bool(page))
            title = f"{path.resolve().name}: the model {candidate.model}"
        omissions = data.set_aside + evaluation.unscored
        stop_if_signalled()

        if as_json:
            print(json.dumps(_as_json(candidate, corpus, evaluation, omissions), indent=2))
        else:
            say(left_out(corpus.left_out), error=True)
            say([title, overview(corpus), *corpus.notes, *evaluation.notes])
            say(left_out(omissions + unusable_files(corpus)))
            say(["", *printout.scores(evaluation), *printout.mistakes(evaluation)])
        if page:
            _write_report(page, title, corpus, evaluation, omissions)


def _write_report(
    page: Path, title: str, corpus: Corpus, evaluation: Evaluation, omissions: list[tuple[str, str]]
) -> None:
    from mien.reports.evaluation.report import DataDescription, render_report  # matplotlib is slow to load.

    data = DataDescription(
        overview=overview(corpus),
        notes=corpus.notes + evaluation.notes,
        groups_left_out=omissions,
        files_left_out=corpus.left_out,
        names_everyone=all(recording.clip.subject for recording in corpus.recordings),
        has_estimated_frame_labels=corpus.onset,
    )
    with replacing(page) as draft:
        draft.write_text(render_report(title, data, evaluation), encoding="utf-8")
    say([f"Wrote {page}."], error=True)


def _as_json(
    candidate: Candidate, corpus: Corpus, evaluation: Evaluation, omissions: list[tuple[str, str]]
) -> dict[str, Any]:
    return {
        "recipe": candidate.recipe,
        "model": candidate.model and as_typed(candidate.model),
        "folds": evaluation.folds,
        "labels": evaluation.labels,
        "examples": len(corpus.recordings),
        "people": len(corpus.people) or None,
        "scores": {measure: asdict(score) for measure, score in evaluation.scores.items()},
        "by_person": {
            person: {measure: asdict(accuracy) for measure, accuracy in accuracies.items()}
            for person, accuracies in evaluation.by_person.items()
        },
        "misread": [asdict(each) for each in evaluation.misread],
        "notes": corpus.notes + evaluation.notes,
        "left_out": [
            {"name": as_typed(name), "reason": reason} for name, reason in omissions + corpus.left_out
        ],
    }
