"""`mien train`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from mien.cli.data_options import Cropped, Data, Fps, Onset, Seed, SubjectPattern, require_train_extra
from mien.manifest import RecipeName


def train(
    data: Data,
    out: Annotated[Path, Option(metavar="FOLDER", help="Where to write the model.")],
    recipe: Annotated[RecipeName, Option(help="The kind of model.")] = "default",
    subject_pattern: SubjectPattern = None,
    cropped: Cropped = False,
    fps: Fps = 30,
    onset: Onset = None,
    seed: Seed = 0,
    force: Annotated[bool, Option("--force", help="Replace a model that is already there.")] = False,
) -> None:
    """Train a model on your own labelled faces."""
    require_train_extra()
    from mien.training.commands import run_training
    from mien.training.corpus import Viewing

    run_training(data, subject_pattern, Viewing(cropped, fps, onset), recipe, out, seed=seed, force=force)
