"""Posed expressions made from resting faces, by drawing action units and by grafting halves of real faces."""

import numpy as np
from joblib import Parallel, delayed
from numpy.random import Generator
from numpy.typing import NDArray

from mien.arrays import Floats, Grey
from mien.labels import LABELS, NEUTRAL
from recipes.network.canvas import GRID, Canvas, X, Y, blur, ramp
from recipes.network.expressions import POSES, grimace, vary_person
from recipes.network.faces import ONE_HOT, RealFace

_ANCHORS = [33, 133, 362, 263, 168, 2, 129, 358, 234, 454]
_CHUNK = 500
_CYCLE = (NEUTRAL, *LABELS)
"""Resting faces come twice as often as each expression."""
_LABEL_SMOOTHING = 0.05
_STUDIO_SHARE = 0.05
"""There are few studio faces; any oftener, and the network learns them by heart."""
_GRIMACE_SHARE = 0.35


class Synthesiser:
    def __init__(self, faces: list[RealFace]) -> None:
        faces = [real for real in faces if _is_frontal(real)]
        canvases = [Canvas.cut(real.image, real.face) for real in faces]
        # Stacked, they reach the workers as shared memory.
        self._pixels = np.array([canvas.pixels for canvas in canvases])
        self._meshes = np.array([canvas.mesh for canvas in canvases])
        votes = dict(zip(LABELS, np.array([real.votes for real in faces]).T, strict=True))
        self._donors = {label: shares > 0.45 for label, shares in votes.items()}
        gape = abs(self._meshes[:, 13] - self._meshes[:, 14])
        self._resting = (votes[NEUTRAL] > 0.65) & (gape < 0.06)
        self._studio = self._resting & [real.studio for real in faces]
        self._grins = self._donors["joy"] & (gape > 0.1) & (gape < 0.25)

    def make(self, count: int, seed: int) -> tuple[Grey, Floats]:
        """New canvases, and their soft labels."""
        labels = [_CYCLE[index % len(_CYCLE)] for index in range(count)]
        starts = range(0, count, _CHUNK)
        jobs = (delayed(self._make_chunk)(labels[start : start + _CHUNK], [seed, start]) for start in starts)
        hard = ONE_HOT[[LABELS.index(label) for label in labels]]
        return np.concatenate(Parallel(n_jobs=-1)(jobs)), hard + _LABEL_SMOOTHING * (1 / len(LABELS) - hard)

    def _make_chunk(self, labels: list[str], seed: list[int]) -> Grey:
        rng = np.random.default_rng(seed)
        return np.array([self._pose(label, rng).grey() for label in labels])

    def _pose(self, label: str, rng: Generator) -> Canvas:
        face = self._pick(self._studio if rng.random() < _STUDIO_SHARE else self._resting, rng)
        vary_person(face, rng)
        pose_eyes, pose_mouth = POSES[label]
        eyes, mouth = rng.uniform(0.6, 1.2, 2)
        grafted = rng.choice(["upper", "lower", "neither"], p=[0.25, 0.25, 0.5])
        if grafted == "upper":
            _graft(face, self._pick(self._donors[label], rng), upper=True)
            # The donor's label may rest on its mouth alone, so its eyes get a little help.
            eyes = rng.uniform(0.1, 0.5)
        pose_eyes(face, rng, eyes)
        if label == "fear" and rng.random() < _GRIMACE_SHARE:
            _graft(face, self._pick(self._grins, rng), upper=False)
            grimace(face, rng, mouth)
        elif grafted == "lower":
            _graft(face, self._pick(self._donors[label], rng), upper=False)
        else:
            pose_mouth(face, rng, mouth)
        return face

    def _pick(self, among: NDArray[np.bool_], rng: Generator) -> Canvas:
        index = rng.choice(np.flatnonzero(among))
        return Canvas(np.array(self._pixels[index], np.float32), np.array(self._meshes[index]))


def _is_frontal(real: RealFace) -> bool:
    yaw, pitch, roll = real.face.pose()
    return real.sure and abs(yaw) < 18 and abs(pitch) < 25 and abs(roll) < 18


def _graft(face: Canvas, donor: Canvas, upper: bool) -> None:
    """Replace the upper or lower half of `face` with the donor's, under the light of `face`."""
    (turn, shift), *_ = np.linalg.lstsq(np.vander(face.mesh[_ANCHORS], 2), donor.mesh[_ANCHORS])
    donor.resample(GRID * turn + shift)
    light = (blur(face.pixels, 0.35) + 8) / (blur(donor.pixels, 0.35) + 8)
    half = ramp(Y, 0.5, 0.25) if upper else ramp(Y, 0.2, 0.45)
    face.paint(donor.pixels * light, half * ramp(abs(X), 1.15, 0.85))
    taken = (face.mesh.imag < 0.35) == upper
    face.mesh[taken] = (donor.mesh[taken] - shift) / turn
