"""What looking ahead through a recording has found out about one face."""

import math
from copy import deepcopy
from dataclasses import replace
from typing import NamedTuple

from mien.core.arrays import Floats
from mien.core.temporal.attention import Attention
from mien.core.temporal.baseline import FoundBaseline
from mien.core.temporal.usual import UsualFace

_LEAST_CONVERSATION_S, _MOST_LIVELY_S = 1.0, 5.0
"""With less talk and movement ahead than the first, a face is taken to hold still. The second is about what a
conversation under way has behind it."""
_SAME_REST = 0.25
"""On the manifold, whose axes have a spread of one. A camera's noise moves a face less."""


class Foreseen(NamedTuple):
    """These are the scout's own, and go on improving as it reads on."""

    found: FoundBaseline
    usual: UsualFace
    attention: Attention

    def beginning(self, point: Floats) -> tuple[FoundBaseline, UsualFace, Attention]:
        """For a first frame at this `point`. A face that opens at rest and keeps still is read as if live."""
        opens_at_rest = self.found.point is None or math.dist(self.found.point, point.tolist()) < _SAME_REST
        found = FoundBaseline() if opens_at_rest else deepcopy(self.found)
        usual = UsualFace()
        if self.usual.seconds >= _LEAST_CONVERSATION_S:
            usual = replace(self.usual, lively_s=min(self.usual.seconds, _MOST_LIVELY_S), turn=None)
        return found, usual, Attention(spots=list(self.attention.spots) if self.attention.came_late else [])
