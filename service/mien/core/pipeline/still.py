"""Pictures that stand alone: a still to analyse, or a face at rest."""

from dataclasses import replace

from mien.core.actions import ACTIONS
from mien.core.arrays import Grey
from mien.core.face.finder import shared_finder
from mien.core.features.extractor import Extractor
from mien.core.model import Model
from mien.core.options import StillChoices
from mien.core.pipeline.observe import ObservedFace, ObservedFrame, Plan, describe, observe
from mien.core.pipeline.report import Belief, report_face
from mien.core.results import FaceResult, FrameResult, SessionVerdict, Verdict
from mien.core.temporal.baseline import RestingFace
from mien.core.temporal.levels import against_rest
from mien.errors import InvalidRequestError, NoFaceError

_BROAD_SMILE = 0.45
"""A level that no resting face reaches, though its mouth may turn up."""


def observe_still(extractor: Extractor, image: Grey, options: StillChoices) -> ObservedFrame:
    plan = Plan(expected=[], max_faces=options.max_faces, area=options.within)
    if not options.cropped:
        frame = observe(extractor, image, plan)
        if frame.faces or not (lying := shared_finder().lying_faces(image)[: options.max_faces]):
            return frame
        expected = [region.scaled(1 / image.shape[1]) for region in lying]
        return observe(extractor, image, replace(plan, expected=expected, search=False))
    face = describe(extractor, image, shared_finder().fit_crop(image))
    return ObservedFrame(width=image.shape[1], height=image.shape[0], faces=[face], ignored=0, plan=plan)


def report_still(
    model: Model, frame: ObservedFrame, options: StillChoices, rest: RestingFace | None = None
) -> FrameResult:
    """`rest` is the baseline of the largest face."""
    largest_first = sorted(frame.faces, key=lambda face: -face.box.width * face.box.height)
    faces = [
        _read(model, face, face_id, options, rest if face_id == 1 else None)
        for face_id, face in enumerate(largest_first, start=1)
    ]
    return FrameResult(
        seq=0,
        timestamp_ms=0.0,
        frame_index=0,
        width=frame.width,
        height=frame.height,
        dropped=0,
        faces_ignored=frame.ignored or 0,
        faces=faces,
        events=[],
        verdict=SessionVerdict.of(faces[0].verdict, face_id=1) if faces else None,
    )


def observe_resting_face(model: Model, image: Grey) -> RestingFace:
    check_takes_baseline(model)
    faces = observe_still(model.extractor, image, StillChoices(max_faces=2)).faces
    if not faces:
        raise NoFaceError("No face was found. A baseline is a picture of one face at rest.")
    if len(faces) > 1:
        raise InvalidRequestError(
            "The picture holds several faces. A baseline shows exactly one; hide the others."
        )
    if not faces[0].readable:
        raise InvalidRequestError(
            "The face is covered or turned far away. A baseline shows it bare, and facing the camera."
        )
    return checked_rest(resting_face(model, faces[0]))


def checked_rest(rest: RestingFace) -> RestingFace:
    """Refuses a broad smile, which would hide every other. A stern or sad face may really rest so."""
    if rest.actions and rest.actions[ACTIONS.index("smile")] >= _BROAD_SMILE:
        raise InvalidRequestError("The face is smiling broadly. A baseline shows it relaxed, with no smile.")
    return rest


def resting_face(model: Model, face: ObservedFace) -> RestingFace:
    return RestingFace(
        model.with_actions(face.embedding(model), face.actions).tolist(),
        face.actions.astype(float).round(4).tolist(),
        face.region,
        face.turn,
    )


def check_takes_baseline(model: Model) -> None:
    if model.neutral is None:
        raise InvalidRequestError("This model has no neutral class, so it cannot use a baseline.")


def _read(
    model: Model, face: ObservedFace, face_id: int, options: StillChoices, rest: RestingFace | None
) -> FaceResult:
    embedding, actions = face.embedding(model), face.actions
    if rest:
        embedding = model.relative_to(
            model.with_actions(embedding, actions),
            rest.point,
            steadiness=rest.likeness(face.turn),
        )
        actions = against_rest(actions, rest.actions)
    likelihood = model.evidence(embedding, face.view)
    posterior = model.filter.still(likelihood)
    label = int(posterior.argmax())
    share = float(face.readable)
    return report_face(
        model,
        face,
        Belief(embedding, likelihood, posterior, "given" if rest else "absent"),
        face_id=face_id,
        label=label,
        time_ms=dict.fromkeys(model.labels, 0.0),
        intensity=model.intensity(embedding, posterior, actions) if face.readable else 0.0,
        actions=actions if options.actions else None,
        verdict=Verdict(model.labels[label], round(float(posterior[label]) * share, 4), share),
        points=options.points,
    )
