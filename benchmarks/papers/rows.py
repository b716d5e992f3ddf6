"""What the experiments share: people left out one at a time, and the lines of the table."""

from collections.abc import Iterable, Iterator

import numpy as np

from benchmarks.papers.clips import is_complete
from mien.commands.evaluate.folds import hold_out, person_of
from mien.commands.train.corpus import Corpus
from mien.commands.train.recipes import Recipe, train
from mien.commands.train.recording import RecordedClip
from mien.commands.train.replay import label_expression
from mien.core.model import Model
from mien.reports.evaluation.scores import Prediction, Score, wilson_interval

_RESAMPLINGS = 10_000


def leave_person_out(recipe: Recipe, corpus: Corpus) -> Iterator[tuple[Model, RecordedClip]]:
    """Each complete sequence, with a model that was trained on all the other people."""
    complete = [recording for recording in corpus.recordings if is_complete(recording.clip)]
    for person in sorted(set(map(person_of, complete))):
        model = train(recipe, hold_out(corpus, {person})[0])
        yield from ((model, recording) for recording in complete if person_of(recording) == person)


def pair_predictions(model: Model, recordings: list[RecordedClip], *, baseline: bool) -> list[Prediction]:
    """Each apex among the six expressions, with or without its first frame as the baseline."""
    return [
        Prediction(
            each.clip.name,
            each.clip.label,
            label_expression(model, each.ends[1], each.ends[0] if baseline else None),
        )
        for each in recordings
    ]


def show_gain(name: str, ours: list[Prediction], other: list[Prediction]) -> None:
    """The interval is a paired bootstrap over clips."""
    right = np.array(
        [[trial.answer == trial.truth for trial in predictions] for predictions in (ours, other)], float
    )
    _, clips = np.unique([trial.clip for trial in ours], return_inverse=True)
    gains, sizes = np.bincount(clips, right[0] - right[1]), np.bincount(clips)
    draws = np.random.default_rng(0).integers(len(sizes), size=(_RESAMPLINGS, len(sizes)))
    low, high = 100 * np.percentile(gains[draws].sum(axis=1) / sizes[draws].sum(axis=1), (2.5, 97.5))
    first, second = 100 * right.mean(axis=1)
    print(
        f"{name:66}{first:5.1f} - {second:.1f} = {first - second:+.1f} points ({low:+.1f} to {high:+.1f})",
        flush=True,
    )


def show_score(name: str, score: Score) -> None:
    _show(name, score.correct, score.count, score.interval, f"mean recall {score.mean_recall:.1%}")


def show_hits(name: str, hits: Iterable[bool]) -> None:
    hits = list(hits)
    _show(name, sum(hits), len(hits), wilson_interval(sum(hits) / len(hits), len(hits)))


def _show(name: str, correct: int, count: int, interval: tuple[float, float], more: str = "") -> None:
    low, high = (100 * end for end in interval)
    print(
        f"{name:66}{correct:>5} of {count:<5}{correct / count:6.1%} ({low:.1f}–{high:.1f})  {more}",
        flush=True,
    )
