"""Finds the faces in one frame, by following known ones and searching for the rest."""

import functools
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mien.core.areas import Area
from mien.core.arrays import Grey
from mien.core.face.detector import SAME_FACE, Detector, Proposal, is_new
from mien.core.face.geometry import Face, Region
from mien.core.face.landmarks import Landmarker
from mien.core.face.tracker import WINDOW, Tracker, is_trusted
from mien.core.face.views import Depth, propose
from mien.core.manifest import SHIPPED, read_folder

_CLEARLY_PRESENT = 10.0
"""The landmark network's log-odds that confirm a doubtful proposal. Faces score about 20, clutter under 0."""
_WELL_FITTED = 15.0
"""A face that is fitted upside down scores under 10."""
_PLAUSIBLE, _UPRIGHT = 2.0, 8.0
"""The tracker's log-odds. It gives a clear face about 12, and one that is upside down up to 5."""
_CERTAIN = 1.0
"""The detector's log-odds from which a proposal needs no landmarks to confirm it."""
_LEANING = math.radians(35)
_LYING_VIEW = 600
"""Pixels: twice what a glance looks at. Turning a whole photo would take longer than searching it."""
_MAX_MISSES = 8
_PART_OF_A_FACE = 0.4
_CROP_MARGIN = 1.45
_LEAP, _FURTHEST_LEAP = 0.4, 0.6
"""In sides of a region. The heads of two people who touch are two thirds of a side apart."""
WIDE_WINDOW = WINDOW + 2 * _LEAP
"""How much is looked at, in sides of its region, before a fit is called doubtful."""


class FaceFinder:
    def __init__(self) -> None:
        files = read_folder(SHIPPED / "face").files
        self.detector = Detector(files["detector.onnx"])
        self.landmarker = Landmarker(files["landmarks.onnx"])
        self.tracker = Tracker(files["tracker.onnx"])

    def search(
        self,
        image: Grey,
        limit: int,
        known: Sequence[Face] = (),
        depth: Depth = Depth.THOROUGH,
        *,
        quickly: bool = False,
        zoom: float = 1.0,
        area: Area | None = None,
    ) -> tuple[list[Face], int]:
        """Up to `limit` further faces, largest first, and how many more the detector saw.

        `quickly` allows a fit with no mesh where the detector and the tracker are both certain. `image` may
        be a picture that was `zoom` times as large. Faces outside the `area` are neither found nor counted.
        """
        proposals = propose(self.detector, image, depth, zoom)
        return self.confirm(image, proposals, limit, known, quickly=quickly, area=area)

    def confirm(
        self,
        image: Grey,
        proposals: list[Proposal],
        limit: int,
        known: Sequence[Face] = (),
        *,
        quickly: bool = False,
        area: Area | None = None,
    ) -> tuple[list[Face], int]:
        """The second half of `search`: fits the proposals that really are faces."""
        faces, ignored, misses = list(known), 0, 0
        for proposal in sorted(proposals, key=_largest_sure_then_surest):
            if area and not area.holds(
                proposal.region.x / image.shape[1], proposal.region.y / image.shape[0]
            ):
                continue
            is_sure, has_room = proposal.is_sure, len(faces) - len(known) < limit
            if not is_new(proposal.region, faces, SAME_FACE if is_sure else _PART_OF_A_FACE):
                continue
            if misses > _MAX_MISSES + 2 * len(faces):
                break
            if is_sure and not has_room:
                ignored += 1
            elif (face := self._fit_proposal(image, proposal, quickly)) is None:
                misses += 1
            elif has_room:
                _keep_if_new(face, faces)
            else:
                ignored += is_new(face.region, faces)
        return sorted(faces[len(known) :], key=lambda face: -face.region.size), ignored

    def fit_crop(self, image: Grey) -> Face:
        """The face that fills `image`. The caller vouches for it, so the best fit is taken however unsure."""
        height, width = image.shape
        start = Region((width - 1) / 2, (height - 1) / 2, _CROP_MARGIN * max(height, width), 0.0)
        return self.landmarker.fit(image, start) or self.landmarker.fit_once(image, start)[0]

    def follow(self, image: Grey, region: Region, *, quickly: bool) -> Face | None:
        """The face that is still near where it was expected. `quickly` allows a fit with no mesh."""
        glance, presence, error = self.tracker.fit_once(image, region)
        if quickly and is_trusted(glance, presence, error, region):
            return glance
        if presence >= 0:
            return self.landmarker.fit(image, region)
        if leapt := self._beside(image, region):
            return self.landmarker.fit(image, leapt.region)
        face = self.landmarker.fit(image, region)
        return face and replace(face, is_doubtful=True)

    def _beside(self, image: Grey, region: Region) -> Face | None:
        """Finds a face that has leapt most of its width. The landmarks would fit the half that stayed."""
        for step in (1, -1, 1j, -1j):
            place = complex(region.x, region.y) + _LEAP * region.size * step
            glance, presence, _ = self.tracker.fit_once(image, region._replace(x=place.real, y=place.imag))
            face = self.tracker.fit(image, glance.region) if presence >= _PLAUSIBLE else None
            if face and face.region.distance(region) < _FURTHEST_LEAP:
                return face
        return None

    def _fit_proposal(self, image: Grey, proposal: Proposal, quickly: bool) -> Face | None:
        """None if it is no face. The tracker goes first, since it turns clutter away cheaply."""
        glance, presence, _ = self.tracker.fit_once(image, proposal.region)
        if presence < _PLAUSIBLE:
            face = self.landmarker.fit(image, proposal.region) if proposal.is_sure else None
        else:
            is_clear = quickly and proposal.log_odds >= _CERTAIN
            tracked = self.tracker.fit(image, glance.region) if is_clear else None
            least_presence = 0 if proposal.is_sure else _CLEARLY_PRESENT
            face = tracked or self.landmarker.fit(image, glance.region, least_presence)
        return self._right_way_up(image, face) if face and presence < _UPRIGHT else face

    def _right_way_up(self, image: Grey, face: Face) -> Face:
        """Refits a face that is really upside down or on its side, whose smile would read as sadness."""
        _, presence = self.landmarker.fit_once(image, face.region)
        if presence >= _WELL_FITTED:
            return self._with_true_lean(image, face)
        clearly_better = max(presence + _CLEARLY_PRESENT, _WELL_FITTED)
        for quarters in (2, 1, 3):
            turned = face.region._replace(angle=face.region.angle + quarters * math.pi / 2)
            if better := self.landmarker.fit(image, turned, clearly_better):
                return better
        return face

    def _with_true_lean(self, image: Grey, face: Face) -> Face:
        """Corrects a fit that leans less than the face does, which only the tracker notices."""
        if abs(face.region.angle) < _LEANING or self.tracker.fit_once(image, face.region)[1] >= _PLAUSIBLE:
            return face
        for turn in (_LEANING, -_LEANING):
            other = self.landmarker.fit(
                image, face.region._replace(angle=face.region.angle + turn), _WELL_FITTED
            )
            if other and self.tracker.fit_once(image, other.region)[1] >= _UPRIGHT:
                return other
        return face

    def lying_faces(self, image: Grey) -> list[Region]:
        """Where faces may be that lie on their side or upside down, which the detector often misses."""
        step, regions = max(max(image.shape) // _LYING_VIEW, 1), list[Region]()
        height, width = (small := image[::step, ::step]).shape
        for quarters in (1, 3, 2):
            turned = np.ascontiguousarray(np.rot90(small, quarters))
            for proposal in propose(self.detector, turned, Depth.GLANCE):
                x, y, size, angle = proposal.region
                place = (complex(x, y) - complex(*turned.shape[::-1]) / 2) * 1j**quarters + complex(
                    width, height
                ) / 2
                if proposal.log_odds >= _CERTAIN:
                    regions.append(
                        Region(place.real, place.imag, size, angle + quarters * math.pi / 2).scaled(step)
                    )
        return regions


@functools.cache
def shared_finder() -> FaceFinder:
    """One finder for the process: it keeps no state between frames, and any thread may call it."""
    return FaceFinder()


def _keep_if_new(face: Face, faces: list[Face]) -> None:
    if is_new(face.region, faces):
        faces.append(face)


def _largest_sure_then_surest(proposal: Proposal) -> float:
    return -proposal.region.size if proposal.is_sure else -proposal.log_odds
