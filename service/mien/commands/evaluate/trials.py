"""A model's answers to held-out clips, beside the truth."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from mien.commands.evaluate.folds import person_of
from mien.commands.evaluate.scores import Trial
from mien.commands.train.corpus import Corpus
from mien.commands.train.recording import Recording
from mien.commands.train.replay import label_expression, label_still, replay
from mien.core.labels import NEUTRAL
from mien.core.model import Model
from mien.core.results import FrameResult

MIN_FRAMES = 3
"""A sequence with only its first and last frames is scored as stills alone."""


@dataclass
class Trials:
    by_measure: defaultdict[str, list[Trial]] = field(default_factory=lambda: defaultdict(list))
    runs: dict[str, tuple[str, list[FrameResult]]] = field(default_factory=dict)
    """The first sequence of each label, by name, for the report."""

    def add(self, measure: str, recording: Recording, truth: str, answer: str) -> None:
        self.by_measure[measure].append(Trial(recording.clip.name, truth, answer, recording.clip.subject))

    def merge(self, other: Trials) -> None:
        for measure, trials in other.by_measure.items():
            self.by_measure[measure] += trials
        self.runs = other.runs | self.runs


def try_model(model: Model, corpus: Corpus) -> Trials:
    trials = Trials()
    rested: set[str] = set()
    for recording in corpus.recordings:
        if not recording.is_sequence:
            trials.add("stills", recording, recording.clip.label, label_still(model, recording.faces[0]))
            continue
        if corpus.begins_at_rest(recording):
            _try_ends(model, recording, trials, rested)
        if len(recording.frames) >= MIN_FRAMES or not corpus.begins_at_rest(recording):
            try_sequence(model, recording, trials)
    return trials


def try_sequence(model: Model, recording: Recording, trials: Trials) -> None:
    """The filter against plain k-NN, frame by frame and in the vote (Shan 2006, Tables 1 and 2)."""
    results = replay(model, recording.frames)
    nearest = []
    for frame, result in zip(recording.frames, results, strict=True):
        for face in result.faces:
            nearest.append(max(face.likelihood, key=face.likelihood.__getitem__))
            if frame.label in model.labels:
                trials.add("frames", recording, frame.label, face.label)
                trials.add("frames_knn", recording, frame.label, nearest[-1])
    truth, votes = recording.clip.label, Counter(label for label in nearest if label != NEUTRAL)
    if verdict := results[-1].verdict:
        trials.add("sequences", recording, truth, verdict.label)
        trials.add("sequences_knn", recording, truth, max(votes, key=votes.__getitem__, default=NEUTRAL))
        trials.runs.setdefault(truth, (recording.clip.name, results))


def _try_ends(model: Model, recording: Recording, trials: Trials, rested: set[str]) -> None:
    """The apex as a still, and one first frame for each person, so that neutral does not swamp the rest."""
    label, (first, apex) = recording.clip.label, recording.ends
    if not (first.observed.faces and apex.observed.faces):
        first, apex = recording.faces[0], recording.faces[recording.apex]
    if label != NEUTRAL:
        trials.add("stills", recording, label, label_still(model, apex))
    if model.neutral is None:
        return
    if label != NEUTRAL:
        trials.add("pairs", recording, label, label_expression(model, apex, first))
    if person_of(recording) not in rested:
        rested.add(person_of(recording))
        trials.by_measure["stills"].append(
            Trial(
                f"{recording.clip.name}, first frame",
                NEUTRAL,
                label_still(model, first),
                recording.clip.subject,
            )
        )
