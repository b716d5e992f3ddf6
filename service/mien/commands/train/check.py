"""Tries a new model on the faces that it was trained on. One that fails there will fail everywhere."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import cv2
import numpy as np

from mien.commands.train.corpus import Corpus, Viewing
from mien.commands.train.examples import choose_examples
from mien.commands.train.recording import RecordedClip, RecordedFrame, Recorder
from mien.commands.train.replay import label_still, replay
from mien.core.arrays import Grey
from mien.core.labels import NEUTRAL
from mien.core.model import Model
from mien.core.text import counted

_FACES_PER_LABEL, _SEQUENCES, _MIRRORED = 200, 30, 20
"""Enough to tell a failure, and quick however large the data is."""
_HELD_MS = range(0, 1000, 50)
_FAILING, _DOUBTFUL = 0.25, 0.5
"""Shares of right answers. Sound models of hard, noisy data lie between the two for some labels."""
_FAILING_IF_OVERRULED = 0.75
"""Of mirrored faces, where resting frames may have been given an expression's label. Noise is then not the
likeliest reason for a miss, and such a model fires on strangers more often than on its own people."""
_FEW_FACES = 3
_MARKED_CHANGE = 8.0
"""In `RecordedFrame.departure`. From rest to apex, CK+'s faces change by 9 or more."""


class _Mirror(NamedTuple):
    wider: float = 1.0
    taller: float = 1.0
    gamma: float = 1.0

    def show(self, image: Grey) -> Grey:
        bent = cv2.resize(image[:, ::-1], None, fx=self.wider, fy=self.taller)
        levels = (255 * np.linspace(0, 1, 256) ** self.gamma).round().astype(np.uint8)
        return np.asarray(cv2.LUT(bent, levels), np.uint8)


_PLAIN_MIRROR = _Mirror()
_BENT_MIRRORS = _Mirror(wider=1.2, gamma=0.6), _Mirror(taller=1.2, gamma=1.6)
"""They make a face more like a stranger's. A model of one or two people can pass the plain one by luck."""


class Hits(NamedTuple):
    right: int
    tried: int

    @classmethod
    def of(cls, outcomes: Sequence[bool]) -> Hits:
        return cls(sum(outcomes), len(outcomes))

    def below(self, share: float) -> bool:
        return self.right < share * self.tried

    def __str__(self) -> str:
        return f"{self.right} of {self.tried}"


@dataclass(frozen=True)
class Check:
    faces: dict[str, Hits]
    """Training faces, by label."""
    verdicts: Hits
    mirrored: Hits
    """Mirrored resting faces, each held for a second. A model that has only memorised its pictures of rest
    gets these wrong."""
    sizes: Counter[str]
    """The number of training faces of each label."""
    changing: int
    """Sequences that change markedly, though they were guessed to show their label throughout."""
    onset_overruled: bool

    def summary(self) -> str:
        parts = [", ".join(f"{label} {hits}" for label, hits in self.faces.items())]
        others = {"verdicts of sequences": self.verdicts, "resting faces in a mirror": self.mirrored}
        parts += [f"{name} {hits}" for name, hits in others.items() if hits.tried]
        return f"Checked on its own data, the model is right on: {'; '.join(parts)}."

    def failure(self) -> str | None:
        if self.onset_overruled and self.mirrored.below(_FAILING_IF_OVERRULED):
            return (
                "The model fires on resting faces. Your sequences seem to begin at rest, and --no-onset gave "
                "those frames their label. Leave it out, or cut them off."
            )
        if any(hits.below(_FAILING) for hits in (self.faces.get(NEUTRAL, Hits(0, 0)), self.mirrored)):
            return (
                "The model fires on resting faces, even those that it was trained on. Add neutral examples, "
                "and if your sequences begin at rest, add --onset."
            )
        if sum(not hits.below(_FAILING) for hits in self.faces.values()) < 2:
            return (
                "The model cannot tell its own training faces apart. Check the labels, and add examples in "
                "which they differ clearly."
            )
        return None

    def warnings(self) -> Iterator[str]:
        for label, hits in self.faces.items():
            if hits.below(_DOUBTFUL):
                yield f"the model misreads most of its own faces of {label}. Check them, or add clearer ones."
            elif self.sizes[label] < _FEW_FACES:
                yield (
                    f"{label} is learned from only {counted(self.sizes[label], 'face')}, so new faces of it "
                    "may get another label. Add more."
                )
        if self.mirrored.below(_DOUBTFUL):
            yield "the model fires on most resting faces that are new to it. Add neutral examples."
        if self.verdicts.below(_DOUBTFUL):
            yield "most of the model's own sequences get the wrong verdict."
        if self.changing:
            yield (
                f"the face changes markedly in {counted(self.changing, 'sequence')} whose every frame was "
                "given its label. If they begin at rest, the model will fire on resting faces: add --onset. "
                "If not, add --no-onset."
            )
        if NEUTRAL not in self.faces:
            yield "no face is labelled neutral, so even a resting face will get one of these labels."


def check_model(model: Model, corpus: Corpus, viewing: Viewing) -> Check:
    examples = [example.frame for example in choose_examples(corpus)]
    by_label = {label: [frame for frame in examples if frame.label == label] for label in corpus.labels}
    sequences = _sample([each for each in corpus.recordings if each.is_sequence], _SEQUENCES)
    resting = _sample([each for each in corpus.recordings if each.frames[0].label == NEUTRAL], _MIRRORED)
    recorder = Recorder(model.extractor, cropped=viewing.cropped, fps=viewing.fps)
    mirrors = (_PLAIN_MIRROR, *_BENT_MIRRORS) if corpus.onset_overruled else (_PLAIN_MIRROR,)
    mirrored = [
        frame for each in resting for mirror in mirrors for frame in _first_face_in(mirror, recorder, each)
    ]
    return Check(
        faces={
            label: Hits.of(
                [label_still(model, frame) == label for frame in _sample(frames, _FACES_PER_LABEL)]
            )
            for label, frames in by_label.items()
            if frames
        },
        verdicts=Hits.of([_verdict(model, each.frames) == each.clip.label for each in sequences]),
        mirrored=Hits.of([_stays_neutral(model, frame) for frame in mirrored]),
        sizes=Counter(str(frame.label) for frame in examples),
        changing=0 if corpus.onset or viewing.onset is not None else sum(map(_changes, corpus.recordings)),
        onset_overruled=corpus.onset_overruled,
    )


def _first_face_in(mirror: _Mirror, recorder: Recorder, recording: RecordedClip) -> list[RecordedFrame]:
    pictures = islice(recorder.pictures(recording.clip, []), 1)
    mirrored = RecordedClip(recording.clip)
    recorder.follow((replace(each, image=mirror.show(each.image)) for each in pictures), mirrored)
    return mirrored.faces


def _changes(recording: RecordedClip) -> bool:
    first, apex = recording.faces[0], recording.faces[recording.apex]
    return first.label == recording.clip.label != NEUTRAL and apex.departure > _MARKED_CHANGE


def _stays_neutral(model: Model, frame: RecordedFrame) -> bool:
    held = replay(model, [replace(frame, timestamp_ms=time) for time in _HELD_MS])
    return held[-1].faces[0].label == NEUTRAL


def _verdict(model: Model, frames: list[RecordedFrame]) -> str | None:
    verdict = replay(model, frames)[-1].verdict
    return verdict.label if verdict else None


def _sample[Item](items: list[Item], most: int) -> list[Item]:
    return items[:: max(-(-len(items) // most), 1)]
