"""One face's gestures: their scores frame by frame, and the events that they give."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from mien.core.gestures.attempt import THRESHOLD, Attempt, FrameTime, score_of
from mien.core.gestures.definitions import (
    EYES,
    EYES_AND_BROWS,
    Gesture,
    HeadGesture,
    LookAway,
    as_in_speech,
    name_of,
)
from mien.core.gestures.holds import BriefHold, Hold, hold_s_of
from mien.core.gestures.matching import Levels, match_of, strongest_part
from mien.core.gestures.presets import definition_of
from mien.core.gestures.swings import Swings
from mien.core.pipeline.clock import Step
from mien.core.pipeline.observe import ObservedFace
from mien.core.results import Event


def shows_actions(face: ObservedFace) -> bool:
    """Whether its action levels can be believed, which they cannot if it is turned away or covered."""
    return face.readable and "turned_away" not in face.quality


def _shows(face: ObservedFace, gesture: Gesture) -> bool:
    """Whether this view of the face could start the gesture."""
    marks = gesture["actions"]
    # A taught grin narrows the eyes a little too, but its strongest action is the mouth's.
    needed = [max(marks, key=marks.__getitem__)] if "likeness" in gesture else marks
    if face.eyes_hidden and not EYES_AND_BROWS.isdisjoint(needed):
        return False
    # The near eye of a turned face tells of a blink, but not of a wink.
    return face.readable if marks.keys() == set(EYES) else shows_actions(face)


class Conduct(NamedTuple):
    """What a face is doing, measured against its owner's habits."""

    levels: Levels
    degrees_away: float
    speaks: bool


@dataclass(slots=True)
class Gesturing:
    """Each attempt is kept under its gesture's name, and only while it lasts."""

    face_id: int
    seen_s: float | None = None
    seen_ms: float = 0.0
    holds: dict[str, Hold] = field(default_factory=dict)
    brief_holds: dict[str, BriefHold] = field(default_factory=dict)
    swings: dict[str, Swings] = field(default_factory=dict)
    never_absent: list[str] = field(default_factory=list)
    """The gestures that the face has matched in every frame. If faintly, that may be its build."""

    def advance(
        self,
        gestures: Iterable[str | Gesture],
        face: ObservedFace,
        conduct: Conduct,
        step: Step,
        events: list[Event],
    ) -> dict[str, float]:
        """Returns each gesture's score. What begins or ends with this frame is added to `events`."""
        time = FrameTime(
            timestamp_ms=step.timestamp_ms,
            changed_ms=min(self.seen_ms + step.own_ms, step.timestamp_ms),
            gap_s=math.inf if self.seen_s is None else step.now_s - self.seen_s,
            own_s=step.own_s,
        )
        self.seen_s, self.seen_ms = step.now_s, step.timestamp_ms
        scores = {}
        for gesture in map(definition_of, gestures):
            if isinstance(gesture, HeadGesture):
                asked = gesture._replace(retraced=gesture.retraced_in_speech) if conduct.speaks else gesture
                score = self._swing(asked, face, time, events)
            elif isinstance(gesture, LookAway):
                match = min(THRESHOLD * conduct.degrees_away / gesture.degrees, 1)
                score = self._hold(
                    gesture.name,
                    match,
                    gesture.hold_ms / 1000,
                    time,
                    events,
                    is_clear="covered" not in face.quality,
                )
            else:
                score = self._act(gesture, face, conduct, time, events)
            scores[name_of(gesture)] = round(score, 3)
        return scores

    def finish(self, events: list[Event]) -> None:
        """The face has left: end what is under way."""
        for name, attempt in (self.holds | self.swings).items():
            self._tell(name, attempt, events, was_recognised=attempt.is_recognised, goes_on=False)

    def _act(
        self, gesture: Gesture, face: ObservedFace, conduct: Conduct, time: FrameTime, events: list[Event]
    ) -> float:
        name, levels = gesture["name"], conduct.levels
        is_never_absent = self._is_never_absent(gesture, levels, is_first=time.gap_s == math.inf)
        if not (name in self.holds and self.holds[name].is_recognised):
            if conduct.speaks:
                gesture = as_in_speech(gesture)
            elif is_never_absent:
                gesture = {**gesture, "actions": as_in_speech(gesture)["actions"]}
        is_clear = _shows(face, gesture)
        if "max_ms" in gesture:
            return self._brief_hold(gesture, levels, time, events, is_clear=is_clear)
        return self._hold(
            name, match_of(gesture, levels), hold_s_of(gesture), time, events, is_clear=is_clear
        )

    def _is_never_absent(self, gesture: Gesture, levels: Levels, *, is_first: bool) -> bool:
        name = gesture["name"]
        if "in_speech" not in gesture or not (is_first or name in self.never_absent):
            return False
        # A level that wavers about its mark has not been absent.
        goes_on = match_of(gesture, levels) >= THRESHOLD / 2
        self.never_absent = [each for each in self.never_absent if each != name] + [name] * goes_on
        return goes_on

    def _hold(
        self, name: str, match: float, hold_s: float, time: FrameTime, events: list[Event], *, is_clear: bool
    ) -> float:
        if match < THRESHOLD and name not in self.holds:
            return score_of(match, None)
        hold = self.holds.pop(name, None) or Hold(time.timestamp_ms, time.timestamp_ms)
        was_recognised = hold.is_recognised
        if goes_on := hold.follow(hold_s, match, time, is_clear=is_clear):
            self.holds[name] = hold
        self._tell(name, hold, events, was_recognised=was_recognised, goes_on=goes_on)
        return score_of(match, hold if goes_on else None)

    def _brief_hold(
        self, gesture: Gesture, levels: Levels, time: FrameTime, events: list[Event], *, is_clear: bool
    ) -> float:
        name, match, strongest = gesture["name"], match_of(gesture, levels), strongest_part(gesture, levels)
        if strongest < THRESHOLD and name not in self.brief_holds:
            return score_of(match, None)
        hold = self.brief_holds.pop(name, None) or BriefHold(time.timestamp_ms, time.timestamp_ms)
        if goes_on := hold.follow(gesture, match, strongest, time, is_clear=is_clear):
            self.brief_holds[name] = hold
        self._tell(name, hold, events, was_recognised=False, goes_on=goes_on)
        return hold.peak if hold.is_recognised else score_of(match, None)

    def _swing(self, gesture: HeadGesture, face: ObservedFace, time: FrameTime, events: list[Event]) -> float:
        name, pose = gesture.name, face.pose
        angle, other_angle = (pose.pitch, pose.yaw) if gesture.axis == "pitch" else (pose.yaw, pose.pitch)
        swings = self.swings[name] = self.swings.get(name) or Swings(time.timestamp_ms, time.timestamp_ms)
        was_recognised = swings.is_recognised
        # A shake may well turn the face away, but a hand in front of it drags the fit about.
        goes_on = swings.follow(gesture, angle, other_angle, time, is_clear="covered" not in face.quality)
        self._tell(name, swings, events, was_recognised=was_recognised, goes_on=goes_on)
        if not goes_on:
            swings.forget_run()
        return score_of(swings.match(gesture), swings)

    def _tell(
        self, name: str, attempt: Attempt, events: list[Event], *, was_recognised: bool, goes_on: bool
    ) -> None:
        if not attempt.is_recognised:
            return
        confidence = round(attempt.peak, 3)
        if not was_recognised:
            events.append(Event("gesture_started", self.face_id, name, attempt.start_ms, confidence))
        if not goes_on:
            events.append(Event("gesture_ended", self.face_id, name, attempt.end_ms, confidence))
