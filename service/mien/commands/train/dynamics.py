"""The prior and the transitions, counted from sequences (Shan 2006, Eq. 4 and 5)."""

from itertools import pairwise

import numpy as np

from mien.commands.train.corpus import Corpus
from mien.commands.train.fitting import DWELL_S
from mien.core.arrays import Floats
from mien.core.labels import LABELS
from mien.core.manifold.gallery import reserve_for_absent
from mien.core.temporal.filter import FRAME_S, dwell_transitions

EPSILON = 0.02
"""The probability of a start or a transition that the data never shows."""
_LONGEST_STEP_S = 0.25
"""Frames further apart say nothing of when the change between them came."""

Labelled = list[tuple[float, int]]
"""A sequence's frames: seconds, and the index of the label."""


def shrink_for(classes: int, reserve: float) -> float:
    """τ and ε were chosen for seven classes. With more, absent classes must not take a larger share."""
    return reserve * min(len(LABELS) / classes, 1)


def count_transitions(sequences: list[Labelled], classes: int) -> Floats:
    """Eq. 5, in frames of 1/30 s, whatever rate the sequences have."""
    counts = np.zeros((classes, classes))
    for sequence in sequences:
        for (start_s, before), (end_s, after) in pairwise(sequence):
            if end_s - start_s <= _LONGEST_STEP_S:
                counts[before, after] += 1
                counts[before, before] += (end_s - start_s) / FRAME_S - 1
    return np.maximum(counts, 0).round(6)


def transitions_from(counts: Floats) -> Floats:
    """Eq. 4. ε is the way back to neutral that posed sequences never show. A class that no sequence stays in
    gets a dwell time, as for stills."""
    learned = reserve_for_absent(counts, shrink_for(len(counts), EPSILON))
    return np.where(counts.diagonal()[:, None] > 0, learned, dwell_transitions(len(counts), DWELL_S))


def learn_dynamics(corpus: Corpus) -> dict[str, Floats]:
    """`prior` and `transitions`, or nothing if there are no sequences."""
    classes = len(corpus.labels)
    sequences = [
        [(frame.timestamp_ms / 1000, corpus.labels.index(frame.label)) for frame in each.faces if frame.label]
        for each in corpus.recordings
    ]
    sequences = [sequence for sequence in sequences if len(sequence) > 1]
    if not sequences:
        return {}
    starts = np.bincount([sequence[0][1] for sequence in sequences], minlength=classes).astype(np.float64)
    return {
        "prior": reserve_for_absent(starts, shrink_for(classes, EPSILON)),
        "transitions": transitions_from(count_transitions(sequences, classes)),
    }
