"""python -m recipes.network FER2013_FOLDER LONDON_FOLDER FACE_LANDMARKER_TASK --partner NETWORK_ONNX"""

from pathlib import Path
from typing import Annotated

import onnx
import torch
import typer

from recipes.network.bank import Bank
from recipes.network.batches import Batches
from recipes.network.cache import cached
from recipes.network.faces import fer_faces, london_faces
from recipes.network.join import join
from recipes.network.level_scale import stretch_levels
from recipes.network.quantise import quantise
from recipes.network.stem import with_blocked_stem
from recipes.network.synthesis import Synthesiser
from recipes.network.teacher import Teacher
from recipes.network.training import DEVICE, train

_LEAST_VOTES = 2
"""Faces that the taggers split over are the mild and mixed ones, and their votes are soft labels."""
_HANDS = 1500


def main(
    fer: Path,
    london: Path,
    teacher: Path,
    out: Path = Path("model_store/default/network.onnx"),
    people: Annotated[int, typer.Option(help="Drawn people, each at rest and in three poses.")] = 14_000,
    covered: Annotated[int, typer.Option(help="Faces with a drawn mask, hand or object.")] = 10_000,
    partner: Annotated[
        Path | None, typer.Option(help="Another network.onnx, to run beside this one.")
    ] = None,
    steps: int = 8000,
    seed: int = 1,
    cache: Annotated[Path, typer.Option(help="Keeps faces and checkpoints.")] = Path(".cache/network"),
) -> None:
    """Train the network. Run it again to resume, and `recipes.default` once it is done."""

    def label_faces() -> Bank:
        faces = [*fer_faces(fer, votes=_LEAST_VOTES), *london_faces(london)]
        return Bank.of(faces, Teacher(teacher))

    bank = cached(cache / "bank", label_faces)
    synthesiser = Synthesiser(bank)
    batches = Batches(
        bank,
        people=cached(cache / f"people-{people}-{seed}", lambda: synthesiser.people(people, seed)),
        covered=cached(cache / f"covered-{covered}-{seed}", lambda: synthesiser.covered(covered, seed)),
        hands=synthesiser.hands(_HANDS, seed),
        device=DEVICE,
    )
    network = train(batches, steps, seed, cache / f"checkpoint-{people}-{covered}-{steps}-{seed}")
    stretch_levels(network.actions)
    network.export(out)
    torch.manual_seed(seed)
    quantise(out, batches.sample().round().byte().cpu().numpy())
    served = with_blocked_stem(onnx.load(out))
    onnx.save(join(served, with_blocked_stem(onnx.load(partner))) if partner else served, out)


if __name__ == "__main__":
    typer.run(main)
