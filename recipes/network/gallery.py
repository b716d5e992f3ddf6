"""Labelled faces for fitting a manifold to the network's features. This needs no PyTorch."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from scipy.special import softmax

from mien.arrays import Floats, Grey
from mien.face.finder import shared_finder
from mien.face.geometry import Face
from mien.features.network import network_patch
from mien.labels import LABELS
from mien.runtime import Network
from recipes.network.faces import fer_faces, london_faces
from recipes.network.synthesis import Synthesiser

OFFSETS = {"neutral": -0.4, "anger": 0.8, "disgust": 0.9, "fear": 0.5, "sadness": -0.1}
"""Added to the logits. The FER+ taggers call many a stern face neutral, where a laboratory would not."""
_MOST_PER_LABEL = 2500
_SYNTHETIC = 8000


def gallery_faces(fer: Path, london: Path, onnx: bytes, seed: int = 0) -> Iterator[tuple[Grey, Face, Floats]]:
    """Real faces and then synthetic ones, each with the network's own soft label, OFFSETS included.

    Synthetic faces are all clear cases, so a gallery with their given labels has no say in the doubtful ones.
    """
    network, offsets = Network(onnx), np.array([OFFSETS.get(label, 0) for label in LABELS], np.float32)
    faces = fer_faces(fer, _MOST_PER_LABEL) + london_faces(london)
    # The network was trained on the faces of seed 0, and is surer of those than of new ones.
    images, _ = Synthesiser(faces).make(_SYNTHETIC, seed + 1)
    made = zip(images, Parallel(n_jobs=-1)(map(delayed(_fit), images)), strict=True)
    for image, face in [*((real.image, real.face) for real in faces), *made]:
        _, logits = network(network_patch(image, face))
        yield image, face, softmax(logits[0] + offsets)


def _fit(image: Grey) -> Face:
    return shared_finder().fit_crop(image)
