"""The names of the seven expressions, and their valence and their colours."""

from collections.abc import Mapping, Sequence

NEUTRAL, JOY = "neutral", "joy"
LABELS = (NEUTRAL, "anger", "disgust", "fear", JOY, "sadness", "surprise")
_NEGATIVE = ("anger", "disgust", "fear", "sadness")

_COLOURS = dict(
    zip(LABELS, ("#94a3b8", "#ef4444", "#84cc16", "#a855f7", "#f59e0b", "#3b82f6", "#06b6d4"), strict=True)
)
_SPARE_COLOURS = ("#ec4899", "#10b981", "#6366f1", "#a16207", "#f97316", "#0f766e", "#eab308", "#9f1239")


def valence_of(posterior: Mapping[str, float]) -> float | None:
    negative = [posterior[label] for label in _NEGATIVE if label in posterior]
    return round(posterior[JOY] - max(negative), 7) if negative and JOY in posterior else None


def colour_of(label: str, labels: Sequence[str]) -> str:
    """A user's own labels take the spare colours in turn."""
    own = [other for other in labels if other not in _COLOURS]
    return _COLOURS.get(label) or _SPARE_COLOURS[own.index(label) % len(_SPARE_COLOURS)]
