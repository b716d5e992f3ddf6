"""Which parts of a frame a client need send, and what can be seen in them.

Regions only ever continue what whole pictures began. Whenever they leave a doubt, as when a face has left
its region or someone new has come, the frame is refused and sent again whole.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

from mien.arrays import Grey
from mien.errors import WholeFrameNeededError
from mien.face.cuts import SMALLEST_OVERVIEW, thumbnail_of
from mien.face.detector import is_new
from mien.face.finder import shared_finder
from mien.face.geometry import Face, Region
from mien.face.quality import Whole, visible_box
from mien.face.tracker import WINDOW
from mien.face.views import Depth, glance_view
from mien.features.extractor import Extractor
from mien.media.sheets import unpack
from mien.options import FrameRegion
from mien.pipeline.observe import ObservedFace, ObservedFrame, Plan, describe

_SLACK, _SLACK_PER_S = 0.15, 1.2
"""Room to move, in sides of the square round a face. The later a frame comes, the less sure its place."""
_WORTH_SHRINKING = 0.8
"""At a scale nearer to 1, resampling would blur a face and save little."""
_LEAST_DETAIL = 0.7
"""Of the scale that would be asked for now. A face that came nearer has more, and one that drew back less."""
_JPEG_BLOCK = 8
"""A region that ends inside a block would share its noise with the next. One that is not scaled, and
begins on a block, is coded exactly as in the whole picture."""
_GLANCE_SAMPLES = 2
"""Pixels a side for each that the detector sees, so that its smallest faces can still be confirmed."""
_WORTH_PACKING = 0.6
"""Regions with more of the picture's pixels than this save too little to be worth a resend."""


def regions_after(extractor: Extractor, last: ObservedFrame, plan: Plan) -> list[FrameRegion]:
    """What to send of the next frame, which will be observed by this plan. None at all means all of it."""
    follows_all = sum(not face.fit.is_doubtful for face in last.faces) >= len(plan.expected)
    return regions_for(extractor, plan, last.width, last.height) if follows_all else []


def regions_for(extractor: Extractor, plan: Plan, width: int, height: int) -> list[FrameRegion]:
    if plan.depth(len(plan.expected)) > Depth.GLANCE:
        return []
    margin = (WINDOW if plan.tracks(extractor) else 1) + _SLACK + _SLACK_PER_S * plan.interval_s
    regions = [_around(extractor, face.scaled(width), margin, width, height) for face in plan.expected]
    overview = _glance_size(width, height) if plan.looks_for_faces else SMALLEST_OVERVIEW
    regions.append(FrameRegion(0, 0, width, height, min(overview[0], width), min(overview[1], height)))
    pixels = sum(region.scaled_width * region.scaled_height for region in regions)
    return regions if pixels < _WORTH_PACKING * width * height else []


def observe_regions(
    extractor: Extractor, sheet: Grey, regions: Sequence[FrameRegion], plan: Plan
) -> ObservedFrame:
    """As `observe` would see the whole picture."""
    parts = [_Part(region, pixels) for region, pixels in zip(regions, unpack(sheet, regions), strict=True)]
    overview, width, height = parts[-1], regions[-1].width, regions[-1].height
    if plan.search and plan.may_wait and not overview.serves(plan):
        plan = replace(plan, search=False, refit=False, bystanders=0)
    if plan.looks_for_faces and not overview.serves(plan):
        raise _whole_needed("a search for faces is due")

    faces, thumbnail = list[ObservedFace](), None
    for expected in plan.expected:
        part, fit, placed = _follow(extractor, parts, expected.scaled(width), plan)
        whole = Whole(overview.pixels, width, height, placed)
        if not is_new(placed.region, [face.fit for face in faces]):
            raise _whole_needed("two faces have met")
        faces.append(describe(extractor, part.pixels, fit, actions=plan.actions, whole=whole))
        if thumbnail is None:
            box = visible_box(fit, part.region.scaled_width, part.region.scaled_height)
            thumbnail = thumbnail_of(overview.pixels, part.pixels, box)

    ignored = None
    if plan.looks_for_faces:
        known = [replace(face.fit, region=overview.in_part(face.fit.region)) for face in faces]
        wanted = plan.max_faces - len(faces) + plan.bystanders
        newcomers, ignored = shared_finder().search(
            overview.pixels, wanted, known, Depth.GLANCE, quickly=True
        )
        if newcomers:
            raise _whole_needed("there is another face")
    return ObservedFrame(width, height, faces, ignored, plan, thumbnail)


class _Part:
    """A region's pixels. Coordinates count from the centre of the first pixel, in it and in the picture."""

    def __init__(self, region: FrameRegion, pixels: Grey) -> None:
        self.region, self.pixels = region, pixels
        self.zoom = region.width / region.scaled_width
        self._x, self._y = region.x + (self.zoom - 1) / 2, region.y + (self.zoom - 1) / 2

    @property
    def is_undistorted(self) -> bool:
        return abs(self.region.height / self.zoom - self.region.scaled_height) <= 1

    def serves(self, plan: Plan) -> bool:
        """Whether the plan's search can be made in this overview."""
        region = self.region
        is_large = region.scaled_width >= min(_glance_size(region.width, region.height)[0], region.width)
        return is_large and self.is_undistorted and plan.depth(len(plan.expected)) is Depth.GLANCE

    def holds(self, face: Region, whole: FrameRegion) -> bool:
        """Whether it has all of the face that the picture has."""
        region, reach = self.region, WINDOW * face.size / 2
        return (
            region.x <= max(face.x - reach, 0)
            and region.y <= max(face.y - reach, 0)
            and region.x + region.width >= min(face.x + reach, whole.width)
            and region.y + region.height >= min(face.y + reach, whole.height)
        )

    def in_part(self, face: Region) -> Region:
        zoom = self.zoom
        return Region((face.x - self._x) / zoom, (face.y - self._y) / zoom, face.size / zoom, face.angle)

    def in_picture(self, fit: Face) -> Face:
        x, y, size, angle = fit.region.scaled(self.zoom)
        points = fit.points * self.zoom + (self._x, self._y, 0.0)
        return Face(points, Region(x + self._x, y + self._y, size, angle))


def _follow(
    extractor: Extractor, parts: list[_Part], expected: Region, plan: Plan
) -> tuple[_Part, Face, Face]:
    """The part that best shows the face expected there, and that face in its pixels and in the picture's."""
    whole, coarsest = parts[-1].region, _zoom_for(extractor, expected) / _LEAST_DETAIL
    usable = [
        part
        for part in parts
        if part.zoom <= coarsest and part.holds(expected, whole) and part.is_undistorted
    ]
    if usable:
        part = min(usable, key=lambda part: _off_centre(part.region, expected))
        fits = shared_finder().follow(part.pixels, [part.in_part(expected)], quickly=plan.tracks(extractor))
        if fits and not fits[0].is_doubtful:
            placed = part.in_picture(fits[0])
            if part.holds(placed.region, whole):
                return part, fits[0], placed
    raise _whole_needed("a face has left its region")


def _off_centre(region: FrameRegion, face: Region) -> float:
    return math.hypot(region.x + region.width / 2 - face.x, region.y + region.height / 2 - face.y)


def _zoom_for(extractor: Extractor, face: Region) -> float:
    """Pixels of the picture for each one that is sent."""
    zoom = face.size / extractor.region_pixels
    return zoom if zoom > 1 / _WORTH_SHRINKING else 1.0


def _around(extractor: Extractor, face: Region, margin: float, width: int, height: int) -> FrameRegion:
    zoom = _zoom_for(extractor, face)
    scaled_side = math.ceil(margin * face.size / zoom / _JPEG_BLOCK) * _JPEG_BLOCK
    grid = _JPEG_BLOCK if zoom == 1 else 1

    def span(centre: float, limit: int) -> tuple[int, int, int]:
        scaled = max(min(scaled_side, math.floor(limit / zoom)), 1)
        length = min(round(scaled * zoom), limit)
        return min(max(round((centre - length / 2) / grid) * grid, 0), limit - length), length, scaled

    (x, across, scaled_width), (y, down, scaled_height) = span(face.x, width), span(face.y, height)
    return FrameRegion(x, y, across, down, scaled_width, scaled_height)


def _glance_size(width: int, height: int) -> tuple[int, int]:
    scale = _GLANCE_SAMPLES * glance_view(width, height) / max(width, height)
    scaled_width = max(round(width * scale), 1)
    return scaled_width, max(round(height * scaled_width / width), 1)


def _whole_needed(reason: str) -> WholeFrameNeededError:
    return WholeFrameNeededError(
        f"The regions were not enough: {reason}. Nothing was applied. Send the same frame again, whole."
    )
