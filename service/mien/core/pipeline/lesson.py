"""Teaches a gesture from pictures."""

from collections.abc import Mapping

import numpy as np

from mien.core.arrays import Floats, Grey
from mien.core.features.extractor import Extractor
from mien.core.gestures.definitions import Gesture
from mien.core.gestures.lesson import PARTS, part_of
from mien.core.gestures.matching import by_action
from mien.core.gestures.teaching import teach
from mien.core.options import StillChoices
from mien.core.pipeline.gesturing import shows_actions
from mien.core.pipeline.observe import ObservedFace
from mien.core.pipeline.still import observe_still
from mien.core.temporal.levels import against_rest
from mien.errors import InvalidRequestError, NoFaceError


def observe_teacher(image: Grey) -> ObservedFace:
    """No model is needed, since all have the same actions."""
    faces = observe_still(Extractor(), image, StillChoices(max_faces=2)).faces
    if not faces:
        raise NoFaceError("No face was found. Each picture shows the one person who teaches the gesture.")
    if len(faces) > 1:
        raise InvalidRequestError(
            "The picture holds several faces. Crop it to the one who teaches the gesture."
        )
    return faces[0]


def teach_from(name: str, faces: Mapping[str, ObservedFace]) -> Gesture:
    """`faces` are by their places in the lesson. Those that could start no gesture teach none either."""
    parts = {
        part: {
            place: face.actions
            for place, face in faces.items()
            if part_of(place) == part and shows_actions(face)
        }
        for part in PARTS
    }
    for part in ("rest", "examples"):
        if not parts[part]:
            raise InvalidRequestError(
                f"{part}: the face is covered or turned away in every picture. Face the camera, with nothing "
                "in front."
            )
    return teach_from_levels(name, parts)


def teach_from_levels(name: str, parts: Mapping[str, Mapping[str, Floats]]) -> Gesture:
    """`parts` holds the network's own levels, by part and place."""
    rest = np.median(list(parts["rest"].values()), axis=0).tolist()
    moved = {
        part: {place: by_action(against_rest(levels, rest)) for place, levels in pictures.items()}
        for part, pictures in parts.items()
    }
    return teach(name, **moved)
