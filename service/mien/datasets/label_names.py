"""Labels as people write them."""

import unicodedata

_SYNONYMS = {
    "neutral": "neutrality",
    "anger": "angry",
    "disgust": "disgusted",
    "fear": "afraid fearful scared",
    "joy": "happy happiness joyful",
    "sadness": "sad",
    "surprise": "surprised",
}
_OURS = {word: label for label, words in _SYNONYMS.items() for word in (label, *words.split())}


def tidy(text: str) -> str:
    """Without stray spaces, and with accents composed, as macOS does not in file names."""
    return unicodedata.normalize("NFC", " ".join(text.encode(errors="replace").decode().split()))


class LabelNames:
    """Gives our name for one of our expressions, and for any other label its first spelling."""

    def __init__(self) -> None:
        self._known = dict(_OURS)

    def __call__(self, text: str) -> str:
        label = tidy(text)
        return self._known.setdefault(unicodedata.normalize("NFKC", label).casefold().rstrip(".\0"), label)
