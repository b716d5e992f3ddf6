"""What a peer makes of one image, in mien's vocabulary."""

from dataclasses import dataclass

EXPRESSIONS = ("neutral", "anger", "disgust", "fear", "joy", "sadness", "surprise")

_OUR_NAMES = {
    "angry": "anger",
    "disgusted": "disgust",
    "fearful": "fear",
    "happy": "joy",
    "sad": "sadness",
    "surprised": "surprise",
}


@dataclass(frozen=True)
class PeerReading:
    """One peer's answer for the largest face of one image."""

    face_found: bool
    probabilities: dict[str, float] | None
    """Keyed by `EXPRESSIONS` and summing to one. None without a face, and always for `mediapipe`."""
    cpu_seconds: float
    """User and system time of all the peer's threads, from decoded pixels to its answer."""

    @property
    def label(self) -> str | None:
        """The most probable expression."""
        if self.probabilities is None:
            return None
        return max(self.probabilities, key=self.probabilities.__getitem__)


def as_probabilities(scores: dict[str, float]) -> dict[str, float]:
    """Rename a peer's scores and normalise them, since two peers round theirs to hundredths."""
    renamed = {_OUR_NAMES.get(name, name): score for name, score in scores.items()}
    total = sum(renamed.values())
    return {name: renamed.get(name, 0.0) / total for name in EXPRESSIONS}
