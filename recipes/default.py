"""Rebuilds model_store/default round its network: python -m recipes.default FER2013_FOLDER LONDON_FOLDER

`recipes.network` makes the network.
"""

from pathlib import Path

import numpy as np
import typer

from mien.features import lbp
from mien.features.extractor import Extractor
from mien.labels import LABELS
from mien.manifest import NETWORK
from mien.model import ModelSettings
from mien.model_files import write_model
from mien.temporal.filter import FilterSettings
from mien.training.embedding import Block, ManifoldPlan
from mien.training.fitting import fit_model
from recipes.network.gallery import gallery_faces

SETTINGS = ModelSettings(
    recipe="default",
    labels=LABELS,
    lbp=lbp.LbpFeatures(eye_distance=17.5),
    k=16,
    filter=FilterSettings(memory_s=0.15, sharpness=1.3, lead=0.2),
    vote="soft",
    baseline_trust=0.3,
)
_CONFIDENCE = 1.8
"""The network learned from split votes and blended faces, so it is right more often than it says."""


def main(fer: Path, london: Path, folder: Path = Path("model_store/default")) -> None:
    network = (folder / NETWORK).read_bytes()
    extractor = Extractor(SETTINGS.lbp, network)
    faces = gallery_faces(fer, london, network)
    rows = [(extractor.describe(image, face).features, label**_CONFIDENCE) for image, face, label in faces]
    features, votes = map(np.array, zip(*rows, strict=True))
    blocks = Block(lbp.LENGTH, 150, weight=0.3), Block(features.shape[1] - lbp.LENGTH, 10)
    targets = votes / votes.sum(axis=1, keepdims=True)
    write_model(
        fit_model(SETTINGS, features, targets, ManifoldPlan(blocks, ridge=0.3), network=network), folder
    )
    print(f"Trained {folder} on {len(features):,} faces.")


if __name__ == "__main__":
    typer.run(main)
