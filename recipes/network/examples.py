"""Faces on canvases, with all that the network should answer for them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mien.core.arrays import Floats, Grey


class Examples(NamedTuple):
    """One example, or a stack of them. A row of zeros in `label`, or in `change`, teaches nothing."""

    canvas: Grey
    label: Floats
    """How the face should be read alone, as a share for each of LABELS."""
    change: Floats
    """How it should be read beside the same person's resting face."""
    levels: Floats
    trust: Floats
    """The weight of each of the action `levels`."""
    covered: Floats
    """1, 0, or NaN where it could be called either."""
    frontal: NDArray[np.bool_]
    """It faces the camera, so that a view may turn it."""


def stack(examples: Iterable[Examples]) -> Examples:
    return Examples(*map(np.array, zip(*examples, strict=True)))


def join(stacks: Iterable[Examples]) -> Examples:
    return Examples(*map(np.concatenate, zip(*stacks, strict=True)))


def take(examples: Examples, rows: NDArray[np.integer] | int) -> Examples:
    return Examples(*(part[rows] for part in examples))
