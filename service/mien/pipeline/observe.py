"""The heavy half: from a frame and where its faces should be, to points on the manifold."""

from dataclasses import dataclass
from typing import Protocol

from mien.arrays import Floats, Grey
from mien.errors import InvalidRequestError, NoFaceError
from mien.face.finder import shared_finder
from mien.face.geometry import Face, Fit, Region
from mien.face.quality import find_flaws, visible_box
from mien.face.views import Depth
from mien.model import Model
from mien.results import Box, Flaw, Pose


class Embedder(Protocol):
    """A model; or, in training, features that have no model yet."""

    fit: Fit

    def embed(self, image: Grey, face: Face) -> Floats: ...


@dataclass(slots=True)
class Plan:
    """All that `observe` knows of earlier frames."""

    expected: list[Region]
    """In image widths, so that a stream may change its resolution."""
    max_faces: int
    search: bool = True
    """Look for other faces, even if every expected one is there."""
    refit: bool = True
    """Check each known face with the landmark network, even if the tracker is sure of it."""


@dataclass(slots=True)
class Observation:
    region: Region
    """In image widths."""
    box: Box
    pose: Pose
    quality: list[Flaw]
    embedding: Floats


@dataclass(slots=True)
class Sighting:
    width: int
    height: int
    observations: list[Observation]
    ignored: int | None
    """Faces past the limit; None if the detector did not run."""
    plan: Plan


def observe(model: Embedder, image: Grey, plan: Plan) -> Sighting:
    finder = shared_finder()
    height, width = image.shape
    expected = [region.scaled(width) for region in plan.expected]
    faces = finder.follow(image, expected, quickly=not plan.refit and model.fit is not Fit.MESH)
    ignored = None
    if plan.search or len(faces) < max(len(expected), 1):
        room = plan.max_faces - len(faces)
        depth = Depth.GLANCE if not (plan.search and room) else Depth.CLOSE if expected else Depth.THOROUGH
        newcomers, ignored = finder.search(image, room, faces, depth, quickly=model.fit is Fit.QUICK)
        faces += newcomers
    return Sighting(width, height, [_describe(model, image, face) for face in faces], ignored, plan)


def observe_still(model: Embedder, image: Grey, max_faces: int, *, cropped: bool = False) -> Sighting:
    plan = Plan([], max_faces)
    if not cropped:
        return observe(model, image, plan)
    height, width = image.shape
    return Sighting(width, height, [_describe(model, image, shared_finder().fit_crop(image))], 0, plan)


def observe_resting_face(model: Model, image: Grey) -> Observation:
    if model.neutral is None:
        raise InvalidRequestError("This model has no neutral class, so it cannot use a baseline.")
    faces = observe_still(model, image, max_faces=2).observations
    if not faces:
        raise NoFaceError("No face was found. A baseline is a picture of one face at rest.")
    if len(faces) > 1:
        raise InvalidRequestError(
            "The picture holds several faces. A baseline shows exactly one; hide the others."
        )
    return faces[0]


def _describe(model: Embedder, image: Grey, face: Face) -> Observation:
    box, (yaw, pitch, roll) = visible_box(image, face), face.pose()
    return Observation(
        face.region.scaled(1 / image.shape[1]),
        box,
        Pose(round(yaw, 1), round(pitch, 1), round(roll, 1)),
        find_flaws(image, face, box, yaw, pitch),
        model.embed(image, face),
    )
