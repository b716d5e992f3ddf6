"""What the filter is told of a frame that speech, a turn or hidden eyes may have made look expressive."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mien.core.arrays import Floats
from mien.core.temporal.gain import Turn

_STRAIGHT_DEGREES, _TURNED_DEGREES = 20.0, 45.0
_PITCH_PER_YAW = 1.6
"""A nod hides the eyes or bends the mouth sooner than a turn aside does."""
_EYES_HIDDEN = 0.45
"""Dark or glaring lenses look like wide eyes or a frown. The mouth alone then has to leave no doubt."""


class Visibility(NamedTuple):
    """How well the camera sees a face."""

    turn: Turn
    readable: bool = True
    eyes_hidden: bool = False


@dataclass(frozen=True)
class Allowance:
    """How much of an expression's likelihood a calm face can earn. At a half, none would be reported."""

    talk: float = 0.15
    """In conversation, where bared teeth look like disgust and stressed words like surprise."""
    smile_in_talk: float = 0.0
    """The same for joy, which speech imitates less."""
    turn: float = 0.4
    """With the head turned by 45°."""

    def shares(self, is_joy: Floats, view: Visibility, talking: float) -> Floats:
        """For each label."""
        degrees = max(abs(view.turn[0]), _PITCH_PER_YAW * abs(view.turn[1]))
        turned = self.turn * min(
            max(degrees - _STRAIGHT_DEGREES, 0) / (_TURNED_DEGREES - _STRAIGHT_DEGREES), 1
        )
        return np.where(
            is_joy,
            self.smile_in_talk * talking,
            max(self.talk * talking, turned, _EYES_HIDDEN * view.eyes_hidden),
        )


def explained_away(likelihood: Floats, shares: Floats | float, neutral: int) -> Floats:
    """Gives these `shares` of each label's likelihood to neutral. No label falls below the least likely."""
    evidence: Floats = likelihood - shares * (likelihood - likelihood.min())
    evidence[neutral] += 1 - evidence.sum()
    return evidence
