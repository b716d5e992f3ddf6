"""A model's answers to held-out clips beside the truth, and the clips that got none."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from mien.commands.evaluate.folds import person_of
from mien.commands.train.corpus import Corpus
from mien.commands.train.datasets.dataset import Clip
from mien.commands.train.recording import RecordedClip
from mien.commands.train.replay import label_expression, label_still, replay
from mien.core.labels import NEUTRAL
from mien.core.model import Model
from mien.core.results import FrameResult
from mien.core.text import counted
from mien.reports.evaluation.scores import Prediction

MIN_FRAMES = 3
"""A sequence with only its first and last frames is scored as stills alone."""


@dataclass
class Predictions:
    by_measure: defaultdict[str, list[Prediction]] = field(default_factory=lambda: defaultdict(list))
    runs: dict[str, tuple[str, list[FrameResult]]] = field(default_factory=dict)
    """The first sequence of each label, by name, for the report."""

    def add(self, measure: str, recording: RecordedClip, truth: str, answer: str) -> None:
        self.by_measure[measure].append(
            Prediction(recording.clip.name, truth, answer, recording.clip.subject)
        )

    def merge(self, other: Predictions) -> None:
        for measure, predictions in other.by_measure.items():
            self.by_measure[measure] += predictions
        self.runs = other.runs | self.runs


def predict(model: Model, corpus: Corpus) -> Predictions:
    predictions = Predictions()
    rested: set[str] = set()
    for recording in corpus.recordings:
        if not recording.is_sequence:
            predictions.add("stills", recording, recording.clip.label, label_still(model, recording.faces[0]))
            continue
        if corpus.begins_at_rest(recording):
            _predict_ends(model, recording, predictions, rested)
        if len(recording.frames) >= MIN_FRAMES or not corpus.begins_at_rest(recording):
            predict_sequence(model, recording, predictions)
    return predictions


def predict_sequence(model: Model, recording: RecordedClip, predictions: Predictions) -> None:
    """The filter against plain k-NN, frame by frame and in the vote (Shan 2006, Tables 1 and 2)."""
    results = replay(model, recording.frames)
    nearest = []
    for frame, result in zip(recording.frames, results, strict=True):
        for face in result.faces:
            nearest.append(max(face.likelihood, key=face.likelihood.__getitem__))
            if frame.label in model.labels:
                predictions.add("frames", recording, frame.label, face.label)
                predictions.add("frames_knn", recording, frame.label, nearest[-1])
    truth, votes = recording.clip.label, Counter(label for label in nearest if label != NEUTRAL)
    if verdict := results[-1].verdict:
        predictions.add("sequences", recording, truth, verdict.label)
        predictions.add("sequences_knn", recording, truth, max(votes, key=votes.__getitem__, default=NEUTRAL))
        predictions.runs.setdefault(truth, (recording.clip.name, results))


def _predict_ends(model: Model, recording: RecordedClip, predictions: Predictions, rested: set[str]) -> None:
    """The apex as a still, and one first frame for each person, so that neutral does not swamp the rest."""
    label, (first, apex) = recording.clip.label, recording.ends
    if not (first.observed.faces and apex.observed.faces):
        first, apex = recording.faces[0], recording.faces[recording.apex]
    if label != NEUTRAL:
        predictions.add("stills", recording, label, label_still(model, apex))
    if model.neutral is None:
        return
    if label != NEUTRAL:
        predictions.add("pairs", recording, label, label_expression(model, apex, first))
    if person_of(recording) not in rested:
        rested.add(person_of(recording))
        predictions.by_measure["stills"].append(
            Prediction(
                f"{recording.clip.name}, first frame",
                NEUTRAL,
                label_still(model, first),
                recording.clip.subject,
            )
        )


def unscored(
    corpus: Corpus, labels: tuple[str, ...], predictions: Mapping[str, list[Prediction]]
) -> Iterator[tuple[str, str]]:
    """Counted from the predictions that were made, so that each row's count and its omissions add up."""
    foreign = Counter(each.clip.label for each in corpus.recordings if each.clip.label not in labels)
    for label, count in foreign.items():
        yield f"{counted(count, 'example')} labelled {label}", "the model has no such label"

    sequences = [each for each in corpus.recordings if each.is_sequence and each.clip.label in labels]
    played = {prediction.clip for prediction in predictions.get("sequences", [])}
    unplayed = [each for each in sequences if each.clip.name not in played]
    short = sum(len(each.frames) < MIN_FRAMES for each in unplayed)
    rising = [each for each in sequences if corpus.begins_at_rest(each)]
    faces = sum(len(each.faces) for each in sequences if each.clip.name in played)
    still_names = {each.clip.name for each in corpus.recordings if not each.is_sequence}
    resting = sum(
        prediction.truth == NEUTRAL and prediction.clip not in still_names
        for prediction in predictions.get("stills", [])
    )
    in_time, of_ends = "the rows of frames and sequences", "the rows of stills and apexes"
    groups = [
        (short, len(sequences), "sequence", in_time, "only a first and a last frame are there to play"),
        (len(unplayed) - short, len(sequences), "sequence", in_time, "the model gave no verdict"),
        (len(sequences) - len(rising), len(sequences), "sequence", of_ends, "they do not begin at rest"),
        (
            len(rising) - resting,
            len(rising),
            "first frame",
            "the row of stills",
            "one for each person is scored, so that neutral does not swamp the other labels"
            if NEUTRAL in labels
            else "the model has no label for a resting face",
        ),
        (
            faces - len(predictions.get("frames", [])),
            faces,
            "played frame",
            "the rows of frames",
            "they have no label, or none that the model has",
        ),
    ]
    for count, total, noun, rows, reason in groups:
        if count > 0:
            yield f"{count:,} of {counted(total, noun)}, from {rows}", reason
    if sparse := sum(_lacks_most_frames(each.clip) for each in sequences if each.clip.name in played):
        yield (
            f"most frames of {counted(sparse, 'played sequence')}",
            "their numbers show that they are missing from the data, so the model has little to go on",
        )


def _lacks_most_frames(clip: Clip) -> bool:
    frames = clip.source
    return isinstance(frames, tuple) and 2 * len(frames) < frames[-1].number - frames[0].number + 1
