"""Rebuilds model_store/lbp: python -m recipes.lbp FER2013_FOLDER"""

from dataclasses import replace
from pathlib import Path

import typer

from mien.datasets.fer import read_fer
from mien.model_files import write_model
from mien.training.commands import prepare
from mien.training.corpus import Viewing
from mien.training.recipes import train
from mien.training.recording import Recording

_MAX_TURN = 25
"""Degrees. Both papers align faces as if seen from the front."""


def is_frontal(recording: Recording) -> bool:
    pose = recording.frames[0].observed.faces[0].pose
    return max(abs(pose.yaw), abs(pose.pitch)) < _MAX_TURN


def main(fer: Path, out: Path = Path("model_store/lbp")) -> None:
    recipe, corpus = prepare("lbp", read_fer(fer).part("train"), Viewing())
    frontal = corpus.only(is_frontal)
    # FER's mix of classes says nothing of a user's, except that most faces are at rest.
    recipe = replace(recipe, plan=replace(recipe.plan, neighbours=100), balance=1.0, neutral_weight=1.3)
    write_model(train(recipe, frontal), out)
    print(f"Trained {out} on {len(frontal.recordings):,} faces.")


if __name__ == "__main__":
    typer.run(main)
