"""Everything that is measured on one aligned face: a model's features, the actions and the eyes."""

import functools
from typing import NamedTuple

import numpy as np

from mien.core.actions import ACTIONS
from mien.core.arrays import Floats, Grey
from mien.core.face.geometry import Face, Fit
from mien.core.features.aam import AamFeatures
from mien.core.features.eyes import EyeNetwork, Eyes
from mien.core.features.lbp import LbpFeatures
from mien.core.features.network import ExpressionNetwork
from mien.core.manifest import NETWORK, SHIPPED, read_folder

_EYE_CLOSURES = slice(ACTIONS.index("left_eye_close"), ACTIONS.index("right_eye_close") + 1)
"""The expression network has levels for these too, from eyes that are too small to judge by."""
_PIXELS_FOR_NETWORK, _PIXELS_FOR_TEXTURE = 128, 480
"""The side of a face's region, beyond which more pixels tell nothing: the eye network's own scale,
and twice that of LBP and the AAM, whose textures change with any resampling nearer to their own."""


class Description(NamedTuple):
    features: Floats
    """LBP, the network's and the AAM's, those that the model has, side by side."""
    actions: Floats
    is_covered: bool
    eyes: Eyes


class Extractor:
    def __init__(
        self, lbp: LbpFeatures | None = None, network: bytes | None = None, aam: AamFeatures | None = None
    ) -> None:
        self.lbp, self.network, self.aam = lbp, network, aam
        self._network = _loaded(network) if network else None
        # The network was trained to bear the tracker's small errors.
        self.fit = Fit.MESH if aam else Fit.QUICK if network else Fit.TRACKED
        self.region_pixels = _PIXELS_FOR_TEXTURE if lbp or aam else _PIXELS_FOR_NETWORK

    def __reduce__(self) -> tuple[object, ...]:
        # A loaded network cannot be sent to another process, but its bytes can.
        return Extractor, (self.lbp, self.network, self.aam)

    def describe(self, image: Grey, face: Face) -> Description:
        """Actions and covers are read by the shipped network, which is also `default`'s own."""
        parts = [self.lbp(image, face)] if self.lbp else []
        outputs = self._network(image, face) if self._network else None
        if outputs:
            parts.append(outputs.features)
        if outputs is None or outputs.actions is None:
            outputs = _shipped_network()(image, face)
        if self.aam:
            parts.append(self.aam(image, face))
        features = np.concatenate(parts, dtype=np.float32) if parts else np.zeros(0, np.float32)
        assert outputs.actions is not None and outputs.covered is not None, "the shipped network gives both"
        eyes = read_eyes(image, face, outputs.actions)
        return Description(features, outputs.actions, outputs.covered.item() > 0, eyes)


def read_eyes(image: Grey, face: Face, actions: Floats) -> Eyes:
    """It puts their closures into `actions`."""
    eyes = _eye_network()(image, face)
    actions[_EYE_CLOSURES] = eyes.closures
    return eyes


_loaded = functools.lru_cache(4)(ExpressionNetwork)
"""Models that were trained from `default` hold the same network, and cross-validation makes dozens."""


@functools.cache
def _eye_network() -> EyeNetwork:
    return EyeNetwork(read_folder(SHIPPED / "face").files["eyes.onnx"])


@functools.cache
def _shipped_network() -> ExpressionNetwork:
    return _loaded(read_folder(SHIPPED / "default").files[NETWORK])
