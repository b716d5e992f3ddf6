"""What `daf` adds to training (Cheon 2009): differential features, DFEPDM's steps, gallery sequences."""

from collections import defaultdict
from typing import Any

import numpy as np
from sklearn.cluster import KMeans

from mien.commands.train.corpus import Corpus
from mien.commands.train.examples import Example
from mien.commands.train.recording import RecordedClip
from mien.core.arrays import Floats
from mien.core.labels import NEUTRAL
from mien.core.model import Model

_PATH_STEPS = 8
_PATHS_PER_CLASS, _STEPS_PER_CLASS = 96, 16
"""A live face is compared with all of them, so they bound what a frame costs."""


class References:
    """Each face's neutral counterpart: its sequence's first frame, or else a neutral face of its person."""

    def __init__(self, corpus: Corpus, examples: list[Example]) -> None:
        self._corpus = corpus
        neutral = [example for example in examples if example.frame.label == NEUTRAL]
        self.mean: Floats = np.mean([example.frame.features for example in neutral], axis=0)
        self._by_person: defaultdict[str | None, list[Example]] = defaultdict(list)
        for example in neutral:
            if example.recording.clip.subject:
                self._by_person[example.recording.clip.subject].append(example)
        self._turn = 0

    def of(self, recording: RecordedClip, label: str | None) -> Floats | None:
        # A neutral frame less itself is zero, which would teach nothing of how a resting face varies.
        if label != NEUTRAL and self._corpus.begins_at_rest(recording):
            return recording.faces[0].features
        others = [each for each in self._by_person[recording.clip.subject] if each.recording is not recording]
        self._turn += 1
        return others[self._turn % len(others)].frame.features if others else None


def with_differences(
    features: Floats, targets: Floats, examples: list[Example], references: References
) -> tuple[Floats, Floats]:
    """Adds the differential features, set down at the mean neutral face.

    The plain features stay, as differences from that mean: a face has no others until it has a baseline.
    """
    found = {row: references.of(each.recording, each.frame.label) for row, each in enumerate(examples)}
    rows = [row for row, reference in found.items() if reference is not None]
    if not rows:
        return features, targets
    differences = features[rows] - np.array([found[row] for row in rows]) + references.mean
    return np.concatenate([features, differences]), np.concatenate([targets, targets[rows]])


def fit_sequences(model: Model, corpus: Corpus, references: References, seed: int) -> dict[str, Any]:
    """The arrays `steps`, `paths` and `path_labels`."""
    by_class = defaultdict(list)
    for recording in corpus.recordings:
        if recording.clip.label != NEUTRAL:
            by_class[corpus.labels.index(recording.clip.label)].append(
                _path(model, corpus, recording, references)
            )
    paths = {
        label: _typical(np.array(each), _PATHS_PER_CLASS, seed) for label, each in sorted(by_class.items())
    }
    steps = [
        _typical(np.array(each)[:, -1] - model.rest, _STEPS_PER_CLASS, seed) for each in by_class.values()
    ]
    return {
        "steps": np.concatenate(steps, dtype=np.float32),
        "paths": np.concatenate(list(paths.values()), dtype=np.float32),
        "path_labels": np.repeat(list(paths), [len(each) for each in paths.values()]),
    }


def _path(model: Model, corpus: Corpus, recording: RecordedClip, references: References) -> Floats:
    """From rest to the apex in even steps. Where the rise was not filmed, a straight ramp stands in."""
    reference = references.of(recording, recording.clip.label)
    shift = 0 if reference is None else model.rest - model.project(reference)
    if corpus.begins_at_rest(recording) and recording.apex:
        rise = recording.faces[: recording.apex + 1]
        times = [frame.timestamp_ms for frame in rise]
        points = np.array([model.project(frame.features) + shift for frame in rise])
    else:
        shown = [frame for frame in recording.faces if frame.label == recording.clip.label] or recording.faces
        apex = np.median([model.project(frame.features) for frame in shown], axis=0) + shift
        times, points = [0.0, 1.0], np.array([model.rest, apex])
    even = np.linspace(times[0], times[-1], _PATH_STEPS)
    return np.column_stack([np.interp(even, times, axis) for axis in points.T])


def _typical(members: Floats, limit: int, seed: int) -> Floats:
    """At most `limit` of them: past that, the centres of as many clusters."""
    flat = np.unique(members.reshape(len(members), -1), axis=0)
    if len(flat) > limit:
        flat = KMeans(limit, n_init=1, random_state=seed).fit(flat).cluster_centers_
    return flat.reshape(-1, *members.shape[1:])
