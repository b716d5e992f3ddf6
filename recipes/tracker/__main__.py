"""Train model_store/face/tracker.onnx.

    python -m recipes.tracker FER_FOLDER LONDON_FOLDER

Needs PyTorch, onnx and scikit-image, and uses a GPU if there is one.
"""

import argparse
import csv
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch

from mien.arrays import Grey
from mien.folder import reseal
from recipes.tracker.bank import backdrops, gather
from recipes.tracker.scenes import Scenes
from recipes.tracker.student import Student, export, train
from recipes.tracker.teacher import Labelled, label_crops, label_portraits

OUT = Path("model_store/face")


def fer_training_images(folder: Path) -> list[Grey]:
    with (folder / "fer2013.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = (row for row in csv.DictReader(file) if row["Usage"] == "Training")
        return [np.array(row["pixels"].split(), np.uint8).reshape(48, 48) for row in rows]


def london_training_images(folder: Path) -> list[Grey]:
    """Every other person, so that the rest remain for measuring."""
    people = sorted({path.name.split("_")[0] for path in folder.glob("*.jpg")})[::2]
    paths = (path for person in people for path in sorted(folder.glob(f"{person}_*.jpg")))
    return [cv2.imread(path, cv2.IMREAD_GRAYSCALE) for path in paths]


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
