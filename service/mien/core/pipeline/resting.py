"""Reads a followed face against its owner's rest, which is given, or is looked for meanwhile."""

from typing import Protocol

from mien.core.actions import ACTIONS
from mien.core.arrays import Floats
from mien.core.model import Model
from mien.core.pipeline.observe import ObservedFace
from mien.core.results import BaselineStatus
from mien.core.temporal.baseline import (
    MIN_NEUTRAL,
    FoundBaseline,
    RestingFace,
    SteadyRest,
    UsualFace,
    could_be_rest,
)
from mien.core.temporal.gain import Stillness, alignment

_EXPRESSIVE = slice(ACTIONS.index("lips_part"))
"""The actions from there on are speech and blinks."""
_TRUSTED = 0.5
_UNSTEADY_STRETCH = 0.06
"""The fit of a face in a stretched picture wanders, and so much halves the gain that would amplify that."""
_ACTIONS_IN_MOTION = 0.3
"""Brows and lips move all the time in talk, so their actions say less of an expression then."""
_IN_MOTION = 0.8
"""A talker's departures from their usual face are damped, since most are only words."""


class Followed(Protocol):
    posterior: list[float]
    given: RestingFace | None
    found: FoundBaseline
    stillness: Stillness
    usual: UsualFace


def against_baseline(
    model: Model,
    track: Followed,
    face: ObservedFace,
    speaking: float,
    seconds: float,
    weight: float,
    *,
    search: bool,
) -> tuple[Floats, BaselineStatus]:
    """The face's place on the manifold, in a frame of so many `seconds` whose quality gives it `weight`.

    A face that holds still is read against its rest, and one that talks or moves against its usual look.
    """
    embedding, usual = face.embedding(model), track.usual
    point = model.with_actions(embedding, face.actions)
    moving = embedding + _ACTIONS_IN_MOTION * (point - embedding)
    if face.readable:
        usual.observe(moving, face.actions, speaking, face.turn, seconds, model.plainness)
    # Glare comes and goes, so a rest is neither taken nor departed from behind it.
    liveliness, stillness = usual.liveliness, 1.0
    if model.gain > 1:
        stillness = (
            track.stillness.follow(point, face.actions, weight * seconds)
            * (1 - liveliness)
            * (not face.eyes_hidden)
            / (1 + (face.fit.stretch / _UNSTEADY_STRETCH) ** 2)
        )
    if given := track.given:
        return model.relative_to(point, given.point, stillness * given.likeness(face.turn)), "given"
    if not search or model.neutral is None:
        return embedding, "absent"
    if face.readable and not face.eyes_hidden:
        _look_for_baseline(model, track, face, embedding, point, weight * seconds)
    found, place = track.found, embedding
    if usual.point is not None:
        place = embedding + usual.trust * (model.rest + _IN_MOTION * (moving - usual.point) - embedding)
    if found.point is not None:
        at_rest = model.relative_to(point, found.point, stillness * alignment(face.turn, found.turn))
        if found.trust < 1:
            # Not towards `point`, whose actions mean something only beside a baseline's.
            at_rest = embedding + found.trust * (at_rest - embedding)
        place = at_rest + liveliness * (place - at_rest)
    return place, "found" if found.point is not None or usual.trust >= _TRUSTED else "absent"


def _look_for_baseline(
    model: Model, track: Followed, face: ObservedFace, embedding: Floats, point: Floats, seconds: float
) -> None:
    found, finder = track.found, model.baseline_finder
    if finder is None or model.neutral is None:
        return
    is_neutral_so_far = not track.posterior or track.posterior[model.neutral] == max(track.posterior)
    if (
        found.point is None
        and isinstance(finder, SteadyRest)
        and not could_be_rest(face.actions, is_neutral_so_far)
    ):
        return
    found.unsearched_s += seconds
    if found.point is None or found.unsearched_s >= finder.every_s:
        neutral = model.neutral_lead(embedding)
        if neutral < MIN_NEUTRAL and face.actions[_EXPRESSIVE].max() < model.settings.rest_below:
            neutral = MIN_NEUTRAL
        finder.observe(found, point, neutral, found.unsearched_s, face.turn)
        found.unsearched_s = 0.0
