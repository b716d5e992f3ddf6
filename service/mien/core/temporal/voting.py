"""How a frame votes, by each of the three rules."""

from mien.core.arrays import Floats
from mien.core.temporal.sequences import SequenceGallery, Trail
from mien.core.temporal.stretch import Stretch
from mien.core.temporal.verdict import Vote, add


def vote(
    stretch: Stretch,
    embedding: Floats,
    likelihood: Floats,
    seconds: float,
    *,
    rule: Vote,
    neutral: int | None,
    sequences: SequenceGallery | None,
) -> None:
    """Adds a frame to the votes of its stretch."""
    if stretch.label == neutral or not seconds:
        return
    if sequences:
        stretch.trail = stretch.trail or Trail()
        stretch.trail.extend(embedding, stretch.seconds)
        stretch.votes = [stretch.seconds * share for share in sequences.vote(stretch.trail)]
    elif rule == "soft":
        stretch.votes = add(stretch.votes, soft_vote(likelihood.tolist(), neutral), seconds)
    else:
        stretch.votes = [stretch.seconds * (label == stretch.label) for label in range(len(stretch.votes))]


def soft_vote(likelihood: list[float], neutral: int | None) -> list[float]:
    weight = 1.0 if neutral is None else (1 - likelihood[neutral]) ** 2
    return [0.0 if index == neutral else weight * share for index, share in enumerate(likelihood)]
