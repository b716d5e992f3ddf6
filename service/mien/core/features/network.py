"""The expression network, and the aligned patch that it reads."""

from typing import NamedTuple

import numpy as np

from mien.core.arrays import Floats, Grey
from mien.core.face.alignment import warp_smoothly
from mien.core.face.geometry import STEADY_POINTS, Face
from mien.core.runtime import Network

PATCH_SIZE = (48, 56)
EYE_SPAN = 22
"""Patch pixels between the centres of the eyes."""
BETWEEN_EYES = 23.5 + 16.5j
ALIGNMENT = {"alignment": "affine"}
"""The metadata of a network that reads `patch_map`'s patch. Those in model folders of formats 1 and 2 have
none, and were trained on `_similarity_map`'s."""

_TO_EYE_SPANS = (
    np.array([[1, 0, -BETWEEN_EYES.real], [0, 1, -BETWEEN_EYES.imag], [0, 0, EYE_SPAN]]) / EYE_SPAN
)

_FLAT_FACE = BETWEEN_EYES + EYE_SPAN * np.array(
    [
        -0.72 - 0.02j,
        -0.28 + 0.02j,
        0.28 + 0.02j,
        0.72 - 0.02j,
        0.63j,
        0.73j,
        -0.85j,
        -1.07 + 0.26j,
        1.07 + 0.26j,
    ]
)
_SIMILARITY = np.linalg.pinv(np.column_stack([_FLAT_FACE, np.ones_like(_FLAT_FACE)]))


def patch_map(face: Face) -> Floats:
    """The 2×3 affine map from patch pixels to image pixels."""
    to_image: Floats = face.plane @ _TO_EYE_SPANS
    return to_image


def _similarity_map(face: Face) -> Floats:
    turn, shift = (_SIMILARITY @ (face.points[STEADY_POINTS] @ (1, 1j, 0))).tolist()
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])


class NetworkOutputs(NamedTuple):
    features: Floats
    logits: Floats
    actions: Floats | None = None
    covered: Floats | None = None
    """Log-odds. The network in a model folder of format 1 gives neither these nor actions."""


class ExpressionNetwork:
    def __init__(self, onnx: bytes) -> None:
        self._network = Network(onnx)
        self._map = patch_map if ALIGNMENT.items() <= self._network.metadata.items() else _similarity_map

    def __call__(self, image: Grey, face: Face) -> NetworkOutputs:
        patch = warp_smoothly(image, self._map(face), PATCH_SIZE)
        return NetworkOutputs(*[output[0] for output in self._network(patch)])
