"""The real faces on canvases, with their labels: trained on as they are, and the material of drawn faces."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mien.core.actions import ACTIONS
from mien.core.arrays import Floats
from mien.core.labels import LABELS, NEUTRAL
from recipes.network.canvas import Canvas
from recipes.network.examples import Examples, stack
from recipes.network.faces import Labeller, RealFace

_MOVES_IN_SPEECH = np.isin(ACTIONS, ("lips_part", "jaw_drop", "pucker", "lip_press", "smile"))
_EYES = np.isin(ACTIONS, ("left_eye_close", "right_eye_close"))
_BOWED = -15
"""Degrees of pitch below which the teacher takes lowered lids for shut ones."""
_FRONTAL, _DRAWABLE, _DRAWABLE_ON_WEB = (18, 25), (43, 25), (29, 25)
"""The most yaw and pitch, in degrees, of a face that faces the camera, and of one that shows both eyes. The
turn of a small web photo is often underestimated."""


@dataclass(frozen=True)
class Bank:
    """Every field has a row for each face, so that a bank reaches other processes as shared memory."""

    examples: Examples
    meshes: Floats
    """(faces, 468, 3): across, down and depth, in eye spans."""
    votes: Floats
    sources: NDArray[np.str_]
    drawable: NDArray[np.bool_]
    """With a mesh and levels that are good enough to draw by."""

    @classmethod
    def of(cls, faces: list[RealFace], labeller: Labeller) -> Bank:
        canvases = [Canvas.cut(real.image, real.face) for real in faces]
        examples = stack(
            _example(real, canvas, labeller) for real, canvas in zip(faces, canvases, strict=True)
        )
        meshes = [
            np.column_stack([canvas.mesh.real, canvas.mesh.imag, _depths(real, canvas)])
            for real, canvas in zip(faces, canvases, strict=True)
        ]
        return cls(
            examples,
            meshes=np.array(meshes, np.float32),
            votes=np.array([real.votes for real in faces]),
            sources=np.array([real.source for real in faces]),
            drawable=examples.trust.any(axis=1) & list(map(_shows_both_eyes, faces)),
        )

    @property
    def frontal(self) -> NDArray[np.bool_]:
        return self.drawable & self.examples.frontal

    def canvas(self, row: int) -> Canvas:
        mesh = (self.meshes[row] @ (1, 1j, 0)).astype(np.complex64)
        return Canvas(np.array(self.examples.canvas[row], np.float32), mesh)


def _example(real: RealFace, canvas: Canvas, labeller: Labeller) -> Examples:
    levels, trust = labeller(real)
    if real.source != "web" and real.label[LABELS.index(NEUTRAL)] == 1:
        # These people are known to be calm, whatever a turn or a word makes the teacher see.
        levels = levels * (_MOVES_IN_SPEECH | (_EYES & (real.face.pose()[1] > _BOWED)))
        trust = np.where(_MOVES_IN_SPEECH, trust, 0.5).astype(np.float32)
    # Where a landmark network loses a web photo's face, a hand is often the reason.
    covered = np.float32(0 if real.sure and trust.any() else "nan")
    frontal = np.bool_(_is_within(real, _FRONTAL))
    return Examples(canvas.grey(), real.label, 0 * real.label, levels, trust, covered, frontal)


def _shows_both_eyes(real: RealFace) -> bool:
    return _is_within(real, _DRAWABLE_ON_WEB if real.source == "web" else _DRAWABLE)


def _is_within(real: RealFace, limits: tuple[float, float]) -> bool:
    yaw, pitch, _ = real.face.pose()
    return real.sure and abs(yaw) < limits[0] and abs(pitch) < limits[1]


def _depths(real: RealFace, canvas: Canvas) -> Floats:
    """Of the mesh, in eye spans, up to a plane."""
    mesh = real.face.mesh
    return mesh[:, 2] * canvas.mesh.std() / (mesh @ (1, 1j, 0)).std()
