"""Train model_store/face/tracker.onnx.

    python -m recipes.tracker FER_FOLDER LONDON_FOLDER

Needs PyTorch, onnx and scikit-image, and uses a GPU if there is one.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import torch

from mien.commands.train.datasets.fer import IMAGES, read_images
from mien.core.arrays import Grey
from mien.core.manifest import reseal
from mien.media.images import decode_image
from recipes.tracker.bank import backdrops, gather
from recipes.tracker.scenes import Scenes
from recipes.tracker.student import Student, export, train
from recipes.tracker.teacher import Labelled, label_crops, label_portraits

OUT = Path("model_store/face")


def fer_training_images(folder: Path) -> list[Grey]:
    return [clip.source for clip in read_images(folder / IMAGES) if clip.split == "train"]


def london_training_images(folder: Path) -> list[Grey]:
    """Every other person, so that the rest remain for measuring."""
    people = sorted({path.name.split("_")[0] for path in folder.glob("*.jpg")})[::2]
    paths = (path for person in people for path in sorted(folder.glob(f"{person}_*.jpg")))
    return [decode_image(path.read_bytes()) for path in paths]


def teach(crops: Sequence[Labelled], portraits: Sequence[Labelled]) -> bytes:
    torch.manual_seed(0)
    torch.backends.cudnn.benchmark = True
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    student = Student()
    train(student, Scenes(gather(crops, device), gather(portraits, device), backdrops(device)))
    return export(student)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fer", type=Path, help="the folder that holds fer2013.csv")
    parser.add_argument("london", type=Path, help="the folder of London Set portraits, named PERSON_*.jpg")
    folders = parser.parse_args()
    portraits = label_portraits(london_training_images(folders.london))
    if not portraits:
        parser.error(f"{folders.london} holds no portraits named PERSON_*.jpg")
    crops = label_crops(fer_training_images(folders.fer))
    (OUT / "tracker.onnx").write_bytes(teach(crops, portraits))
    reseal(OUT)


if __name__ == "__main__":
    main()
