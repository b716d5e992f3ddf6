"""Chooses the sizes at which the detector sees a picture.

A view is the picture's long side at the detector's input. The larger it is, the smaller the faces
found, and time grows with its square.
"""

from enum import IntEnum

from mien.core.arrays import Grey
from mien.core.face.detector import SMALLEST_FACE, Detector, Proposal, is_new
from mien.core.face.geometry import REGION_MARGIN

_WIDE_VIEW, _PHOTO_VIEW, _CLOSEST_VIEW = 96, 544, 1664
_LONGEST_VIDEO_SIDE = 2048
_USUAL_SHORT_SIDE, _USUAL_LONG_SIDE = 160, 288
_NEAR_SHORT_SIDE = 64
_SMALLEST_WANTED = 40
_WORTH_ANOTHER_VIEW = 1.2


class Depth(IntEnum):
    NEAR = -1
    """Faces wider than about a sixth of the picture, as at a webcam, for a sixth of a glance's work."""
    GLANCE = 0
    """Faces wider than about a sixteenth of the picture."""
    CLOSE = 1
    """Down to 40 pixels, or in a large photo a fortieth of the picture; and faces that fill it."""
    THOROUGH = 2
    """And closer still if the picture shows a group of small faces, or no clear one."""


def glance_view(width: int, height: int) -> int:
    return min(_USUAL_SHORT_SIDE * max(width, height) // min(width, height), _USUAL_LONG_SIDE)


def all_views(width: int, height: int) -> list[int]:
    """Those that a thorough search of a picture with no face goes through, coarsest first."""
    long, views = max(width, height), [_WIDE_VIEW, glance_view(width, height)]
    for view in (_close_view(long), thorough_view(long)):
        if view > _WORTH_ANOTHER_VIEW * views[-1]:
            views.append(view)
    return views


def propose(detector: Detector, image: Grey, depth: Depth, zoom: float = 1.0) -> list[Proposal]:
    """`image` may be a picture that was `zoom` times as large, and gets that one's views."""
    long, view = max(image.shape), glance_view(*image.shape)
    if depth == Depth.NEAR:
        return detector.detect(image, view * _NEAR_SHORT_SIDE // _USUAL_SHORT_SIDE)
    original = round(long * zoom)
    proposals = detector.detect(image, view)
    if depth >= Depth.CLOSE and not any(proposal.is_sure for proposal in proposals):
        proposals = _merge(proposals, detector.detect(image, _WIDE_VIEW))

    if depth >= Depth.CLOSE and _close_view(original) > _WORTH_ANOTHER_VIEW * view:
        view = _close_view(original)
        proposals = _merge(proposals, detector.detect(image, view))

    sizes = [proposal.region.size / REGION_MARGIN * view / long for proposal in proposals if proposal.is_sure]
    is_group = sum(size < 1.75 * SMALLEST_FACE for size in sizes) >= 2
    closest = thorough_view(original, is_group=is_group)
    if depth >= Depth.THOROUGH and (is_group or not sizes) and closest > _WORTH_ANOTHER_VIEW * view:
        proposals = _merge(proposals, detector.detect(image, closest))
    return proposals


def _close_view(long: int) -> int:
    return _view_of_smallest(long) if long <= _LONGEST_VIDEO_SIDE else _PHOTO_VIEW


def thorough_view(long: int, *, is_group: bool = False) -> int:
    return min(_view_of_smallest(long) * (4 if is_group else 3) // 2, _CLOSEST_VIEW)


def _view_of_smallest(long: int) -> int:
    return long * SMALLEST_FACE // _SMALLEST_WANTED


def _merge(first: list[Proposal], second: list[Proposal]) -> list[Proposal]:
    merged: list[Proposal] = []
    for proposal in sorted(first + second, key=lambda proposal: -proposal.log_odds):
        if is_new(proposal.region, merged):
            merged.append(proposal)
    return merged
