"""Makes a definition from the action levels of a few pictures."""

from collections.abc import Iterator, Mapping

import numpy as np

from mien.core.actions import ACTIONS
from mien.core.gestures.attempt import THRESHOLD
from mien.core.gestures.definitions import DEFAULT_HOLD_MS, EYES, EYES_CLOSED_MS, Gesture
from mien.core.gestures.matching import LIPS, LIPS_WEIGHT, Levels, match_of, resemblance, without_blink
from mien.errors import InvalidRequestError

Pictures = Mapping[str, Levels]
"""The levels of each against the teacher's rest, by its place in the request."""

_LIKENESS = 0.6
"""Chosen, like the next three, on the tuning half of CK+ in `benchmarks/gestures`."""
_STRENGTH = 0.3
"""Of the examples. Whoever teaches a gesture makes it more strongly than those who use it."""
_FAINTEST = 0.15
"""Resting faces drift by less than this."""
_LOWEST_MARK = 0.12
_NEGLIGIBLE = 0.05
"""Of the strongest action. Weaker ones would only make the definition longer."""
_SHUT = 0.65
"""The level of an eye that is shut, and not merely narrowed."""
_CLEARLY_MORE = 0.3
"""An action that is this much higher in another face than in any example can rule that face out."""
_SMALLEST_GAP = 0.1
"""In likeness or strength, between the examples and what must not trigger the gesture."""
_MARGIN = 0.9
"""A picture that must not trigger it stays under this share of the threshold, to leave room for noise."""
_RESTING = dict.fromkeys(ACTIONS, 0.0)
_SPEECH = [{"lips_part": 0.8, "jaw_drop": 0.35}, {"lips_part": 0.6}, {"lips_part": 0.3, "pucker": 0.2}]
"""What calm speech can keep up for longer than a syllable."""
_NOT_QUITE_SHUT = [dict.fromkeys(EYES, 0.45), *({eye: 1.0} for eye in EYES)]
"""Looking down, and winks."""
_LONGER_THAN_A_SYLLABLE_MS, _LONGER_THAN_A_WORD_MS = 400, 1000


def teach(name: str, *, rest: Pictures, examples: Pictures, others: Pictures) -> Gesture:
    shown = list(examples.values())
    gesture = _first_draft(name, shown)
    matching = [levels for levels in shown if match_of(gesture, levels) >= THRESHOLD]
    if 2 * len(matching) <= len(shown):
        raise InvalidRequestError(
            "examples: most of them must show the same gesture. Hold it while each picture is taken."
        )
    for place, levels in {**rest, **others}.items():
        if not _shut_out(gesture, levels, matching):
            raise InvalidRequestError(
                f"{place}: it cannot be told from the examples. Leave it out, or make the gesture clearer."
            )
    for levels in _SPEECH:
        if not _shut_out(gesture, _RESTING | levels, matching):
            gesture["hold_ms"] = _LONGER_THAN_A_WORD_MS
    if all(eye in gesture["actions"] for eye in EYES):
        for levels in _NOT_QUITE_SHUT:
            _shut_out(gesture, _RESTING | levels, matching)
    return gesture


def _first_draft(name: str, examples: list[Levels]) -> Gesture:
    typical: Levels = {action: float(np.median([each[action] for each in examples])) for action in ACTIONS}
    # Eyes that only narrow do so differently in everyone.
    shuts_eyes = all(typical[eye] >= _SHUT for eye in EYES)
    if not shuts_eyes:
        typical = without_blink(typical)
        typical = {**typical, **{eye: 0.0 for eye in EYES if typical[eye] < _FAINTEST}}
    strongest = max(level * (LIPS_WEIGHT if action == LIPS else 1) for action, level in typical.items())
    if strongest < _FAINTEST:
        raise InvalidRequestError(
            "examples: they cannot be told from rest. Make the gesture more clearly, with the brows, eyes, "
            "nose or mouth; the tongue, the hands and the turn of the head are not measured."
        )
    pattern = {
        action: level
        for action, level in sorted(typical.items(), key=lambda each: -each[1])
        if level >= _NEGLIGIBLE * strongest
    }
    spoken = {action for look in _SPEECH for action in look}
    is_like_speech = 2 * sum(typical[action] for action in spoken) > sum(typical.values())
    hold_ms = _LONGER_THAN_A_SYLLABLE_MS if is_like_speech else DEFAULT_HOLD_MS
    return Gesture(
        name=name,
        actions=_scaled(pattern, max(_STRENGTH, _LOWEST_MARK / strongest)),
        likeness=_LIKENESS,
        hold_ms=EYES_CLOSED_MS if shuts_eyes else hold_ms,
    )


def _shut_out(gesture: Gesture, other: Levels, examples: list[Levels]) -> bool:
    """Narrows `gesture` until `other` does not match, in the way that costs the examples least.

    Returns whether that could be done. `examples` all still match.
    """
    if match_of(gesture, other) >= _MARGIN * THRESHOLD:
        for narrower in _narrowings(gesture, other, examples):
            if all(match_of(narrower, each) >= THRESHOLD for each in examples):
                gesture.update(narrower)
                break
    return match_of(gesture, other) < THRESHOLD


def _narrowings(gesture: Gesture, other: Levels, examples: list[Levels]) -> Iterator[Gesture]:
    """Rule out an action that only `other` has; failing that, ask for more likeness or more strength."""
    highest = {action: max(each[action] for each in examples) for action in ACTIONS}
    extra = max(ACTIONS, key=lambda action: other[action] - highest[action])
    if other[extra] - highest[extra] >= _CLEARLY_MORE and extra not in gesture["actions"]:
        below, limit = gesture.get("below", {}), round((other[extra] + highest[extra]) / 2, 2)
        yield gesture | {"below": below | {extra: min(limit, below.get(extra, 1))}}
    pattern = gesture["actions"]
    theirs, ours = resemblance(pattern, other), [resemblance(pattern, each) for each in examples]
    likeness, strength = min(each.likeness for each in ours), min(each.strength for each in ours)
    likeness_gap, strength_gap = likeness - theirs.likeness, 1 - theirs.strength / strength
    if likeness_gap >= max(strength_gap, _SMALLEST_GAP):
        stricter = round(_just_past(theirs.likeness, likeness), 2)
        yield gesture | {"likeness": max(gesture["likeness"], stricter)}
    elif strength_gap >= _SMALLEST_GAP:
        yield gesture | {"actions": _scaled(pattern, max(_just_past(theirs.strength, strength), 1))}


def _just_past(other: float, examples: float) -> float:
    """Nearer the other, since other people make the gesture less exactly than the examples do."""
    return other + (examples - other) / 3


def _scaled(pattern: Levels, factor: float) -> dict[str, float]:
    return {action: min(max(round(factor * level, 2), 0.01), 1) for action, level in pattern.items()}
