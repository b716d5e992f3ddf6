"""Training and evaluation, told as lines of text."""

from collections import Counter
from collections.abc import Iterator

from mien.evaluation.trials import MEASURES
from mien.evaluation.validation import Evaluation
from mien.training.corpus import Corpus


def overview(corpus: Corpus) -> Iterator[str]:
    sequences = sum(recording.is_sequence for recording in corpus.recordings)
    kinds = {"stills": len(corpus.recordings) - sequences, "sequences": sequences}
    people = f" of {len(corpus.people):,} people" if corpus.people else ""
    amounts = " and ".join(f"{count:,} {kind}" for kind, count in kinds.items() if count)
    counts = Counter(recording.clip.label for recording in corpus.recordings)
    by_label = ", ".join(f"{label} {counts[label]:,}" for label in corpus.labels if counts[label])
    yield f"{amounts}{people}: {by_label}."
    if corpus.left_out:
        yield f"Left out, wholly or in part: {len(corpus.left_out):,}."


def left_out(corpus: Corpus) -> Iterator[str]:
    return (f"Left out: {name}: {reason}" for name, reason in corpus.left_out)


def score_table(evaluation: Evaluation) -> list[list[str]]:
    """A heading and a row for each measure; rates are in per cent."""
    rows = [["", "Scored", "Accuracy", "95% interval", "Mean recall", *evaluation.labels]]
    for measure, score in evaluation.scores.items():
        interval = "–".join(map(_percent, score.interval))
        recall = [
            _percent(score.recall[label]) if label in score.recall else "" for label in evaluation.labels
        ]
        totals = [f"{score.count:,}", _percent(score.accuracy), interval, _percent(score.mean_recall)]
        rows.append([MEASURES[measure], *totals, *recall])
    return rows


def scores(evaluation: Evaluation) -> Iterator[str]:
    rows = score_table(evaluation)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *cells in rows:
        yield "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]).rstrip()


def _percent(rate: float) -> str:
    return f"{100 * rate:.1f}"
