"""Fills in a face's result, for stills and sequences alike."""

from typing import NamedTuple

from mien.core.actions import ACTIONS
from mien.core.arrays import Floats
from mien.core.face.points import POINT_NAMES
from mien.core.labels import valence_of
from mien.core.model import Model
from mien.core.pipeline.observe import ObservedFace
from mien.core.results import BaselineStatus, FaceResult, Gaze, Verdict


class Belief(NamedTuple):
    """What a model makes of a face in one frame."""

    embedding: Floats
    likelihood: Floats
    posterior: Floats
    baseline: BaselineStatus
    speaking: float | None = None


def report_face(
    model: Model,
    face: ObservedFace,
    belief: Belief,
    *,
    face_id: int,
    label: int,
    intensity: float,
    actions: Floats | None,
    verdict: Verdict,
    points: bool,
    time_ms: dict[str, float],
    peak_ms: float | None = None,
    gestures: dict[str, float] | None = None,
    on_screen: bool | None = None,
) -> FaceResult:
    beliefs = model.by_label(belief.posterior)
    return FaceResult(
        id=face_id,
        label=model.labels[label],
        intensity=round(intensity, 3),
        box=face.box,
        pose=face.pose,
        quality=face.quality,
        readable=face.readable,
        speaking=belief.speaking,
        gaze=_gaze(face),
        on_screen=on_screen,
        baseline=belief.baseline,
        posterior=beliefs,
        valence=valence_of(beliefs),
        actions=None if actions is None else dict(zip(ACTIONS, _rounded(actions, 3), strict=True)),
        likelihood=model.by_label(belief.likelihood),
        gestures=gestures or {},
        embedding=_rounded(belief.embedding, 4),
        points=_key_points(face) if points else None,
        verdict=verdict,
        time_ms=time_ms,
        peak_ms=peak_ms,
    )


def _gaze(face: ObservedFace) -> Gaze | None:
    if face.eyes is None:
        return None
    return Gaze(round(face.pose.yaw + face.eyes[0], 1), round(face.pose.pitch + face.eyes[1], 1))


def _key_points(face: ObservedFace) -> dict[str, tuple[float, float]]:
    places = face.fit.points.round(1).tolist()
    return {name: (x, y) for name, (x, y, _) in zip(POINT_NAMES, places, strict=True)}


def _rounded(values: Floats, digits: int) -> list[float]:
    # In single precision a rounded number would still be written with all its digits.
    rounded: list[float] = values.astype(float, copy=False).round(digits).tolist()
    return rounded
