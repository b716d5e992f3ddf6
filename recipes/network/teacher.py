"""MediaPipe's face landmarker, as the teacher of the actions that it reads well."""

import hashlib
from pathlib import Path

import cv2
import mediapipe
import numpy as np

from mien.core.actions import ACTIONS
from mien.core.arrays import Floats, Grey
from mien.core.face.alignment import warp
from mien.core.face.geometry import Face
from mien.core.labels import LABELS
from recipes.network.faces import RealFace
from recipes.network.units import parting_level

Scores = dict[str, float]
"""The teacher's blendshapes, and the gaps between the lips and between each eye's lids, in eye spans."""

_SHA256 = "64184e229b263107bc2b804c6625db1341ff2bb731874b0bcc2fe6544e0bc9ff"
_SIDE, _MARGIN = 192, 1.15
_WEAK = 0.1
"""The trust in a unit that the teacher misses. With more, the network sees it only on drawn faces."""
_GAPS = {"lipGap": (13, 14), "lidGapLeft": (386, 374), "lidGapRight": (159, 145), "mouthWidth": (61, 291)}


class Teacher:
    def __init__(self, task: Path) -> None:
        model = task.read_bytes()
        if hashlib.sha256(model).hexdigest() != _SHA256:
            raise ValueError(f"{task} is not MediaPipe's face_landmarker.task, whose SHA-256 is {_SHA256}.")
        tasks = mediapipe.tasks
        options = tasks.vision.FaceLandmarkerOptions(
            tasks.BaseOptions(model_asset_buffer=model), output_face_blendshapes=True
        )
        self._landmarker = tasks.vision.FaceLandmarker.create_from_options(options)

    def __call__(self, real: RealFace) -> tuple[Floats, Floats]:
        return taught_levels(self.read(real.image, real.face), real.label)

    def read(self, image: Grey, face: Face) -> Scores | None:
        """None if the teacher sees no face there."""
        to_image = face.region._replace(size=_MARGIN * face.region.size).to_image(_SIDE)
        crop = cv2.cvtColor(warp(image, to_image, (_SIDE, _SIDE)), cv2.COLOR_GRAY2RGB)
        result = self._landmarker.detect(mediapipe.Image(mediapipe.ImageFormat.SRGB, crop))
        if not result.face_blendshapes:
            return None
        mesh = np.array([(point.x, point.y, point.z) for point in result.face_landmarks[0]])
        scores = {shape.category_name: shape.score for shape in result.face_blendshapes[0]} | gaps(mesh)
        return with_both_sides(scores)


def with_both_sides(scores: Scores) -> Scores:
    """Adds the mean of each pair, such as `browDown` for `browDownLeft` and `browDownRight`."""
    pairs = (name.removesuffix("Left") for name in scores if name.endswith("Left"))
    return scores | {name: (scores[f"{name}Left"] + scores[f"{name}Right"]) / 2 for name in pairs}


def gaps(mesh: Floats) -> Scores:
    span = np.linalg.norm(mesh[[33, 133]].mean(0) - mesh[[362, 263]].mean(0))
    return {name: float(np.linalg.norm(mesh[a] - mesh[b]) / span) for name, (a, b) in _GAPS.items()}


def taught_levels(scores: Scores | None, label: Floats) -> tuple[Floats, Floats]:
    """The level of each of ACTIONS on a real face, and how far each can be trusted, from 0 to 1.

    The teacher is blind to some units and takes a person's build for others. The face's expression, `label`,
    makes up for part of that: a calm face wrinkles no nose, and low brows on it are just how it is built.
    """
    if scores is None:
        return np.zeros(len(ACTIONS), np.float32), np.zeros(len(ACTIONS), np.float32)

    def level(name: str, *points: float) -> float:
        """A score on a scale from 0 to 1 on which `points` are evenly spaced."""
        return float(np.interp(scores[name], points, np.linspace(0, 1, len(points))))

    share = dict(zip(LABELS, label.tolist(), strict=True))
    hostile, troubled = share["anger"] + share["disgust"], share["fear"] + share["sadness"]
    pleasant, moved = max(1 - hostile - troubled, 0), 1 - 0.6 * share["neutral"]
    # The smile's own score is nearly full at an ordinary smile; bared teeth tell the broad one from it.
    smile = level("mouthSmile", 0.1, 0.5, 0.95) * (0.75 + 0.25 * level("mouthUpperUp", 0.1, 0.8))
    smile *= 0.3 + 0.7 * pleasant
    # The teacher seldom tells one eye from the other, and takes eyes narrowed by a laugh for shut ones.
    shut = min(level("eyeBlink", 0.2, 0.62), 1 - level("lidGap", 0.04, 0.13))
    narrowed = share["joy"] + hostile
    closure = (shut * (1 - 0.5 * narrowed), 1 - 0.7 * narrowed * shut)
    frown = max(level("browDown", 0.2, 0.7) * moved * (1 - share["joy"]), 0.5 * hostile)
    squint = level("eyeSquint", 0.35, 0.75) * moved * (1 - 0.8 * smile) * (1 - shut)
    pucker = level("mouthPucker", 0.3, 0.97) * (1 - level("mouthWidth", 0.62, 0.8))
    droop = max(level("mouthFrown", 0.02, 0.3) * (1 - pleasant), 0.3 * share["sadness"])
    rolled = (level("mouthRollLower", 0.05, 0.4) + level("mouthRollUpper", 0.03, 0.4)) / 2
    pairs = {
        "inner_brow_raise": (level("browInnerUp", 0.08, 0.3, 0.8) * moved, 1 - 0.7 * share["sadness"]),
        "outer_brow_raise": (level("browOuterUp", 0.1, 0.35, 0.8) * moved, 1),
        "brow_lower": (frown, 0.25 * (1 - troubled)),
        "eye_widen": (level("eyeWide", 0.02, 0.07, 0.25) * moved, 1),
        "cheek_raise": (smile * (0.4 + 0.6 * level("eyeSquint", 0.2, 0.6)), 0.6 * pleasant),
        "lid_tighten": (squint, _WEAK),
        "nose_wrinkle": (0.8 * share["disgust"], _WEAK + 0.4 * share["joy"]),
        "upper_lip_raise": (level("mouthUpperUp", 0.03, 0.5) * (1 - share["joy"]), _WEAK),
        "smile": (smile, 1),
        "lip_corner_depress": (droop, _WEAK * pleasant),
        "chin_raise": (level("mouthShrugLower", 0.15, 0.7) * moved, _WEAK / 2),
        "pucker": (0.25 * pucker, _WEAK * (1 - pucker)),
        "lip_stretch": (level("mouthStretch", 0.05, 0.5) * (1 - share["joy"] - share["neutral"]), 0.7),
        "lip_press": (rolled, _WEAK / 2 * (1 - share["anger"])),
        "lips_part": (parting_level(scores["lipGap"]), 1),
        "jaw_drop": ((level("jawOpen", 0.12, 0.7) * level("lipGap", 0.1, 0.5)) ** 0.5, 1),
        "left_eye_close": closure,
        "right_eye_close": closure,
    }
    levels, trust = np.array([pairs[name] for name in ACTIONS], np.float32).T
    return levels, trust
