"""Recognises the gestures that are made of actions: those that are held, and brief ones like a blink."""

from dataclasses import dataclass

from mien.core.gestures.attempt import THRESHOLD, Attempt, FrameTime
from mien.core.gestures.definitions import DEFAULT_HOLD_MS, Gesture

RELEASE = 0.35
"""A gesture goes on down to this match, which an action has at 70% of its level."""
_LAPSE_S = 0.1
"""A shorter dip does not end a gesture, and a shorter gap does not break a hold."""
_UNEVEN, _RAGGED_S = 0.3, 0.11
"""By how much, and for how long, one action of a brief gesture may lead another. More is a wink."""
_ROUNDING_S = 0.002
"""Containers round times to the millisecond."""


@dataclass(slots=True)
class Hold(Attempt):
    """From the first frame that matches. Only time between two matching frames counts as held."""

    held_s: float = 0.0
    lapse_s: float = 0.0

    def follow(self, hold_s: float, match: float, time: FrameTime, *, is_clear: bool) -> bool:
        """Returns whether it goes on."""
        if self.is_recognised:
            return self._keep(match, time)
        if match < THRESHOLD or not is_clear:
            return False
        if not self.peak or time.gap_s > time.own_s + _LAPSE_S:
            self.start_ms, self.held_s = time.timestamp_ms, 0.0
        else:
            self.held_s += time.own_s
        self.end_ms, self.peak = time.timestamp_ms, max(self.peak, match)
        self.is_recognised = self.held_s + _ROUNDING_S >= hold_s
        return True

    def _keep(self, match: float, time: FrameTime) -> bool:
        if match >= RELEASE:
            self.end_ms, self.peak, self.lapse_s = time.timestamp_ms, max(self.peak, match), 0.0
            return True
        if not self.lapse_s:
            self.end_ms = time.changed_ms
        self.lapse_s += time.gap_s
        return self.lapse_s + _ROUNDING_S < _LAPSE_S


@dataclass(slots=True)
class BriefHold(Attempt):
    """A gesture with `max_ms`, from when its first action rises until its last has fallen."""

    lasted_s: float | None = None
    matched_s: float = 0.0
    ragged_s: float = 0.0
    is_spoiled: bool = False
    """It lasted too long, or some of it was not seen."""

    def follow(
        self, gesture: Gesture, match: float, strongest: float, time: FrameTime, *, is_clear: bool
    ) -> bool:
        """Returns whether it goes on. It can only be recognised as it ends."""
        longest_s = gesture["max_ms"] / 1000 + _ROUNDING_S
        self.lasted_s = 0.0 if self.lasted_s is None else self.lasted_s + time.gap_s
        self.is_spoiled |= not is_clear or max(self.lasted_s, time.gap_s) > longest_s
        self.end_ms, self.peak = time.changed_ms, max(self.peak, match)
        if match >= RELEASE:
            self.matched_s += time.own_s
        if strongest - match >= _UNEVEN:
            self.ragged_s += time.own_s
        if strongest >= RELEASE:
            return True
        self.is_recognised = (
            not self.is_spoiled
            and self.peak >= THRESHOLD
            and self.ragged_s <= _RAGGED_S
            and self.matched_s + _ROUNDING_S >= hold_s_of(gesture)
        )
        return False


def hold_s_of(gesture: Gesture) -> float:
    return gesture.get("hold_ms", DEFAULT_HOLD_MS) / 1000
