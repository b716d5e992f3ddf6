"""What all kinds of gesture share: a score, a start and an end."""

from dataclasses import dataclass

THRESHOLD = 0.5
"""The score at which a face matches a gesture."""
_NEARLY = 0.49
"""The highest score of a gesture that is not under way."""


@dataclass(slots=True)
class FrameTime:
    """When a frame of a face was taken, and how much time it stands for."""

    timestamp_ms: float
    changed_ms: float
    """The date of whatever this frame no longer shows: its own, or after a gap the gap's start."""
    gap_s: float
    """Since the face's frame before; infinite for its first."""
    own_s: float
    """The part of that which this frame stands for. A stall, or time out of view, belongs to no frame."""


@dataclass(slots=True)
class Attempt:
    """Something that may turn out to be a gesture."""

    start_ms: float
    end_ms: float
    """So far."""
    peak: float = 0.0
    is_recognised: bool = False


def score_of(match: float, attempt: Attempt | None) -> float:
    """The match, but at or over the threshold exactly while the gesture is recognised."""
    return max(match, THRESHOLD) if attempt and attempt.is_recognised else min(match, _NEARLY)
