"""The frames that a manifold is fitted to."""

from dataclasses import dataclass

import numpy as np

from mien.commands.train.corpus import Corpus
from mien.commands.train.recording import RecordedClip, RecordedFrame
from mien.core.arrays import Floats

_FRAME_BUDGET, _FEWEST_PER_CLIP = 600, 2
"""For each label: the frames that all sequences share, and the least that one gets however many they are."""


@dataclass(frozen=True)
class Example:
    recording: RecordedClip
    frame: RecordedFrame


def choose_examples(corpus: Corpus) -> list[Example]:
    """Every still, and a few frames for each label of each sequence: neighbouring frames say the same thing,
    and a long clip would otherwise outvote many people."""
    sequences = sum(recording.is_sequence for recording in corpus.recordings)
    allowance = max(_FRAME_BUDGET // max(sequences, 1), _FEWEST_PER_CLIP)
    examples = []
    for recording in corpus.recordings:
        clear = [frame for frame in recording.faces if frame.is_clear and frame.label]
        for label in dict.fromkeys(frame.label for frame in clear):
            frames = [frame for frame in clear if frame.label == label]
            places = np.linspace(0, len(frames) - 1, min(allowance, len(frames))).round().astype(int)
            examples += [Example(recording, frames[place]) for place in places]
    return examples


def targets_of(examples: list[Example], labels: tuple[str, ...]) -> Floats:
    """(examples, labels): the shares of the votes, where there are any, or else all on the one label."""
    ballots = (example.recording.clip.votes or {str(example.frame.label): 1} for example in examples)
    votes = np.array([[ballot.get(label, 0) for label in labels] for ballot in ballots], np.float32)
    shares: Floats = votes / votes.sum(axis=1, keepdims=True)
    return shares
