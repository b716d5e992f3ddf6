"""Reads one frame's pixels: finds its faces, and measures each. It keeps nothing from frame to frame."""

from dataclasses import dataclass

from mien.core.areas import Area
from mien.core.arrays import Floats, Grey
from mien.core.face.cuts import Thumbnail, thumbnail_of
from mien.core.face.finder import shared_finder
from mien.core.face.geometry import Face, Fit, Region
from mien.core.face.looks import Sight, look_of
from mien.core.face.quality import Whole, find_flaws, is_readable, visible_box
from mien.core.face.views import Depth
from mien.core.features.extractor import Extractor
from mien.core.results import Box, Flaw, Pose
from mien.core.temporal.allowance import Visibility
from mien.core.temporal.baseline import Foreseen
from mien.core.temporal.gain import Turn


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

    @property
    def looks_for_faces(self) -> bool:
        """Even if every expected one is there."""
        return self.search or not self.expected

    @property
    def in_view(self) -> int:
        return len(self.expected) - len(self.hidden)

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
    actions: Floats
    eyes: Turn | None = None
    """How they are turned within the head; None while they are shut or hidden."""
    sight: Sight | None = None
    """None if the face is too hard to see for its look to tell anything."""
    foreseen: Foreseen | None = None
    """Only in a recording."""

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
    finder = shared_finder()
    height, width = image.shape
    expected = [region.scaled(width) for region in plan.expected]
    fits = finder.follow(image, expected, quickly=plan.tracks(extractor))
    fits = [fit for fit in fits if plan.admits(fit.region, width, height)]
    ignored = None
    if plan.looks_for_faces or len(fits) < len(expected):
        wanted, quickly = plan.max_faces - len(fits) + plan.bystanders, extractor.fit is Fit.QUICK
        depth = plan.depth(len(fits)) if plan.expected or plan.search or plan.peeks else Depth.NEAR
        newcomers, ignored = finder.search(image, wanted, fits, depth, quickly=quickly, area=plan.area)
        fits += [fit for fit in newcomers if plan.admits(fit.region, width, height)]
    faces = [describe(extractor, image, fit) for fit in fits]
    thumbnail = thumbnail_of(image, image, faces[0].box) if faces else None
    return ObservedFrame(width, height, faces, ignored, plan, thumbnail)


def describe(extractor: Extractor, image: Grey, fit: Face, whole: Whole | None = None) -> ObservedFace:
    """With `whole`, `image` is only a part of the picture."""
    whole = whole or Whole.of(image, fit)
    box, (yaw, pitch, roll) = visible_box(whole.face, whole.width, whole.height), fit.pose()
    description = extractor.describe(image, fit)
    quality = find_flaws(image, fit, whole, box, yaw, pitch)
    if description.is_covered:
        quality.append("covered")
    if description.eyes.are_hidden:
        quality.append("eyes_hidden")
    pose = Pose(yaw=round(yaw, 1), pitch=round(pitch, 1), roll=round(roll, 1))
    is_clear = is_readable(pose, quality) and "cut_off" not in quality and not fit.is_doubtful
    return ObservedFace(
        fit=whole.face,
        region=whole.face.region.scaled(1 / whole.width),
        box=box,
        pose=pose,
        quality=quality,
        features=description.features,
        actions=description.actions,
        eyes=description.eyes.turn,
        sight=Sight(look_of(image, fit), (pose.yaw, pose.pitch), description.eyes.are_hidden)
        if is_clear
        else None,
    )
