"""What was read from the data, as lines for the terminal."""

from collections import Counter
from collections.abc import Iterable, Iterator

from mien.commands.train.corpus import Corpus
from mien.core.text import counted


def overview(corpus: Corpus) -> str:
    sequences = sum(recording.is_sequence for recording in corpus.recordings)
    kinds = {"still": len(corpus.recordings) - sequences, "sequence": sequences}
    people = f" of {counted(len(corpus.people), 'person', 'people')}" if corpus.people else ""
    amounts = " and ".join(counted(count, kind) for kind, count in kinds.items() if count)
    counts = Counter(recording.clip.label for recording in corpus.recordings)
    by_label = ", ".join(f"{label} {counts[label]:,}" for label in corpus.labels if counts[label])
    return f"{amounts}{people}: {by_label}."


def left_out(omissions: Iterable[tuple[str, str]]) -> Iterator[str]:
    return (f"Left out: {name}: {reason}" for name, reason in omissions)


def unusable_files(corpus: Corpus) -> list[tuple[str, str]]:
    """Their number, as one omission."""
    count = len(corpus.left_out)
    return [(f"{counted(count, 'file')}, wholly or in part", "see standard error")] if count else []
