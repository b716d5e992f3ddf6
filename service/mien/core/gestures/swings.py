"""Recognises nods and shakes: swings of the head that follow one another without a pause."""

from dataclasses import dataclass

from mien.core.gestures.attempt import THRESHOLD, Attempt, FrameTime
from mien.core.gestures.definitions import HeadGesture

_ONWARDS, _BACK = 0.7, 2.5
"""Degrees that the head must go on, or come back, for it to be more than the noise of a fit."""
_SHORTEST_RETURN = 0.4
"""Of the first swing. A head that turns quickly overshoots, and comes back by less than this."""
_ASLANT = 0.7
"""A swing is at least this share of the movement about the other axis, or it is a side effect of that."""
_LONGEST_SWING_S = 0.75
_PAUSE_S = 0.3
"""Someone who turns to look at something stays at least this long."""
_LONGEST_GAP_S = 0.35
"""A whole swing could hide between frames that are further apart."""


@dataclass(slots=True)
class Swings(Attempt):
    """The swing under way, and the run of swings before it. Angles are in degrees."""

    angle: float = 0.0
    """Where the head last moved to."""
    other_angle: float = 0.0
    """About the other axis, at that time."""
    still_s: float = 0.0
    swing: float = 0.0
    """Signed."""
    swing_s: float = 0.0
    swing_across: float = 0.0
    """How far the head went about the other axis meanwhile."""
    swing_ms: float = 0.0
    count: int = 0
    last_swing: float = 0.0
    retraced: float = 0.0
    """How far the swings of the run went back over those before them."""

    def follow(
        self, gesture: HeadGesture, angle: float, other_angle: float, time: FrameTime, *, is_clear: bool
    ) -> bool:
        """Returns whether the run goes on."""
        if time.gap_s > _LONGEST_GAP_S or not is_clear:
            self.angle, self.other_angle, self.swing = angle, other_angle, 0.0
            return False
        moved = angle - self.angle
        turns_back = moved * self.swing < 0
        if abs(moved) < (_BACK if turns_back else _ONWARDS):
            self.still_s += time.gap_s
            if self.still_s > _PAUSE_S:
                self.swing, self.other_angle = 0.0, other_angle
            return bool(self.swing)
        goes_on = True
        if turns_back or not self.swing:
            goes_on = self._turn(gesture, time)
        else:
            self.swing_s += self.still_s
        self.swing += moved
        self.swing_s += time.gap_s
        self.swing_across += other_angle - self.other_angle
        self.angle, self.other_angle, self.still_s = angle, other_angle, 0.0
        if not goes_on or self.swing_s > _LONGEST_SWING_S:
            return False
        if self._counts(gesture):
            self.end_ms, self.peak = time.timestamp_ms, max(self.peak, self.match(gesture))
            self.is_recognised = self.peak >= THRESHOLD
        return True

    def match(self, gesture: HeadGesture) -> float:
        """The threshold once there are enough swings and degrees, and 1 at twice as many."""
        count, retraced = self._with_this_swing() if self._counts(gesture) else (self.count, self.retraced)
        return min(THRESHOLD * count / gesture.swings, THRESHOLD * retraced / gesture.retraced, 1.0)

    def forget_run(self) -> None:
        """The swing under way may yet be the first of another."""
        self.count, self.last_swing, self.retraced = 0, 0.0, 0.0
        self.start_ms, self.peak, self.is_recognised = self.swing_ms, 0.0, False

    def _counts(self, gesture: HeadGesture) -> bool:
        if gesture.begins_downwards and not self.count and self.swing > 0:
            return False
        least = max(gesture.smallest, _ASLANT * abs(self.swing_across))
        if self.count == 1:
            least = max(least, _SHORTEST_RETURN * self.last_swing)
        return abs(self.swing) >= least and self.swing_s <= _LONGEST_SWING_S

    def _with_this_swing(self) -> tuple[int, float]:
        return self.count + 1, self.retraced + min(abs(self.swing), self.last_swing)

    def _turn(self, gesture: HeadGesture, time: FrameTime) -> bool:
        """Begin a new swing. Returns whether the last one belongs to the run."""
        if counted := self._counts(gesture):
            (self.count, self.retraced), self.last_swing = self._with_this_swing(), abs(self.swing)
        self.swing, self.swing_s, self.swing_across, self.swing_ms = 0.0, 0.0, 0.0, time.timestamp_ms
        return counted
