"""The features of a model, side by side in one vector."""

from typing import Protocol

import numpy as np

from mien.arrays import Floats, Grey
from mien.face.geometry import Face, Fit
from mien.features.aam import AamFeatures
from mien.features.lbp import LbpFeatures
from mien.features.network import network_patch
from mien.runtime import Network


class Features(Protocol):
    @property
    def needs_mesh(self) -> bool: ...

    def __call__(self, image: Grey, face: Face) -> Floats: ...


class NetworkFeatures:
    needs_mesh = False

    def __init__(self, onnx: bytes) -> None:
        self._network = Network(onnx)

    def __call__(self, image: Grey, face: Face) -> Floats:
        features: Floats = self._network(network_patch(image, face))[0][0]
        return features


def build_features(
    lbp: LbpFeatures | None, network: bytes | None, aam: AamFeatures | None = None
) -> list[Features]:
    parts: list[Features | None] = [lbp, NetworkFeatures(network) if network else None, aam]
    return [part for part in parts if part]


def choose_fit(features: list[Features]) -> Fit:
    if any(part.needs_mesh for part in features):
        return Fit.MESH
    # The network was trained to bear the tracker's small errors.
    return Fit.QUICK if any(isinstance(part, NetworkFeatures) for part in features) else Fit.TRACKED


def describe(features: list[Features], image: Grey, face: Face) -> Floats:
    return np.concatenate([part(image, face) for part in features])
