"""A data set after its one pass through the face finder: features and a label for each frame."""

import functools
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from mien.commands.train.datasets.dataset import Clip, DataError, Dataset
from mien.commands.train.onset import seem_to_rise
from mien.commands.train.parallel import in_processes
from mien.commands.train.recording import Recorder, Recording
from mien.commands.workers import Progress
from mien.core.features.extractor import Extractor
from mien.core.labels import NEUTRAL
from mien.media.frame_files import USUAL_FPS

_STILL_AT_REST, _TURNING_POINT, _FULLY_SHOWN = 0.35, 0.5, 0.7
"""Fractions of the way from a sequence's first frame to its apex."""
_FRAMES_PER_JOB = 200


@dataclass(frozen=True)
class Viewing:
    """What the user says about the data."""

    cropped: bool = False
    fps: float = USUAL_FPS
    onset: bool | None = None


@dataclass(frozen=True)
class Corpus:
    recordings: list[Recording]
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

    def only(self, wanted: Callable[[Recording], bool]) -> Corpus:
        return replace(self, recordings=list(filter(wanted, self.recordings)))

    def begins_at_rest(self, recording: Recording) -> bool:
        first = recording.faces[0]
        return len(recording.faces) > 1 and (first.label == NEUTRAL or (self.onset and first.label is None))


def record_all(clips: list[Clip], extractor: Extractor, viewing: Viewing) -> list[Recording]:
    work = functools.partial(_record, extractor, viewing)
    return list(itertools.chain(*in_processes(work, list(_jobs(clips)), "Finding faces")))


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


def label_frames(recording: Recording, *, onset: bool, has_neutral: bool) -> None:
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


def _needs_frame_labels(recording: Recording) -> bool:
    has_labels = any(frame.label for frame in recording.frames)
    return len(recording.faces) > 1 and recording.clip.label != NEUTRAL and not has_labels


def _explain_onset(onset: bool, has_neutral: bool) -> str:
    if not onset:
        return "Sequences are taken to show their label throughout. If they begin at rest, add --onset."
    early = "count as neutral" if has_neutral else "are not used, as there is no neutral class"
    return f"Sequences are taken to begin at rest, and their early frames {early}. If not, add --no-onset."


def _record(extractor: Extractor, viewing: Viewing, clips: list[Clip], _: Progress) -> list[Recording]:
    recorder = Recorder(extractor, cropped=viewing.cropped, fps=viewing.fps)
    return [recorder.record(clip) for clip in clips]


def _jobs(clips: list[Clip]) -> Iterator[list[Clip]]:
    """Runs of clips, each long enough to be worth sending to another process."""
    job: list[Clip] = []
    frames = 0
    for clip in clips:
        job.append(clip)
        frames += (
            len(clip.source) if isinstance(clip.source, tuple) else _FRAMES_PER_JOB if clip.is_video else 1
        )
        if frames >= _FRAMES_PER_JOB:
            yield job
            job, frames = [], 0
    if job:
        yield job
