"""Fills in a face's result, for stills and sequences alike."""

from mien.actions import ACTIONS
from mien.arrays import Floats
from mien.face.points import POINT_NAMES
from mien.labels import valence_of
from mien.model import Model
from mien.pipeline.observe import ObservedFace
from mien.results import BaselineStatus, FaceResult, Verdict


def report_face(
    model: Model,
    face: ObservedFace,
    *,
    face_id: int,
    label: int,
    embedding: Floats,
    likelihood: Floats,
    posterior: Floats,
    intensity: float,
    actions: Floats | None,
    baseline: BaselineStatus,
    verdict: Verdict,
    points: bool,
    gestures: dict[str, float] | None = None,
) -> FaceResult:
    beliefs = model.by_label(posterior)
    return FaceResult(
        id=face_id,
        label=model.labels[label],
        intensity=round(intensity, 3),
        box=face.box,
        pose=face.pose,
        quality=face.quality,
        baseline=baseline,
        posterior=beliefs,
        valence=valence_of(beliefs),
        actions=None if actions is None else dict(zip(ACTIONS, _rounded(actions, 3), strict=True)),
        likelihood=model.by_label(likelihood),
        gestures=gestures or {},
        embedding=_rounded(embedding, 4),
        points=_key_points(face) if points else None,
        verdict=verdict,
    )


def _key_points(face: ObservedFace) -> dict[str, tuple[float, float]]:
    places = face.fit.points.round(1).tolist()
    return {name: (x, y) for name, (x, y, _) in zip(POINT_NAMES, places, strict=True)}


def _rounded(values: Floats, digits: int) -> list[float]:
    # In single precision a rounded number would still be written with all its digits.
    rounded: list[float] = values.astype(float, copy=False).round(digits).tolist()
    return rounded
