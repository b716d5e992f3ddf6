"""Rebuilds model_store/daf: python -m recipes.daf FER2013_FOLDER LONDON_FOLDER"""

from dataclasses import replace
from pathlib import Path

import typer

from mien.datasets.dataset import Clip, Dataset
from mien.labels import LABELS, NEUTRAL
from mien.model_files import write_model
from mien.training.corpus import Corpus, Viewing, build_corpus
from mien.training.embedding import Block, ManifoldPlan
from mien.training.mean_shape import fit_mean_shape
from mien.training.recipes import Recipe, daf_recipe, train
from recipes.lbp import is_frontal
from recipes.network.faces import fer_faces, london_faces
from recipes.network.stills import drawn_stills

_MOST_PER_LABEL = 2000
_DRAWN_PEOPLE = 4000
"""Drawn on resting faces: FER has few of the closed-mouth angry, sad and fearful ones that people pose."""
_CLEARLY_NEUTRAL = 0.75


def gather(fer: Path, london: Path) -> tuple[Recipe, Corpus]:
    real = fer_faces(fer, _MOST_PER_LABEL)
    resting = [each for each in real if each.sure and each.votes[LABELS.index(NEUTRAL)] > _CLEARLY_NEUTRAL]
    recipe = daf_recipe(fit_mean_shape([each.face.mesh for each in resting]))
    drawn = drawn_stills([*real, *london_faces(london)], _DRAWN_PEOPLE, seed=0)
    clips = [
        Clip(str(index), LABELS[votes.argmax()], image, votes=dict(zip(LABELS, votes, strict=True)))
        for index, (image, votes) in enumerate([*((each.image, each.votes) for each in real), *drawn])
    ]
    return recipe, build_corpus(Dataset(clips), recipe.extractor, Viewing()).only(is_frontal)


def main(fer: Path, london: Path, out: Path = Path("model_store/daf")) -> None:
    recipe, corpus = gather(fer, london)
    shape, texture = recipe.aam.lengths
    # Many more faces than a user has bear more components, and need less of a ridge.
    plan = ManifoldPlan((Block(shape, 60), Block(texture, 200)), ridge=0.05)
    write_model(train(replace(recipe, plan=plan, balance=1.0, neutral_weight=1.2), corpus), out)
    print(f"Trained {out} on {len(corpus.recordings):,} faces.")


if __name__ == "__main__":
    typer.run(main)
