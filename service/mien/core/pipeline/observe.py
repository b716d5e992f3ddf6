"""Reads one frame's pixels: finds its faces, and measures each. It keeps nothing from frame to frame."""

from dataclasses import dataclass, field, replace

import numpy as np

from mien.core.areas import Area
from mien.core.arrays import Floats, Grey
from mien.core.face.cuts import Thumbnail, thumbnail_of
from mien.core.face.detector import is_new
from mien.core.face.finder import shared_finder
from mien.core.face.geometry import Face, Fit, Region
from mien.core.face.looks import Sight, look_of
from mien.core.face.quality import Whole, find_flaws, is_readable, visible_box
from mien.core.face.views import Depth
from mien.core.features.extractor import Extractor, read_eyes
from mien.core.features.eyes import Eyes
from mien.core.model import Model
from mien.core.pipeline.reuse import Reading, Shading
from mien.core.results import Box, Flaw, Pose
from mien.core.temporal.allowance import Visibility
from mien.core.temporal.baseline import Foreseen
from mien.core.temporal.gain import Turn

_NO_FEATURES = np.zeros(0, np.float32)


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
    bystanders: int = 0
    """Faces to fit beyond `max_faces`, because one of them may take a place."""
    area: Area | None = None
    interval_s: float = 0.0
    """Since the frame before."""
    may_wait: bool = False
    """The search has only just fallen due, and can be left to a frame that shows enough for it."""
    hidden: frozenset[int] = frozenset()
    """Which of the expected faces the frame before did not show."""
    peeks: bool = False
    """An empty scene gets a glance in this frame. In those between, only a large face is looked for."""
    refit_in_s: float | None = None
    """Brings the next refit forward, and so all the later ones."""
    readings: dict[int, Reading] = field(default_factory=dict)
    """Of those expected faces that need not be read again if they have not changed."""
    keeps_readings: bool = False
    """Frames come so fast that the next one may reuse what is read in this one."""

    @property
    def looks_for_faces(self) -> bool:
        """Even if every expected one is there."""
        return self.search or not self.expected

    @property
    def in_view(self) -> int:
        return len(self.expected) - len(self.hidden)

    @property
    def only_counts(self) -> bool:
        """Its search can change nothing but the count of faces that have no place."""
        return self.in_view == len(self.expected) >= self.max_faces and not self.bystanders

    def postponed(self) -> Plan:
        """Without the search and the refit that are due, which the next frame's plan then has."""
        return replace(self, search=False, refit=False, bystanders=0)

    def tracks(self, extractor: Extractor) -> bool:
        """Whether the tracker may follow a face, in place of the landmark network."""
        return not self.refit and extractor.fit is not Fit.MESH

    def admits(self, region: Region, width: int, height: int) -> bool:
        """`region` is in pixels."""
        return self.area is None or self.area.holds(region.x / width, region.y / height)

    def depth(self, followed: int) -> Depth:
        """How closely to search, once so many faces have been followed."""
        if not (self.search and followed < self.max_faces):
            return Depth.GLANCE
        # The last step doubles the cost for faces too small to read well, so it is taken only with a refit.
        return Depth.THOROUGH if self.refit and not self.expected else Depth.CLOSE


@dataclass(slots=True)
class ObservedFace:
    fit: Face
    region: Region
    """In image widths."""
    box: Box
    pose: Pose
    quality: list[Flaw]
    features: Floats
    """Empty if its reading is reused."""
    actions: Floats
    eyes: Turn | None = None
    """How they are turned within the head; None while they are shut or hidden."""
    sight: Sight | None = None
    """None if the face is too hard to see for its look to tell anything."""
    foreseen: Foreseen | None = None
    """Only in a recording."""
    reused: Reading | None = None
    shading: Shading | None = None
    """If it was read anew, and a later frame may reuse that."""
    picture: tuple[int, int] = (0, 0)
    """Its width and height."""

    def embedding(self, model: Model) -> Floats:
        return np.array(self.reused.embedding) if self.reused else model.project(self.features)

    def reading(self, model: Model, now_s: float) -> Reading | None:
        """For later frames to reuse, short enough to store."""
        if self.shading is None:
            return self.reused
        return Reading(
            round(now_s, 4),
            self.picture,
            self.fit.points.ravel().round(1).tolist(),
            self.shading,
            [flaw for flaw in self.quality if flaw != "eyes_hidden"],
            self.embedding(model).round(3).tolist(),
            self.actions.astype(float).round(3).tolist(),
        )

    @property
    def readable(self) -> bool:
        return is_readable(self.pose, self.quality)

    @property
    def turn(self) -> Turn:
        return self.pose.yaw, self.pose.pitch

    @property
    def eyes_hidden(self) -> bool:
        return "eyes_hidden" in self.quality

    @property
    def view(self) -> Visibility:
        return Visibility(self.turn, self.readable, self.eyes_hidden)


@dataclass(slots=True)
class ObservedFrame:
    width: int
    height: int
    faces: list[ObservedFace]
    ignored: int | None
    """Faces past the limit; None if the detector did not run."""
    plan: Plan
    thumbnail: Thumbnail | None = None


def observe(extractor: Extractor, image: Grey, plan: Plan) -> ObservedFrame:
    """Follow the faces that are expected, search for others if that is due, and describe each."""
    finder, faces = shared_finder(), list[ObservedFace]()
    height, width = image.shape
    for index, region in enumerate(plan.expected):
        face, reading = None, plan.readings.get(index)
        if reading and reading.picture == (width, height):
            face = reuse(image, reading.fit, Whole.of(image, reading.fit), reading)
        if face is None:
            fit = finder.follow(image, region.scaled(width), quickly=plan.tracks(extractor))
            if fit and plan.admits(fit.region, width, height):
                face = describe(extractor, image, fit, keeps_reading=plan.keeps_readings)
        if face and is_new(face.fit.region, [each.fit for each in faces]):
            faces.append(face)
    ignored = None
    if plan.looks_for_faces or len(faces) < len(plan.expected):
        known, quickly = [face.fit for face in faces], extractor.fit is Fit.QUICK
        wanted = plan.max_faces - len(known) + plan.bystanders
        depth = plan.depth(len(known)) if plan.expected or plan.search or plan.peeks else Depth.NEAR
        newcomers, ignored = finder.search(image, wanted, known, depth, quickly=quickly, area=plan.area)
        # A first fit is the least settled, so it is never reused.
        faces += [
            describe(extractor, image, fit) for fit in newcomers if plan.admits(fit.region, width, height)
        ]
    thumbnail = thumbnail_of(image, image, faces[0].box) if faces else None
    return ObservedFrame(width, height, faces, ignored, plan, thumbnail)


def describe(
    extractor: Extractor, image: Grey, fit: Face, whole: Whole | None = None, *, keeps_reading: bool = False
) -> ObservedFace:
    """With `whole`, `image` is only a part of the picture."""
    whole = whole or Whole.of(image, fit)
    description = extractor.describe(image, fit)
    face = _placed(fit, whole, description.features, description.actions, description.eyes)
    if description.is_covered:
        face.quality.insert(0, "covered")
    face.quality[:0] = find_flaws(image, fit, whole, face.box, *fit.pose()[:2])
    if face.readable and "cut_off" not in face.quality and not fit.is_doubtful:
        face.sight = Sight(look_of(image, fit), face.turn, face.eyes_hidden)
        face.shading = Shading.of(image, fit) if keeps_reading else None
    return face


def reuse(image: Grey, fit: Face, whole: Whole, reading: Reading) -> ObservedFace | None:
    """The face as it was read, with its eyes as they are now; or None if it has changed since.

    `fit` is the reading's own, in the pixels of `image`.
    """
    if not reading.shading.is_still_in(image, fit):
        return None
    actions = np.array(reading.actions)
    face = _placed(fit, whole, _NO_FEATURES, actions, read_eyes(image, fit, actions))
    face.quality[:0], face.reused = reading.quality, reading
    return face


def _placed(fit: Face, whole: Whole, features: Floats, actions: Floats, eyes: Eyes) -> ObservedFace:
    yaw, pitch, roll = fit.pose()
    return ObservedFace(
        fit=whole.face,
        region=whole.face.region.scaled(1 / whole.width),
        box=visible_box(whole.face, whole.width, whole.height),
        pose=Pose(yaw=round(yaw, 1), pitch=round(pitch, 1), roll=round(roll, 1)),
        quality=["eyes_hidden"] if eyes.are_hidden else [],
        features=features,
        actions=actions,
        eyes=eyes.turn,
        picture=(whole.width, whole.height),
    )
