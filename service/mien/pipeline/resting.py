"""Reads a followed face against its owner's rest, which is given, or is looked for meanwhile."""

from typing import Protocol

from mien.arrays import Floats
from mien.model import Model
from mien.pipeline.observe import ObservedFace
from mien.results import BaselineStatus
from mien.temporal.baseline import FoundBaseline, RestingFace
from mien.temporal.gain import Stillness, alignment
from mien.temporal.rest import SteadyRest, could_be_rest


class Followed(Protocol):
    posterior: list[float]
    given: RestingFace | None
    found: FoundBaseline
    stillness: Stillness


def against_baseline(
    model: Model, track: Followed, face: ObservedFace, seconds: float, *, search: bool
) -> tuple[Floats, BaselineStatus]:
    """The face's place on the manifold, in a frame that counts for so many `seconds`."""
    embedding = model.project(face.features)
    point, turn = model.with_actions(embedding, face.actions), (face.pose.yaw, face.pose.pitch)
    stillness = 1.0
    if model.gain > 1 and face.actions is not None:
        stillness = track.stillness.follow(point, face.actions, seconds)
    if given := track.given:
        return model.relative_to(point, given.point, 1.0, stillness * given.likeness(turn)), "given"
    if search and "covered" not in face.quality:
        _look_for_baseline(model, track, face, embedding, point, seconds)
    found = track.found
    if found.point is None:
        return embedding, "absent"
    steadiness = stillness * alignment(turn, found.turn)
    return model.relative_to(point, found.point, found.trust, steadiness), "found"


def _look_for_baseline(
    model: Model, track: Followed, face: ObservedFace, embedding: Floats, point: Floats, seconds: float
) -> None:
    found, finder = track.found, model.baseline_finder
    if finder is None or model.neutral is None:
        return
    so_far = track.posterior[model.neutral] if track.posterior else 1.0
    if found.point is None and isinstance(finder, SteadyRest) and not could_be_rest(face.actions, so_far):
        return
    found.unsearched_s += seconds
    if found.point is None or found.unsearched_s >= finder.every_s:
        turn = face.pose.yaw, face.pose.pitch
        finder.observe(found, point, model.neutrality(embedding), found.unsearched_s, turn)
        found.unsearched_s = 0.0
