"""python -m recipes.eyes FER2013 LONDON LONDON_TURNED POINTING SPEECH FACE_LANDMARKER_TASK"""

from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer

from mien.core.manifest import reseal
from recipes.eyes.examples import CLOSURE, RealEyes, drawn, taught
from recipes.eyes.network import train
from recipes.network.cache import cached
from recipes.network.faces import Laboratory, fer_faces
from recipes.network.teacher import Teacher

_SOURCE_SHARES = {"web": 0.72, "studio": 0.04, "turned": 0.14, "speech": 0.1}
_RARITY_OF_SHUT = 4
"""Real eyes that are lowered or shut are taken this much oftener."""
_FRAMES_PER_SPEAKER = 700
"""Enough to keep every blink."""


def main(
    fer: Path,
    london: Path,
    london_turned: Path,
    pointing: Path,
    speech: Path,
    teacher: Path,
    out: Path = Path("model_store/face/eyes.onnx"),
    examples: Annotated[int, typer.Option(help="Pairs of eyes, most with something drawn.")] = 120_000,
    steps: int = 12_000,
    seed: int = 1,
    cache: Annotated[Path, typer.Option(help="Keeps the faces.")] = Path(".cache/eyes"),
) -> None:
    """Train the eye network."""

    def label_eyes() -> list[tuple[str, RealEyes]]:
        laboratory = Laboratory(london, london_turned, pointing, speech).faces(_FRAMES_PER_SPEAKER)
        read = Teacher(teacher).read
        scored = (
            (real, read(real.image, real.face))
            for real in [*fer_faces(fer, votes=2), *laboratory]
            if real.sure
        )
        return [(real.source, taught(real, scores)) for real, scores in scored if scores]

    def draw() -> list[np.ndarray]:
        sources, eyes = zip(*cached(cache / "real", label_eyes, mapped=False), strict=True)
        kinds, rng = np.array(sources), np.random.default_rng(seed)
        chances = np.array([_RARITY_OF_SHUT if each.labels[0, CLOSURE] > 0.25 else 1.0 for each in eyes])
        for source, share in _SOURCE_SHARES.items():
            chances[kinds == source] *= share / chances[kinds == source].sum()
        chosen = rng.choice(len(eyes), examples, p=chances)
        return [
            *map(np.array, zip(*(drawn(eyes[row], rng) for row in chosen), strict=True)),
            kinds[chosen] == "web",
        ]

    train(*map(torch.tensor, cached(cache / f"drawn-{examples}-{seed}", draw)), steps, seed).export(out)
    reseal(out.parent)


if __name__ == "__main__":
    typer.run(main)
