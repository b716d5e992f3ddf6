"""python -m recipes.network FER2013 LONDON LONDON_TURNED POINTING SPEECH FACE_LANDMARKER_TASK"""

from pathlib import Path
from typing import Annotated

import onnx
import torch
import typer

from mien.core.features.network import ALIGNMENT
from recipes.network.bank import Bank
from recipes.network.batches import Batches
from recipes.network.cache import cached
from recipes.network.faces import Laboratory, fer_faces
from recipes.network.level_scale import stretch_levels
from recipes.network.quantise import quantise
from recipes.network.stem import with_blocked_stem
from recipes.network.synthesis import Synthesiser
from recipes.network.teacher import Teacher
from recipes.network.training import DEVICE, train
from recipes.network.turns import turned_views

_LEAST_VOTES = 2
"""Faces that the taggers split over are the mild and mixed ones, and their votes are soft labels."""
_HANDS = 1500


def main(
    fer: Path,
    london: Path,
    london_turned: Path,
    pointing: Path,
    speech: Path,
    teacher: Path,
    out: Path = Path("model_store/default/network.onnx"),
    people: Annotated[int, typer.Option(help="Drawn people, each at rest and in three poses.")] = 32_000,
    covered: Annotated[int, typer.Option(help="Faces with a drawn mask, hand or object.")] = 24_000,
    steps: int = 22_000,
    seed: int = 1,
    cache: Annotated[Path, typer.Option(help="Keeps faces and checkpoints.")] = Path(".cache/network"),
) -> None:
    """Train the network. Run it again to resume, and `recipes.default` once it is done."""

    def label_faces() -> Bank:
        laboratory = Laboratory(london, london_turned, pointing, speech).faces()
        return Bank.of([*fer_faces(fer, votes=_LEAST_VOTES), *laboratory], Teacher(teacher))

    bank = cached(cache / "bank", label_faces)
    synthesiser = Synthesiser(bank)
    batches = Batches(
        bank,
        people=cached(cache / f"people-{people}-{seed}", lambda: synthesiser.people(people, seed)),
        covered=cached(cache / f"covered-{covered}-{seed}", lambda: synthesiser.covered(covered, seed)),
        hands=synthesiser.hands(_HANDS, seed),
        turns=turned_views(bank, seed),
        device=DEVICE,
    )
    network = train(batches, steps, seed, cache / f"checkpoint-{people}-{covered}-{steps}-{seed}")
    stretch_levels(network.actions)
    network.export(out)
    torch.manual_seed(seed)
    quantise(out, batches.sample().round().byte().cpu().numpy())
    served = with_blocked_stem(onnx.load(out))
    onnx.helper.set_model_props(served, ALIGNMENT)
    onnx.save(served, out)


if __name__ == "__main__":
    typer.run(main)
