"""Which parts of a frame a client need send, and what can be seen in them.

Regions only ever continue what whole pictures began. When a face has left its region, or has just come
into view, the frame is refused and sent again whole.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import cv2

from mien.core.arrays import Grey
from mien.core.face.cuts import SMALLEST_OVERVIEW, thumbnail_of
from mien.core.face.detector import is_new
from mien.core.face.finder import WIDE_WINDOW, shared_finder
from mien.core.face.geometry import Face, Region
from mien.core.face.quality import Whole, visible_box
from mien.core.face.tracker import WINDOW
from mien.core.face.views import Depth, glance_view, thorough_view
from mien.core.features.extractor import Extractor
from mien.core.options import LONGEST_SIDE, MAX_FACES, FrameRegion
from mien.core.pipeline.observe import ObservedFace, ObservedFrame, Plan, describe, reuse
from mien.core.pipeline.reuse import Reading
from mien.core.pipeline.sheets import shape_of, unpack
from mien.errors import WholeFrameNeededError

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
_MOST_PUT_BACK = 1280 * 720
"""Pixels. Filling more would take a noticeable part of a frame's time."""
_LANDMARKS_WINDOW = 1.3
"""That network reads all of the square round a face, whose corners stick out when the head leans."""
_HAS_LEFT = "a face has left its region"


def regions_after(extractor: Extractor, last: ObservedFrame, plan: Plan) -> list[FrameRegion]:
    """What to send of the next frame, which will be observed by this plan. None at all means all of it."""
    if len(last.faces) < plan.in_view:
        return []
    is_hard = any(face.fit.is_doubtful or "covered" in face.quality for face in last.faces)
    return regions_for(extractor, plan, last.width, last.height, widely=is_hard)


def regions_for(
    extractor: Extractor, plan: Plan, width: int, height: int, *, widely: bool = False
) -> list[FrameRegion]:
    """`widely` leaves room to see whether a face that the tracker doubts is only half of one beside it."""
    window = WIDE_WINDOW if widely else WINDOW if plan.tracks(extractor) else _LANDMARKS_WINDOW
    margin = window + _SLACK + _SLACK_PER_S * plan.interval_s
    regions = [_around(extractor, face.scaled(width), margin, width, height) for face in plan.expected]
    if _must_search(plan):
        overview = _sized(_search_side(plan, width, height), width, height)
    else:
        overview = _sized(glance_view(width, height), width, height) if plan.peeks else SMALLEST_OVERVIEW
    regions.append(FrameRegion(0, 0, width, height, min(overview[0], width), min(overview[1], height)))
    pixels = sum(region.scaled_width * region.scaled_height for region in regions)
    # A sheet that is no larger than the picture is within every limit that the picture was.
    down, across = shape_of(regions)
    is_allowed = len(plan.expected) <= MAX_FACES and down * across <= width * height and down <= LONGEST_SIDE
    return regions if is_allowed and pixels < _WORTH_PACKING * width * height else []


def observe_regions(
    extractor: Extractor, sheet: Grey, regions: Sequence[FrameRegion], plan: Plan
) -> ObservedFrame:
    """As `observe` would see the whole picture, except that an empty scene is searched only at times."""
    parts = [_Part(region, pixels) for region, pixels in zip(regions, unpack(sheet, regions), strict=True)]
    overview, width, height = parts[-1], regions[-1].width, regions[-1].height
    if plan.search and plan.may_wait and not overview.reaches(_search_side(plan, width, height)):
        plan = plan.postponed()
    if _must_search(plan) and not overview.reaches(_search_side(plan, width, height)):
        raise _whole_needed("a search for faces is due")

    faces, thumbnail = list[ObservedFace](), None
    for index, expected in enumerate(plan.expected):
        if index in plan.hidden:
            _check_still_hidden(extractor, parts, expected.scaled(width), plan)
            continue
        part = _part_for(extractor, parts, expected.scaled(width))
        fit, face = _reuse(part, overview, plan.readings.get(index)) or _follow(
            extractor, part, overview, expected.scaled(width), plan
        )
        if not is_new(face.fit.region, [each.fit for each in faces]):
            raise _whole_needed("two faces have met")
        if not plan.admits(face.fit.region, width, height):
            raise _whole_needed("a face has left the area")
        faces.append(face)
        if thumbnail is None:
            box = visible_box(fit, *part.pixels.shape[::-1])
            thumbnail = thumbnail_of(overview.pixels, part.pixels, box)

    is_peek = plan.peeks and overview.reaches(glance_view(width, height))
    ignored = _count_ignored(overview, faces, plan) if is_peek or _must_search(plan) else None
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

    def reaches(self, long_side: int) -> bool:
        """Whether this overview is the picture at that size or more."""
        region = self.region
        least_width, _ = _sized(long_side, region.width, region.height)
        return region.scaled_width >= min(least_width, region.width) and self.is_undistorted

    def holds(self, face: Region, whole: FrameRegion, window: float = WINDOW) -> bool:
        """Whether it has all that the picture has of this window round the face."""
        region, reach = self.region, window * face.size / 2
        return (
            region.x <= max(face.x - reach, 0)
            and region.y <= max(face.y - reach, 0)
            and region.x + region.width >= min(face.x + reach, whole.width)
            and region.y + region.height >= min(face.y + reach, whole.height)
        )

    def put_back(self) -> _Part:
        """If it is not scaled, the same at its place in the picture, where it is read exactly as that is.

        Elsewhere its coordinates would round differently, and the networks magnify that like any noise.
        """
        x, y, width, height = self.region.x, self.region.y, self.region.width, self.region.height
        if self.zoom != 1 or (x + width) * (y + height) > _MOST_PUT_BACK:
            return self
        part = _Part(
            self.region, cast(Grey, cv2.copyMakeBorder(self.pixels, y, 0, x, 0, cv2.BORDER_REPLICATE))
        )
        part._x = part._y = 0
        return part

    def in_part(self, face: Region) -> Region:
        zoom = self.zoom
        return Region((face.x - self._x) / zoom, (face.y - self._y) / zoom, face.size / zoom, face.angle)

    def fit_in_part(self, fit: Face) -> Face:
        if self._is_in_place:
            return fit
        return Face((fit.points - (self._x, self._y, 0.0)) / self.zoom, self.in_part(fit.region))

    def in_picture(self, fit: Face) -> Face:
        if self._is_in_place:
            return fit
        x, y, size, angle = fit.region.scaled(self.zoom)
        points = fit.points * self.zoom + (self._x, self._y, 0.0)
        return Face(points, Region(x + self._x, y + self._y, size, angle), is_doubtful=fit.is_doubtful)

    @property
    def _is_in_place(self) -> bool:
        return (self.zoom, self._x, self._y) == (1, 0, 0)


def _part_for(extractor: Extractor, parts: list[_Part], expected: Region) -> _Part:
    """The one that best shows the face expected there."""
    whole, coarsest = parts[-1].region, _zoom_for(extractor, expected) / _LEAST_DETAIL
    usable = [
        part
        for part in parts
        if part.zoom <= coarsest and part.holds(expected, whole) and part.is_undistorted
    ]
    if not usable:
        raise _whole_needed(_HAS_LEFT)
    return min(usable, key=lambda part: _off_centre(part.region, expected)).put_back()


def _reuse(part: _Part, overview: _Part, reading: Reading | None) -> tuple[Face, ObservedFace] | None:
    """If the face has not changed: its fit in the part's pixels, and the face."""
    picture = overview.region.width, overview.region.height
    if reading is None or reading.picture != picture:
        return None
    fit = part.fit_in_part(reading.fit)
    face = reuse(part.pixels, fit, Whole(overview.pixels, *picture, reading.fit), reading)
    return (fit, face) if face else None


def _follow(
    extractor: Extractor, part: _Part, overview: _Part, expected: Region, plan: Plan
) -> tuple[Face, ObservedFace]:
    """The fit in the part's pixels of the face expected there, and that face."""
    fit, picture = _fit_in(extractor, part, expected, plan), overview.region
    if fit and (not fit.is_doubtful or part.holds(expected, picture, WIDE_WINDOW)):
        whole = Whole(overview.pixels, picture.width, picture.height, part.in_picture(fit))
        if part.holds(whole.face.region, picture):
            return fit, describe(extractor, part.pixels, fit, whole, keeps_reading=plan.keeps_readings)
    raise _whole_needed(_HAS_LEFT)


def _check_still_hidden(extractor: Extractor, parts: list[_Part], expected: Region, plan: Plan) -> None:
    fit = _fit_in(extractor, part := _part_for(extractor, parts, expected), expected, plan)
    if fit and plan.admits(part.in_picture(fit).region, parts[-1].region.width, parts[-1].region.height):
        raise _whole_needed("a face has come back")


def _fit_in(extractor: Extractor, part: _Part, expected: Region, plan: Plan) -> Face | None:
    return shared_finder().follow(part.pixels, part.in_part(expected), quickly=plan.tracks(extractor))


def _must_search(plan: Plan) -> bool:
    return plan.search or bool(plan.hidden)


def _count_ignored(overview: _Part, faces: list[ObservedFace], plan: Plan) -> int:
    """Searches the overview. A face that would be followed has to be seen whole."""
    known = [replace(face.fit, region=overview.in_part(face.fit.region)) for face in faces]
    wanted = plan.max_faces - len(faces) + plan.bystanders
    newcomers, ignored = shared_finder().search(
        overview.pixels,
        wanted,
        known,
        plan.depth(len(faces)),
        quickly=True,
        zoom=overview.zoom,
        area=plan.area,
    )
    if newcomers:
        raise _whole_needed("there is another face")
    return ignored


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


def _search_side(plan: Plan, width: int, height: int) -> int:
    """The long side of an overview in which the smallest faces that the plan seeks can still be confirmed."""
    closely = plan.depth(plan.in_view) > Depth.GLANCE
    return max(_GLANCE_SAMPLES * glance_view(width, height), thorough_view(max(width, height)) * closely)


def _sized(long_side: int, width: int, height: int) -> tuple[int, int]:
    scaled_width = max(round(width * long_side / max(width, height)), 1)
    return scaled_width, max(round(height * scaled_width / width), 1)


def _whole_needed(reason: str) -> WholeFrameNeededError:
    return WholeFrameNeededError(
        f"The regions were not enough: {reason}. Nothing was applied. Send the same frame again, whole."
    )
