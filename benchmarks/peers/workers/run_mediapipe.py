"""MediaPipe's face mesh in video mode: one face, whose detector runs only once tracking is lost."""

from mediapipe.python.solutions.face_mesh import FaceMesh  # type: ignore[import-not-found]
from serve import Face, Pixels, serve

tracker = FaceMesh(static_image_mode=False, max_num_faces=1, refine_landmarks=False)


def find_faces(rgb: Pixels) -> list[Face]:
    # A lone face needs no area, and reading its 468 points in Python would be charged to the tracker.
    return [Face(area=0.0, scores={}) for _ in tracker.process(rgb).multi_face_landmarks or ()]


serve(find_faces, bgr=False)
