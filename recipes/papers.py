"""Rebuilds the two papers' models, model_store/lbp and model_store/daf, from the same faces:

python -m recipes.papers FER2013 LONDON LONDON_TURNED POINTING SPEECH
"""

from dataclasses import replace
from pathlib import Path

import typer

from mien.commands.train.corpus import Viewing, build_corpus
from mien.commands.train.datasets.dataset import Dataset
from mien.commands.train.embedding import Block, ManifoldPlan
from mien.commands.train.recipes import Recipe, daf_recipe, lbp_recipe, train
from mien.core.features import lbp
from mien.core.labels import LABELS, NEUTRAL
from mien.core.model_files import write_model
from recipes.mean_shape import fit_mean_shape
from recipes.network.faces import Laboratory, RealFace, fer_faces
from recipes.network.stills import shows_both_eyes, with_drawn_poses

_FER_EYE_DISTANCE = 18.6
"""Pixels. LBP compares like with like only, so every face is brought down to the web photos' detail."""
_CLEARLY_NEUTRAL = 0.75
_MOST_PER_LABEL = 2500
"""For `daf`, whose shapes of the rarer expressions are otherwise swamped."""


def lbp_for_many_faces() -> Recipe:
    """Far more faces than a user has bear more components and need less of a ridge."""
    recipe = lbp_recipe(lbp.LbpFeatures(_FER_EYE_DISTANCE))
    plan = ManifoldPlan((Block(lbp.LENGTH, 900),), ridge=0.12)
    settings = recipe.settings.model_copy(update={"k": 40})
    # FER's mix of classes says nothing of a user's, except that most faces are at rest.
    return replace(recipe, settings=settings, plan=plan, balance=1.0, neutral_weight=1.6)


def daf_for_many_faces(web: list[RealFace]) -> Recipe:
    resting = [each for each in web if each.sure and each.votes[LABELS.index(NEUTRAL)] > _CLEARLY_NEUTRAL]
    recipe = daf_recipe(fit_mean_shape([each.face.mesh for each in resting]))
    shape, texture = recipe.aam.lengths
    plan = ManifoldPlan((Block(shape, 150), Block(texture, 600)), ridge=0.05)
    # Its reading of an old or bespectacled stranger is poor, and would deny them the baseline that mends it.
    settings = recipe.settings.model_copy(update={"rest_below": 0.25})
    return replace(recipe, settings=settings, plan=plan, balance=1.0, neutral_weight=1.2)


def fit(recipe: Recipe, data: Dataset, folder: Path) -> None:
    corpus = build_corpus(data, recipe.extractor, Viewing()).only(shows_both_eyes)
    write_model(train(recipe, corpus), folder)
    print(f"Trained {folder} on {len(corpus.recordings):,} faces.")


def main(
    fer: Path,
    london: Path,
    london_turned: Path,
    pointing: Path,
    speech: Path,
    store: Path = Path("model_store"),
) -> None:
    web, laboratory = fer_faces(fer), Laboratory(london, london_turned, pointing, speech).faces()
    fit(lbp_for_many_faces(), with_drawn_poses([*web, *laboratory]), store / "lbp")
    fewer = fer_faces(fer, _MOST_PER_LABEL)
    fit(daf_for_many_faces(fewer), with_drawn_poses([*fewer, *laboratory]), store / "daf")


if __name__ == "__main__":
    typer.run(main)
