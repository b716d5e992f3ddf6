"""python -m recipes.network FER2013_FOLDER LONDON_FOLDER SPEECH_FOLDER FACE_LANDMARKER_TASK"""

import hashlib
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from recipes.network.bank import Bank
from recipes.network.batches import Batches
from recipes.network.cache import cached
from recipes.network.faces import fer_faces, london_faces, speech_faces
from recipes.network.level_scale import stretch_levels
from recipes.network.quantise import quantise
from recipes.network.synthesis import Synthesiser
from recipes.network.teacher import Teacher
from recipes.network.training import DEVICE, train


def main(
    fer: Path,
    london: Path,
    speech: Path,
    teacher: Path,
    out: Path = Path("network.onnx"),
    start_from: Annotated[Path | None, typer.Option(help="An earlier network.onnx to go on from.")] = None,
    people: Annotated[int, typer.Option(help="Drawn people, each at rest and in three poses.")] = 19_000,
    covered: Annotated[int, typer.Option(help="Faces with a drawn mask, hand or object.")] = 14_000,
    steps: int = 10_000,
    seed: int = 1,
    cache: Annotated[Path, typer.Option(help="Keeps faces and checkpoints.")] = Path(".cache/network"),
) -> None:
    """Train the network. Run it again to resume. `recipes.network.join` makes the shipped file from it."""

    def label_faces() -> Bank:
        return Bank.of(
            labeller=Teacher(teacher), faces=[*fer_faces(fer), *london_faces(london), *speech_faces(speech)]
        )

    bank = cached(cache / "bank", label_faces)
    synthesiser = Synthesiser(bank)
    batches = Batches(
        bank,
        people=cached(cache / f"people-{people}-{seed}", lambda: synthesiser.people(people, seed)),
        covered=cached(cache / f"covered-{covered}-{seed}", lambda: synthesiser.covered(covered, seed)),
        device=DEVICE,
    )
    origin = hashlib.sha256(start_from.read_bytes()).hexdigest()[:8] if start_from else "scratch"
    checkpoint = cache / f"checkpoint-{people}-{covered}-{steps}-{seed}-{origin}"
    network = train(batches, steps, seed, checkpoint, start_from)
    stretch_levels(network.actions)
    network.export(out)
    quantise(out, batches.sample(np.random.default_rng(seed)).round().byte().cpu().numpy())


if __name__ == "__main__":
    typer.run(main)
