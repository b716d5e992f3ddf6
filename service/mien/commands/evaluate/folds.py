"""Folds that keep each person, and each sequence, whole."""

import numpy as np

from mien.commands.train.corpus import Corpus
from mien.commands.train.datasets.dataset import DataError
from mien.commands.train.recording import RecordedClip


def person_of(recording: RecordedClip) -> str:
    """Where the person is unknown, the file or sequence stands for one."""
    clip = recording.clip
    return f"person {clip.subject}" if clip.subject else f"clip {clip.name}"


def split_folds(corpus: Corpus, folds: int, seed: int = 0) -> list[set[str]]:
    """The people of each fold, dealt out label by label; with fewer people than `folds`, a fold each."""
    label_of = {person_of(recording): recording.clip.label for recording in corpus.recordings}
    if len(label_of) < 2:
        raise DataError("Cross-validation needs at least two people, and the data has one.")
    people = sorted(label_of)
    shuffled = [people[index] for index in np.random.default_rng(seed).permutation(len(people))]
    dealt = sorted(shuffled, key=label_of.__getitem__)
    return [set(dealt[fold::folds]) for fold in range(min(folds, len(people)))]


def hold_out(corpus: Corpus, people: set[str]) -> tuple[Corpus, Corpus]:
    """The others, to train on, and these people."""
    others = corpus.only(lambda each: person_of(each) not in people)
    return others, corpus.only(lambda each: person_of(each) in people)
