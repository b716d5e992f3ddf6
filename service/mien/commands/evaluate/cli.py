"""`mien evaluate`."""

from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from mien.commands.train.data_options import (
    Cropped,
    Data,
    Fps,
    LabelPattern,
    Onset,
    RenameLabel,
    Seed,
    SubjectPattern,
    read_naming,
    require_train_extra,
)
from mien.core.manifest import RecipeName


def evaluate(
    data: Data,
    recipe: Annotated[RecipeName | None, Option(help="Cross-validate this kind of model.")] = None,
    folds: Annotated[int | None, Option(min=2, help="For --recipe.  [default: 10]")] = None,
    model: Annotated[str | None, Option(metavar="NAME_OR_FOLDER", help="Score this model as it is.")] = None,
    json: Annotated[bool, Option("--json", help="Print the results as JSON.")] = False,
    report: Annotated[
        Path | None, Option(metavar="FOLDER", help="Write index.html there, with tables and figures.")
    ] = None,
    subject_pattern: SubjectPattern = None,
    label_pattern: LabelPattern = None,
    rename_label: RenameLabel = None,
    cropped: Cropped = False,
    fps: Fps = 30,
    onset: Onset = None,
    seed: Seed = 0,
    force: Annotated[bool, Option("--force", help="Replace a report that is already there.")] = False,
) -> None:
    """Measure a recipe or a model on labelled faces, with people held out."""
    if (recipe is None) == (model is None):
        raise BadParameter("Give either --recipe or --model.")
    if folds and model:
        raise BadParameter("--folds goes with --recipe. A --model is scored as it is.")
    require_train_extra()
    from mien.commands.evaluate.run import Candidate, run_evaluation
    from mien.commands.train.corpus import Viewing

    naming = read_naming(subject_pattern=subject_pattern, label_pattern=label_pattern, renamings=rename_label)
    viewing = Viewing(cropped=cropped, fps=fps, onset=onset)
    candidate = Candidate(recipe=recipe, folds=folds or 10, model=model, seed=seed)
    run_evaluation(data, naming, viewing, candidate, report, as_json=json, force=force)
