"""Baselines: a person's own resting face, as a point on the manifold that their frames are read against.

A caller may give one (`RestingFace`). Otherwise a `BaselineFinder` looks for it among the calm frames:
`RestingMean`, `SteadyRest`, or the paper's own in `dfepdm`. While someone talks, their `UsualFace` stands in.
"""

import math
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import ClassVar, NamedTuple, Protocol

import numpy as np

from mien.core.actions import ACTIONS
from mien.core.arrays import Floats
from mien.core.face.geometry import Region
from mien.core.temporal.attention import Attention
from mien.core.temporal.gain import AHEAD, Turn, alignment, amplified

MIN_NEUTRAL = 0.5
"""Only a frame that looks this neutral without any baseline may become one, so a held smile never does."""
_FROM_ANOTHER_TIME = 0.5
"""A given baseline may have been taken in other light, and does not follow the face as a found one does."""
_MEMORY_S = 20.0
"""A baseline is the mean of at most so many seconds, so that it follows a slow change of light."""
_SETTLING_S = 0.2
"""After so much evidence a `RestingMean` has half of its trust."""
_SMILE, _SMILING = ACTIONS.index("smile"), 0.25
"""Nine resting faces in ten are under a fifth of this level."""


@dataclass(slots=True)
class RestingFace:
    """A baseline that a caller gave, as a picture or a video of the face at rest."""

    point: list[float]
    actions: list[float] | None = None
    region: Region | None = None
    """Where the face was, if its picture came from the sequence's own camera."""
    turn: Turn | None = None

    def likeness(self, turn: Turn) -> float:
        """How far a change from it may be amplified, from 0 to 1."""
        return _FROM_ANOTHER_TIME * alignment(turn, self.turn)


@dataclass(slots=True)
class FoundBaseline:
    """The baseline that has been found for one face so far, and what the search remembers."""

    point: list[float] | None = None
    trust: float = 0.0
    """From 0 to 1: how much of the way from the average resting face to `point` to go."""
    evidence: float = 0.0
    """Seconds of calm frames behind `point`."""
    neutral: float = MIN_NEUTRAL
    """How neutral `point` looks without a baseline."""
    turn: Turn | None = None
    """The head's pose at `point`."""
    calm_s: float = 0.0
    doubt_s: float = 0.0
    """For how long the face has been calm beside `point`, or has looked more at rest than it."""
    unsearched_s: float = 0.0
    memory: list[list[float]] = field(default_factory=list)
    """DFEPDM's frames."""


class BaselineFinder(Protocol):
    every_s: ClassVar[float]
    """Once there is a baseline, frames are looked at no oftener than this."""

    def observe(
        self, found: FoundBaseline, embedding: Floats, neutral: float, duration_s: float, turn: Turn = AHEAD
    ) -> None:
        """Improve `found` with a frame whose neutral likelihood, without a baseline, is `neutral`."""


@dataclass(frozen=True)
class RestingMean:
    """The running mean of the frames that look neutral, the clearest counting most."""

    every_s: ClassVar[float] = 0.0
    max_trust: float

    def observe(
        self, found: FoundBaseline, embedding: Floats, neutral: float, duration_s: float, turn: Turn = AHEAD
    ) -> None:
        if neutral < MIN_NEUTRAL or duration_s <= 0:
            return
        weight = duration_s * neutral**2
        found.evidence = min(found.evidence + weight, _MEMORY_S)
        mean = embedding if found.point is None else np.array(found.point)
        found.point = (mean + (embedding - mean) * (weight / found.evidence)).tolist()
        found.trust = self.max_trust * found.evidence / (found.evidence + _SETTLING_S)


_CLEARLY_CALM = 0.7
"""Only a frame that is this neutral when fully amplified moves the baseline, so an expression never does."""
_CALM_AGAIN_S = 0.3
"""Nor do the stray calm frames of a faint one."""
_CLEARLY_CALMER = 0.05
"""A true rest is calm even beside a faint smile, but by itself it looks this much more neutral."""
_HEALING_S, _HEALING_PER_EVIDENCE = 0.25, 0.1
"""How long a better rest must last to replace the baseline: longer for one that has stood longer."""


def could_be_rest(actions: Floats, is_neutral_so_far: bool) -> bool:
    """A held expression can look neutral for a frame, and a faint smile for good. Neither is a first rest."""
    return is_neutral_so_far and bool(actions[_SMILE] < _SMILING)


@dataclass(frozen=True)
class SteadyRest:
    """Finds the baseline for a model that amplifies each change from it.

    It is the running mean of the frames that read as neutral against it. It is replaced only by a look that
    is more neutral by itself and lasts.
    """

    every_s: ClassVar[float] = 0.09
    """Each look costs up to three searches of the gallery, and a rest changes slowly."""
    gain: float
    calm_after: Callable[[Floats], float]
    """The likelihood of neutral for a face that has changed so from its rest."""

    def observe(
        self, found: FoundBaseline, embedding: Floats, neutral: float, duration_s: float, turn: Turn = AHEAD
    ) -> None:
        if found.point is None:
            if neutral >= MIN_NEUTRAL and duration_s > 0:
                _begin(found, embedding, neutral, duration_s, turn)
            return
        point = np.array(found.point)
        change = embedding - point
        fullest = amplified(change, self.gain, alignment(turn, found.turn))
        calm = self.calm_after(fullest) if neutral >= MIN_NEUTRAL else 0.0
        may_be_truer = calm > 0 and (calm < _CLEARLY_CALM or neutral > found.neutral + _CLEARLY_CALMER)
        is_truer = may_be_truer and self._is_truer_rest(found, fullest, neutral, calm)
        found.calm_s = found.calm_s + duration_s if calm >= _CLEARLY_CALM and not is_truer else 0.0
        found.doubt_s = found.doubt_s + duration_s if is_truer else 0.0
        found.trust = 0.0 if is_truer else 1.0
        if found.doubt_s >= _HEALING_S + _HEALING_PER_EVIDENCE * found.evidence:
            _begin(found, embedding, neutral, duration_s, turn)
        elif found.calm_s >= _CALM_AGAIN_S:
            weight = duration_s * (calm * neutral) ** 2
            found.evidence = min(found.evidence + weight, _MEMORY_S)
            part = min(weight / found.evidence, 1)
            found.point = (point + part * change).round(5).tolist()
            found.neutral += part * (neutral - found.neutral)
            yaw, pitch = found.turn or turn
            found.turn = round(yaw + part * (turn[0] - yaw), 3), round(pitch + part * (turn[1] - pitch), 3)

    def _is_truer_rest(self, found: FoundBaseline, change: Floats, neutral: float, calm: float) -> bool:
        """Whether the baseline looks more like a departure from this frame than the reverse (Cheon 2009)."""
        by_itself = _log_odds(neutral) - _log_odds(found.neutral)
        reverse = self.calm_after(-change)
        is_another_look = min(calm, reverse) < (_CLEARLY_CALM if calm < _CLEARLY_CALM else MIN_NEUTRAL)
        return is_another_look and by_itself + _log_odds(calm) - _log_odds(reverse) > 0


def _begin(found: FoundBaseline, embedding: Floats, neutral: float, duration_s: float, turn: Turn) -> None:
    found.point, found.neutral, found.turn, found.trust = embedding.round(5).tolist(), neutral, turn, 1.0
    found.evidence, found.calm_s, found.doubt_s = min(duration_s, _MEMORY_S), _CALM_AGAIN_S, 0.0


def _log_odds(share: float) -> float:
    return math.log(share / (1 - share))


_USUAL_MEMORY_S = 30.0
_JUDGE_EVERY_S = 0.2
"""Each judgement costs a search of the gallery, and a mean changes slowly."""
_LIVELY_MEMORY_S, _LIVELY_S = 8.0, 0.5
"""A conversation goes on through pauses of several seconds, and is known for one within a second."""
_HEAD_MEMORY_S, _HEAD_DEGREES, _HEAD_WEIGHT = 1.0, 4.5, 0.5
"""A head that is this far from its recent pose is moving; a dropped jaw alone shifts the pitch by 4°. People
do hold a pose as they turn, so movement says less than talk."""
_NEGLIGIBLE = 0.01


@dataclass(slots=True)
class UsualFace:
    """The mean of a person's looks while they talk or move, which a held pose does neither of.

    It is the baseline of someone who never rests, or whose rest looks stern.
    """

    point: list[float] | None = None
    seconds: float = 0.0
    """Of talk and movement behind `point`."""
    plainness: float = 0.0
    """How neutral `point` looks without a baseline. At 1 it is half trusted after a second of talk, at a half
    after four, and a plain scowl is never taken for the person's build."""
    unjudged_s: float = 0.0
    lively_s: float = 0.0
    """Of recent talk and movement, each second fading with its age."""
    turn: Turn | None = None
    """The head's recent pose."""

    @property
    def liveliness(self) -> float:
        """From 0 for a face that has long held still, to 1 for one in the midst of a conversation."""
        return _switch(self.lively_s / _LIVELY_S, 4)

    @property
    def trust(self) -> float:
        """From 0 to 1: how far it is the person's build, and not a mood that they have been in throughout."""
        return _switch(self.seconds * self.plainness**2, 1)

    def observe(
        self,
        point: Floats,
        actions: Floats,
        speaking: float,
        turn: Turn,
        seconds: float,
        plainness: Callable[[Floats], float],
    ) -> None:
        lively = max(speaking, _HEAD_WEIGHT * self._follow_head(turn, seconds))
        self.lively_s = round(self.lively_s * math.exp(-seconds / _LIVELY_MEMORY_S) + lively * seconds, 5)
        # Someone can smile through a whole conversation, so the broader a smile, the less its frame counts.
        weight = lively * (1 - _switch(float(actions[_SMILE]) / _SMILING, 4))
        if weight < _NEGLIGIBLE or not seconds:
            return
        total = min(self.seconds + weight * seconds, _USUAL_MEMORY_S)
        mean = point if self.point is None else np.array(self.point)
        mean = mean + (point - mean) * min(weight * seconds / total, 1)
        self.point, self.seconds = mean.round(5).tolist(), round(total, 5)
        self.unjudged_s = round(self.unjudged_s + seconds, 5)
        if self.unjudged_s >= _JUDGE_EVERY_S:
            self.plainness, self.unjudged_s = round(plainness(mean), 4), 0.0

    def _follow_head(self, turn: Turn, seconds: float) -> float:
        """From 0 to 1, how surely it is moving."""
        (yaw, pitch), part = self.turn or turn, -math.expm1(-seconds / _HEAD_MEMORY_S)
        self.turn = round(yaw + part * (turn[0] - yaw), 3), round(pitch + part * (turn[1] - pitch), 3)
        return _switch(math.dist(turn, (yaw, pitch)) / _HEAD_DEGREES, 6)


def _switch(ratio: float, steepness: int) -> float:
    """Rises from 0 towards 1, and is a half at a `ratio` of 1."""
    return 1 - 1 / (1 + ratio**steepness)


_LEAST_CONVERSATION_S, _MOST_LIVELY_S = 1.0, 5.0
"""With less talk and movement ahead than the first, a face is taken to hold still. The second is about what a
conversation under way has behind it."""
_SAME_REST = 0.25
"""On the manifold, whose axes have a spread of one. A camera's noise moves a face less."""


class Foreseen(NamedTuple):
    """What reading ahead in a recording has found out about one face. It goes on improving as that does."""

    found: FoundBaseline
    usual: UsualFace
    attention: Attention

    def beginning(self, point: Floats) -> tuple[FoundBaseline, UsualFace, Attention]:
        """What a face begins with, whose first frame is at `point`. One that opens at rest finds its own."""
        opens_at_rest = self.found.point is None or math.dist(self.found.point, point.tolist()) < _SAME_REST
        found = FoundBaseline() if opens_at_rest else deepcopy(self.found)
        usual = UsualFace()
        if self.usual.seconds >= _LEAST_CONVERSATION_S:
            usual = replace(self.usual, lively_s=min(self.usual.seconds, _MOST_LIVELY_S), turn=None)
        return found, usual, Attention(spots=list(self.attention.spots) if self.attention.came_late else [])
