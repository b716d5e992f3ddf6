"""`mien train`."""

from pathlib import Path
from typing import Annotated

from typer import Option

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


def train(
    data: Data,
    out: Annotated[Path, Option(metavar="FOLDER", help="Where to write the model.")],
    recipe: Annotated[RecipeName, Option(help="The kind of model.")] = "default",
    subject_pattern: SubjectPattern = None,
    label_pattern: LabelPattern = None,
    rename_label: RenameLabel = None,
    cropped: Cropped = False,
    fps: Fps = 30,
    onset: Onset = None,
    seed: Seed = 0,
    force: Annotated[bool, Option("--force", help="Replace a model that is already there.")] = False,
    keep_failed: Annotated[
        bool, Option("--keep-failed", help="Write the model even if it fails on its own data.")
    ] = False,
) -> None:
    """Train a model on your own labelled faces."""
    require_train_extra()
    from mien.commands.train.corpus import Viewing
    from mien.commands.train.run import run_training

    naming = read_naming(subject_pattern=subject_pattern, label_pattern=label_pattern, renamings=rename_label)
    viewing = Viewing(cropped=cropped, fps=fps, onset=onset)
    run_training(data, naming, viewing, recipe, out, seed=seed, force=force, keep_failed=keep_failed)
