"""Everything that is measured on one aligned face: a model's features, and the actions."""

import functools
from typing import NamedTuple

import numpy as np

from mien.arrays import Floats, Grey
from mien.face.geometry import Face, Fit
from mien.features.aam import AamFeatures
from mien.features.lbp import LbpFeatures
from mien.features.network import network_patch
from mien.manifest import NETWORK, SHIPPED, read_folder
from mien.runtime import Network

_FEATURES, _ACTIONS, _COVERED = 0, 2, 3
"""Places among the network's outputs."""
_PIXELS_FOR_NETWORK, _PIXELS_FOR_TEXTURE = 104, 480
"""The side of a face's region, beyond which more pixels tell nothing: a fifth over the network's own scale,
and twice that of LBP and the AAM, whose textures change with any resampling nearer to their own."""


class Description(NamedTuple):
    features: Floats
    """LBP, the network's and the AAM's, those that the model has, side by side."""
    actions: Floats | None
    is_covered: bool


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

    def describe(self, image: Grey, face: Face, *, actions: bool = False) -> Description:
        """Actions and covers are read by the shipped network, which is also `default`'s own."""
        parts = [self.lbp(image, face)] if self.lbp else []
        outputs: list[Floats] = []
        if self._network or actions:
            patch = network_patch(image, face)
            if self._network:
                outputs = self._network(patch)
                parts.append(outputs[_FEATURES][0])
            if actions and len(outputs) <= _COVERED:
                outputs = _shipped_network()(patch)
        if self.aam:
            parts.append(self.aam(image, face))
        features = np.concatenate(parts, dtype=np.float32) if parts else np.zeros(0, np.float32)
        if len(outputs) <= _COVERED:
            return Description(features, None, is_covered=False)
        return Description(features, outputs[_ACTIONS][0], is_covered=outputs[_COVERED].item() > 0)


_loaded = functools.lru_cache(4)(Network)
"""Models that were trained from `default` hold the same network, and cross-validation makes dozens."""


@functools.cache
def _shipped_network() -> Network:
    return _loaded(read_folder(SHIPPED / "default").files[NETWORK])
