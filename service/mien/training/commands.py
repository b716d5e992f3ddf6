"""One run of `mien train` or `mien evaluate`. Every refusal to overwrite comes before any work."""

import functools
import json
import os
import sys
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from mien.catalog import SHIPPED_NAMES, load_model
from mien.datasets.dataset import Dataset
from mien.datasets.layouts import read_dataset
from mien.errors import InvalidRequestError
from mien.evaluation import readable
from mien.evaluation.validation import Evaluation, cross_validate, evaluate_model
from mien.features.combined import build_features
from mien.manifest import MANIFEST, RecipeName
from mien.model import Model
from mien.output.files import check_outputs, replacing
from mien.output.terminal import printable
from mien.training.corpus import Corpus, Viewing, build_corpus
from mien.training.recipes import Recipe, choose_recipe, train


@dataclass(frozen=True)
class Candidate:
    """What to evaluate: a recipe in so many folds, or a model."""

    recipe: RecipeName | None
    folds: int
    model: str | None
    seed: int


def prepare(name: RecipeName, data: Dataset, viewing: Viewing) -> tuple[Recipe, Corpus]:
    recipe = choose_recipe(name, data, viewing)
    return recipe, build_corpus(data, recipe.features, viewing)


def corpus_for(model: Model, data: Dataset, viewing: Viewing) -> Corpus:
    return build_corpus(
        data, functools.partial(build_features, model.settings.lbp, model.network, model.aam), viewing
    )


def run_training(
    path: Path,
    subject_pattern: str | None,
    viewing: Viewing,
    name: RecipeName,
    out: Path,
    *,
    seed: int,
    force: bool,
) -> None:
    _check_model_folder(out, force)
    recipe, corpus = prepare(name, read_dataset(path, subject_pattern).part("train"), viewing)
    _say(readable.left_out(corpus), error=True)
    train(recipe, corpus, seed).save(out)
    _say([*readable.overview(corpus), *corpus.notes, f"Wrote {out}."])
    if out.resolve().name in SHIPPED_NAMES:
        _say(["That is a shipped model's name. Rename the folder before serving it."])
    else:
        _say(
            [f"To serve it as the model {out.resolve().name}, set MIEN_MODEL_DIR to {out.resolve().parent}."]
        )


def run_evaluation(
    path: Path,
    subject_pattern: str | None,
    viewing: Viewing,
    candidate: Candidate,
    report: Path | None,
    *,
    as_json: bool,
    force: bool,
) -> None:
    if report:
        _check_writable(report)
        check_outputs([report / "index.html"], [], force=force)
    corpus, evaluation = _evaluate(
        read_dataset(path, subject_pattern), viewing, candidate, sweep=bool(report)
    )
    method = (
        f"the {candidate.recipe} recipe, {evaluation.folds} folds"
        if candidate.recipe
        else f"the model {candidate.model}"
    )
    title = f"{path.resolve().name}: {method}"
    if as_json:
        print(json.dumps(_as_json(candidate, corpus, evaluation), indent=2))
    else:
        _say(readable.left_out(corpus), error=True)
        _say(
            [
                title,
                *readable.overview(corpus),
                *corpus.notes,
                *evaluation.notes,
                "",
                *readable.scores(evaluation),
            ]
        )
    if report:
        from mien.evaluation.report import render_report  # matplotlib is slow to load.

        with replacing(report / "index.html") as draft:
            draft.write_text(render_report(title, corpus, evaluation), encoding="utf-8", errors="replace")
        _say([f"Wrote {report / 'index.html'}."], error=True)


def _evaluate(
    data: Dataset, viewing: Viewing, candidate: Candidate, sweep: bool
) -> tuple[Corpus, Evaluation]:
    if candidate.recipe:
        recipe, corpus = prepare(candidate.recipe, data.part("train"), viewing)
        return corpus, cross_validate(recipe, corpus, candidate.folds, candidate.seed, sweep=sweep)
    model = load_model(str(candidate.model))
    corpus = corpus_for(model, data.part("test"), viewing)
    return corpus, evaluate_model(model, corpus, sweep=sweep)


def _as_json(candidate: Candidate, corpus: Corpus, evaluation: Evaluation) -> dict[str, Any]:
    return {
        "recipe": candidate.recipe,
        "model": candidate.model,
        "folds": evaluation.folds,
        "labels": evaluation.labels,
        "examples": len(corpus.recordings),
        "people": len(corpus.people) or None,
        "scores": {measure: asdict(score) for measure, score in evaluation.scores.items()},
        "notes": corpus.notes + evaluation.notes,
        "left_out": [{"name": name, "reason": reason} for name, reason in corpus.left_out],
    }


def _check_model_folder(out: Path, force: bool) -> None:
    _check_writable(out)
    if out.is_dir() and any(out.iterdir()) and not force:
        holds = "already holds a model" if (out / MANIFEST).exists() else "is not empty"
        raise InvalidRequestError(f"{out} {holds}. Choose another folder, or add --force to write there.")


def _check_writable(folder: Path) -> None:
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InvalidRequestError(f"{nearest} is not a folder that can be written to. Choose another place.")


def _say(lines: Iterable[str], *, error: bool = False) -> None:
    for line in lines:
        print(printable(line), file=sys.stderr if error else sys.stdout)
