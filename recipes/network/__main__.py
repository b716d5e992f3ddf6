"""python -m recipes.network FER2013_FOLDER LONDON_FOLDER"""

from pathlib import Path

import typer

from recipes.network.examples import training_examples
from recipes.network.faces import fer_faces, london_faces
from recipes.network.quantise import quantise
from recipes.network.training import train


def main(
    fer: Path,
    london: Path,
    out: Path = Path("model_store/default/network.onnx"),
    synthetic: int = 128_000,
    steps: int = 10_000,
    seed: int = 1,
) -> None:
    """Train the expression network. The manifold of `default` must be refitted afterwards."""
    faces = fer_faces(fer)
    train(training_examples(faces, london_faces(london), synthetic), steps, seed).export(out)
    quantise(out, faces)


if __name__ == "__main__":
    typer.run(main)
