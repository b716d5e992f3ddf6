"""The real faces on canvases, with their labels: trained on as they are, and the material of drawn faces."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mien.arrays import Floats
from recipes.network.canvas import Canvas
from recipes.network.examples import Examples, stack
from recipes.network.faces import Labeller, RealFace


@dataclass(frozen=True)
class Bank:
    """Every field has a row for each face, so that a bank reaches other processes as shared memory."""

    examples: Examples
    meshes: Floats
    votes: Floats
    sources: NDArray[np.str_]
    frontal: NDArray[np.bool_]
    """Facing the camera, with a mesh and levels that are good enough to draw by."""

    @classmethod
    def of(cls, faces: list[RealFace], labeller: Labeller) -> "Bank":
        canvases = [Canvas.cut(real.image, real.face) for real in faces]
        examples = stack(
            _example(real, canvas, labeller) for real, canvas in zip(faces, canvases, strict=True)
        )
        return cls(
            examples,
            meshes=np.array([canvas.mesh for canvas in canvases]),
            votes=np.array([real.votes for real in faces]),
            sources=np.array([real.source for real in faces]),
            frontal=examples.trust.any(axis=1) & [_is_frontal(real) for real in faces],
        )

    def canvas(self, row: int) -> Canvas:
        return Canvas(np.array(self.examples.canvas[row], np.float32), np.array(self.meshes[row]))


def _example(real: RealFace, canvas: Canvas, labeller: Labeller) -> Examples:
    levels, trust = labeller(real)
    # Where a landmark network loses a face, a hand is often the reason.
    covered = np.float32(0 if real.sure and trust.any() else "nan")
    return Examples(canvas.grey(), real.label, 0 * real.label, levels, trust, covered)


def _is_frontal(real: RealFace) -> bool:
    yaw, pitch, roll = real.face.pose()
    return real.sure and abs(yaw) < 18 and abs(pitch) < 25 and abs(roll) < 18
