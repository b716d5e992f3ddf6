"""Labelled faces for fitting a manifold to the network's features. This needs no PyTorch."""

from collections.abc import Iterator
from pathlib import Path

from joblib import Parallel, delayed

from mien.arrays import Floats, Grey
from mien.face.finder import shared_finder
from mien.face.geometry import Face
from recipes.network.faces import fer_faces, london_faces
from recipes.network.synthesis import Synthesiser

_MOST_PER_LABEL = 2500
_SYNTHETIC = 8000


def gallery_faces(fer: Path, london: Path, seed: int = 0) -> Iterator[tuple[Grey, Face, Floats]]:
    """Real faces and then synthetic ones, each with a soft label in the order of LABELS."""
    faces = fer_faces(fer, _MOST_PER_LABEL) + london_faces(london)
    yield from ((real.image, real.face, real.label) for real in faces)
    # The network was trained on the faces of seed 0, and is surer of those than of new ones.
    images, labels = Synthesiser(faces).make(_SYNTHETIC, seed + 1)
    yield from zip(images, Parallel(n_jobs=-1)(map(delayed(_fit), images)), labels, strict=True)


def _fit(image: Grey) -> Face:
    return shared_finder().fit_crop(image)
