"""One run of `mien train`: read the data, fit a model, check it and save it."""

from pathlib import Path

from mien.commands.interrupts import stop_if_signalled
from mien.commands.terminal import say
from mien.commands.train import printout
from mien.commands.train.check import check_model
from mien.commands.train.corpus import Corpus, Viewing, build_corpus
from mien.commands.train.datasets.dataset import DataError, Dataset
from mien.commands.train.datasets.layouts import Naming, read_dataset
from mien.commands.train.model_folder import reserving_model_folder, save_model
from mien.commands.train.recipes import Recipe, choose_recipe, train
from mien.core.catalog import SHIPPED_NAMES
from mien.core.manifest import RecipeName
from mien.core.model import Model


def prepare(name: RecipeName, data: Dataset, viewing: Viewing) -> tuple[Recipe, Corpus]:
    recipe = choose_recipe(name, data, viewing)
    return recipe, build_corpus(data, recipe.extractor, viewing)


def corpus_for(model: Model, data: Dataset, viewing: Viewing) -> Corpus:
    return build_corpus(data, model.extractor, viewing)


def run_training(
    path: Path,
    naming: Naming,
    viewing: Viewing,
    name: RecipeName,
    out: Path,
    *,
    seed: int,
    force: bool,
    keep_failed: bool,
) -> None:
    with reserving_model_folder(out, force=force):
        data = read_dataset(path, naming).part("train")
        recipe, corpus = prepare(name, data, viewing)
        say(printout.left_out(corpus.left_out), error=True)
        omissions = printout.left_out(data.set_aside + printout.unusable_files(corpus))
        say([printout.overview(corpus), *corpus.notes, *omissions])
        model = train(recipe, corpus, seed)
        check = check_model(model, corpus, viewing)
        say([check.summary()])
        say((f"Warning: {warning}" for warning in check.warnings()), error=True)
        if failure := check.failure():
            if not keep_failed:
                raise DataError(f"{failure} No model was written; --keep-failed writes it all the same.")
            say([failure], error=True)
        stop_if_signalled()
        save_model(model, out)
    say([f"Wrote {out}.", _how_to_serve(out.resolve())])


def _how_to_serve(folder: Path) -> str:
    if folder.name in SHIPPED_NAMES:
        return "That is a shipped model's name. Rename the folder before serving it."
    return f"To serve it as the model {folder.name}, set MIEN_MODEL_DIR to {folder.parent}."
