"""Labels as people write them, in cells and in the names of folders and files."""

import re
from collections.abc import Iterable, Mapping

from mien.commands.train.datasets.dataset import DataError
from mien.core.text import folded, tidy


def _by_word(words: Mapping[str, str]) -> dict[str, str]:
    return {word: label for label, spellings in words.items() for word in spellings.split()}


OUR_LABELS = _by_word(
    {
        "neutral": "neutral neutrality",
        "anger": "anger angry",
        "disgust": "disgust disgusted",
        "fear": "fear afraid fearful scared",
        "joy": "joy happy happiness joyful",
        "sadness": "sadness sad",
        "surprise": "surprise surprised",
    }
)
CODES = _by_word(
    {
        "neutral": "ne neu neut",
        "anger": "an ang",
        "disgust": "di dis",
        "fear": "fe fea af",
        "joy": "ha hap",
        "sadness": "sa",
        "surprise": "su sur",
    }
)
"""As laboratory sets abbreviate them in file names."""


class Spellings:
    """Gives each name as it was first spelled, however its case and accents are typed later."""

    def __init__(self, known: Mapping[str, str] | None = None) -> None:
        self._known = {folded(name): spelling for name, spelling in (known or {}).items()}

    def __call__(self, text: str) -> str:
        return self._known.setdefault(folded(text), tidy(text))


def name_labels(
    written: Iterable[str], renamed: Mapping[str, str], known: Iterable[str], *, codes: bool
) -> dict[str, str]:
    """Each label as written, and what it is called: as the user renamed it, as a model in `known` spells it,
    our name for one of our expressions, or else its first spelling.

    With `codes`, AN, HA and the like are ours too, unless most labels are the user's own: there AN is
    likelier to be one of those.
    """
    labels = list(dict.fromkeys(written))
    keys, renamed = set(map(folded, labels)), {folded(old): new for old, new in renamed.items()}
    if unseen := renamed.keys() - keys:
        raise DataError(
            f"--rename-label names {min(unseen)}, and the data's labels are: {', '.join(labels)}."
        )
    familiar = keys & {*CODES, *OUR_LABELS, *renamed}
    abbreviations = CODES if codes and 2 * len(familiar) >= len(keys) else {}
    spell = Spellings(abbreviations | OUR_LABELS | {label: label for label in known})
    return {label: spell(renamed.get(folded(label), label)) for label in labels}


def words_in(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", folded(name))
