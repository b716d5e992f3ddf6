"""What a model makes of one face at one moment, and the result that reports it."""

from dataclasses import dataclass

from mien.arrays import Floats
from mien.model import Model
from mien.pipeline.observe import Observation, Sighting
from mien.results import BaselineStatus, FaceResult, FrameResult, SessionVerdict, Verdict


@dataclass(slots=True)
class Reading:
    embedding: Floats
    likelihood: Floats
    posterior: Floats
    label: int
    intensity: float
    baseline: BaselineStatus

    def report(self, model: Model, face_id: int, seen: Observation, verdict: Verdict) -> FaceResult:
        return FaceResult(
            face_id,
            seen.box,
            model.labels[self.label],
            model.by_label(self.posterior),
            model.by_label(self.likelihood),
            self.embedding.round(4).tolist(),
            round(self.intensity, 3),
            seen.pose,
            seen.quality,
            self.baseline,
            verdict,
        )


def read_still(model: Model, embedding: Floats) -> Reading:
    likelihood = model.likelihood(embedding)
    posterior = model.filter.still(likelihood)
    intensity = model.intensity(embedding, posterior)
    return Reading(embedding, likelihood, posterior, int(posterior.argmax()), intensity, "absent")


def report_still(model: Model, sighting: Sighting) -> FrameResult:
    faces = []
    largest_first = sorted(sighting.observations, key=lambda seen: -seen.box.width * seen.box.height)
    for face_id, seen in enumerate(largest_first, start=1):
        reading = read_still(model, seen.embedding)
        verdict = Verdict(model.labels[reading.label], round(float(reading.posterior.max()), 4), 1.0)
        faces.append(reading.report(model, face_id, seen, verdict))
    overall = credit(faces[0].verdict, 1) if faces else None
    return FrameResult(0, 0.0, sighting.width, sighting.height, 0, sighting.ignored or 0, faces, [], overall)


def credit(verdict: Verdict, face_id: int) -> SessionVerdict:
    return SessionVerdict(verdict.label, verdict.confidence, verdict.share, face_id)
