"""Finds the faces in one frame, by following known ones and searching for the rest."""

import functools
from collections.abc import Sequence

import cv2

from mien.arrays import Grey
from mien.face.detector import SMALLEST_FACE, WHOLE_VIEW, Detector, is_new
from mien.face.geometry import REGION_MARGIN, Face, Region
from mien.face.landmarks import Landmarker
from mien.face.tracker import Tracker
from mien.folder import SHIPPED, read_folder

_WANTED_FACE = 32
"""Searches aim to find faces down to this many pixels wide."""
_CLOSE_VIEW, _CLOSEST_VIEW = 576, 1152
"""Longest detector inputs; they bound the time and memory that a huge photo can take."""
_CROP_MARGIN = 1.45


class FaceFinder:
    def __init__(self) -> None:
        # Parallelism comes from workers; on images this small OpenCV's pool only adds CPU time.
        cv2.setNumThreads(1)
        files = read_folder(SHIPPED / "face").files
        self.detector = Detector(files["detector.onnx"])
        self.landmarker = Landmarker(files["landmarks.onnx"])
        self.tracker = Tracker(files["tracker.onnx"])

    def follow(self, image: Grey, regions: Sequence[Region], *, quickly: bool) -> list[Face]:
        """The faces that are still near where they were expected. `quickly` allows a fit with no mesh."""
        faces: list[Face] = []
        for region in regions:
            tracked = self.tracker.fit(image, region) if quickly else None
            _keep_if_new(tracked or self.landmarker.fit(image, region), faces)
        return faces

    def search(
        self, image: Grey, limit: int, known: Sequence[Face] = (), *, closely: bool = True
    ) -> tuple[list[Face], int]:
        """Up to `limit` further faces, largest first, and how many more the detector saw."""
        faces, ignored = list(known), 0
        for region in sorted(self._propose(image, closely), key=lambda region: -region.size):
            if not is_new(region, [face.region for face in faces]):
                continue
            if len(faces) - len(known) < limit:
                _keep_if_new(self.landmarker.fit(image, region), faces)
            else:
                ignored += 1
        return sorted(faces[len(known) :], key=lambda face: -face.region.size), ignored

    def fit_crop(self, image: Grey) -> Face:
        """The face that fills `image`. The caller vouches for it, so the best fit is taken however unsure."""
        height, width = image.shape
        start = Region((width - 1) / 2, (height - 1) / 2, _CROP_MARGIN * max(height, width), 0.0)
        return self.landmarker.fit(image, start) or self.landmarker.fit_once(image, start)[0]

    def _propose(self, image: Grey, closely: bool) -> list[Region]:
        regions = self.detector.detect(image)
        enough = round(max(image.shape) * SMALLEST_FACE / _WANTED_FACE)
        seen = WHOLE_VIEW
        for view in (min(enough, _CLOSE_VIEW), min(enough, _CLOSEST_VIEW)) if closely else ():
            if view < 1.25 * seen:
                continue
            # The closest view is dear, so it is kept for pictures whose faces are all small or missing.
            large = 4 * REGION_MARGIN * SMALLEST_FACE * max(image.shape) / seen
            if view > _CLOSE_VIEW and regions and all(region.size > large for region in regions):
                break
            regions += [region for region in self.detector.detect(image, view) if is_new(region, regions)]
            seen = view
        return regions


@functools.cache
def shared_finder() -> FaceFinder:
    """One finder for the process: it keeps no state between frames, and any thread may call it."""
    return FaceFinder()


def _keep_if_new(face: Face | None, faces: list[Face]) -> None:
    if face is not None and is_new(face.region, [other.region for other in faces]):
        faces.append(face)
