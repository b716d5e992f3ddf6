"""A data set after its one pass through the face finder: features and a label for each frame."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from mien.commands.train.datasets.dataset import Clip, DataError, Dataset
from mien.commands.train.parallel import in_processes
from mien.commands.train.recording import RecordedClip, Recorder
from mien.commands.workers import OnProgress
from mien.core.arrays import Floats
from mien.core.features.extractor import Extractor
from mien.core.labels import NEUTRAL
from mien.media.frame_files import USUAL_FPS

_STILL_AT_REST, _TURNING_POINT, _FULLY_SHOWN = 0.35, 0.5, 0.7
"""Fractions of the way from a sequence's first frame to its apex."""
_FRAMES_PER_BATCH = 200
_FALL_IN_NEUTRAL = 0.15
"""In the likelihood of neutral, from the first frame to the apex."""
_RISE_IN_DISTANCE = 1.2
"""In CK+, an apex is typically 2.6 times as far as its first frame from the person's resting face, and 1.3
times as far from a stranger's. While an expression is held, the factor stays near 1."""
_RESTING_FACES = 100


@dataclass(frozen=True)
class Viewing:
    """What the user says about the data."""

    cropped: bool = False
    fps: float = USUAL_FPS
    onset: bool | None = None


@dataclass(frozen=True)
class Corpus:
    recordings: list[RecordedClip]
    labels: tuple[str, ...]
    onset: bool
    """Sequences of expressions begin with a resting face."""
    notes: list[str]
    left_out: list[tuple[str, str]]
    onset_overruled: bool = False
    """They seem to begin so, but the user says that they do not."""

    @property
    def people(self) -> set[str]:
        return {recording.clip.subject for recording in self.recordings if recording.clip.subject}

    def only(self, wanted: Callable[[RecordedClip], bool]) -> Corpus:
        return replace(self, recordings=list(filter(wanted, self.recordings)))

    def begins_at_rest(self, recording: RecordedClip) -> bool:
        first = recording.faces[0]
        return len(recording.faces) > 1 and (first.label == NEUTRAL or (self.onset and first.label is None))


def record_all(clips: list[Clip], extractor: Extractor, viewing: Viewing) -> list[RecordedClip]:
    work = functools.partial(_record, extractor, viewing)
    return list(itertools.chain(*in_processes(work, list(_batches(clips)), "Finding faces")))


def build_corpus(data: Dataset, extractor: Extractor, viewing: Viewing) -> Corpus:
    recordings = record_all(data.clips, extractor, viewing)
    left_out = data.left_out + [fault for recording in recordings for fault in recording.faults]
    recordings = [recording for recording in recordings if recording.faces]
    if not recordings:
        name, reason = left_out[-1]
        raise DataError(
            f"No face could be read from any of the {len(data.clips):,} examples ({name}: {reason})."
        )
    labels = replace(data, clips=[recording.clip for recording in recordings]).labels
    notes = data.notes + [
        f"No face is left for the label {label}." for label in data.labels if label not in labels
    ]
    unlabelled = [recording for recording in recordings if _needs_frame_labels(recording)]
    said = data.onset if viewing.onset is None else viewing.onset
    seems = bool(said) or seem_to_rise(unlabelled, recordings)
    onset = seems if said is None else said
    for recording in recordings:
        label_frames(recording, onset=onset, has_neutral=NEUTRAL in labels)
    if unlabelled:
        notes.append(_explain_onset(onset, NEUTRAL in labels))
    return Corpus(recordings, labels, onset, notes, left_out, onset_overruled=seems and not onset)


def label_frames(recording: RecordedClip, *, onset: bool, has_neutral: bool) -> None:
    """Frames with labels of their own keep them. Otherwise a sequence that begins at rest is neutral wherever
    it is nearer its first frame than halfway to its apex, and frames near halfway are not trained on."""
    faces, label = recording.faces, recording.clip.label
    if any(frame.label for frame in recording.frames):
        return
    rises = onset and _needs_frame_labels(recording)
    for frame in faces:
        way = frame.departure / max(faces[recording.apex].departure, 1e-9) if rises else 1.0
        frame.label = label if way >= _TURNING_POINT else NEUTRAL if has_neutral else None
        frame.is_clear = not _STILL_AT_REST < way < _FULLY_SHOWN


def _needs_frame_labels(recording: RecordedClip) -> bool:
    has_labels = any(frame.label for frame in recording.frames)
    return len(recording.faces) > 1 and recording.clip.label != NEUTRAL and not has_labels


def _explain_onset(onset: bool, has_neutral: bool) -> str:
    if not onset:
        return "Sequences are taken to show their label throughout. If they begin at rest, add --onset."
    early = "count as neutral" if has_neutral else "are not used, as there is no neutral class"
    return f"Sequences are taken to begin at rest, and their early frames {early}. If not, add --no-onset."


def _record(extractor: Extractor, viewing: Viewing, clips: list[Clip], _: OnProgress) -> list[RecordedClip]:
    recorder = Recorder(extractor, cropped=viewing.cropped, fps=viewing.fps)
    return [recorder.record(clip) for clip in clips]


def _batches(clips: list[Clip]) -> Iterator[list[Clip]]:
    """Runs of clips, each long enough to be worth sending to another process."""
    batch: list[Clip] = []
    frames = 0
    for clip in clips:
        batch.append(clip)
        frames += (
            len(clip.source) if isinstance(clip.source, tuple) else _FRAMES_PER_BATCH if clip.is_video else 1
        )
        if frames >= _FRAMES_PER_BATCH:
            yield batch
            batch, frames = [], 0
    if batch:
        yield batch


def seem_to_rise(sequences: list[RecordedClip], everything: list[RecordedClip]) -> bool:
    """Whether first frames look clearly more neutral than the frames least like them.

    The shipped model can tell for the expressions that it knows. A bare open mouth is neutral to it, so the
    data's own neutral examples are asked too.
    """
    if not sequences:
        return False
    falls = [each.faces[0].resting - each.faces[each.apex].resting for each in sequences]
    if np.mean(falls) > _FALL_IN_NEUTRAL:
        return True
    resting = [each.faces[0].features for each in everything if each.clip.label == NEUTRAL]
    if not resting:
        return False
    sample = np.array(resting[:: math.ceil(len(resting) / _RESTING_FACES)])
    rises = [
        _log_distance(each.faces[each.apex].features, sample) - _log_distance(each.faces[0].features, sample)
        for each in sequences
    ]
    # The median, since a neutral example that is some sequence's very first frame gives an endless rise.
    return bool(np.median(rises) > math.log(_RISE_IN_DISTANCE))


def _log_distance(features: Floats, others: Floats) -> float:
    return math.log(float(np.linalg.norm(others - features, axis=1).min()) + 1e-9)
