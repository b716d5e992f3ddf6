"""CK+'s complete sequences, and the ways in which the experiments replay them."""

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from mien.commands.train.datasets.dataset import Clip
from mien.commands.train.recording import ClipPicture, RecordedClip, RecordedFrame, Recorder
from mien.core.arrays import Grey
from mien.core.features.extractor import Extractor

FRAME_MS = 1000 / 30
_HELD_FRAMES = 30
_SENSOR_NOISE = 2
_CORRUPTED_SHARE = 0.25


def is_complete(clip: Clip) -> bool:
    return len(clip.source) == clip.source[-1].number


def held(clip: Clip, rng: Generator) -> list[ClipPicture]:
    """The sequence, then its last frame for a second more, each time with new sensor noise."""
    pictures = list(Recorder(Extractor()).pictures(clip, []))
    apex = pictures[-1]
    return pictures + [
        ClipPicture(apex.timestamp_ms + count * FRAME_MS, _noisy(apex.image, _SENSOR_NOISE, rng))
        for count in range(1, _HELD_FRAMES + 1)
    ]


def degraded(pictures: list[ClipPicture], clean: RecordedClip, rng: Generator) -> Iterator[ClipPicture]:
    """A quarter of the frames, at random, are partly covered, smeared or drowned in noise."""
    box = clean.faces[0].observed.faces[0].box
    for picture, is_chosen in zip(pictures, _a_quarter(len(pictures), rng), strict=True):
        image, kind = picture.image.copy(), rng.integers(3) if is_chosen else None
        if kind == 0:
            top = box.y + round(rng.uniform(0.15, 0.65) * box.height)
            image[top : top + box.height // 3, box.x : box.x + box.width] = rng.integers(40, 200)
        elif kind == 1:
            image = cv2.blur(image, tuple(rng.permutation([box.width // 8, 1]).tolist()))
        elif kind == 2:
            image = _noisy(image, 30, rng)
        yield replace(picture, image=image)


def record_like(
    recorder: Recorder, pictures: Iterator[ClipPicture] | list[ClipPicture], clean: RecordedClip
) -> RecordedClip:
    """Tracks the pictures afresh. Their labels are those of the clean frames, and the apex's after them."""
    recording = RecordedClip(clean.clip)
    recorder.follow(pictures, recording)
    for index, frame in enumerate(recording.frames):
        frame.label = clean.frames[min(index, len(clean.frames) - 1)].label
    return recording


def with_strangers(recording: RecordedClip, everyone: list[RecordedClip], rng: Generator) -> RecordedClip:
    """A quarter of the frames, at random, are read as the first or last frame of someone else's sequence."""
    donors = [each for each in everyone if each.clip.subject != recording.clip.subject]
    frames = [
        _read_as(frame, donors[rng.integers(len(donors))].faces[-rng.integers(2)]) if is_chosen else frame
        for frame, is_chosen in zip(recording.frames, _a_quarter(len(recording.frames), rng), strict=True)
    ]
    return replace(recording, frames=frames)


def with_outlier(
    recording: RecordedClip, everyone: list[RecordedClip], rng: Generator
) -> list[RecordedFrame]:
    """One frame of the expression gives way to someone else's apex of another expression."""
    clip, frames = recording.clip, list(recording.frames)
    donors = [
        each for each in everyone if each.clip.label != clip.label and each.clip.subject != clip.subject
    ]
    place = rng.choice([index for index, frame in enumerate(frames) if frame.label == clip.label])
    frames[place] = _read_as(frames[place], donors[rng.integers(len(donors))].faces[-1])
    return frames


def there_and_back(recording: RecordedClip) -> list[RecordedFrame]:
    """Apex, neutral, apex."""
    frames = recording.frames[:0:-1] + recording.frames
    return [replace(frame, timestamp_ms=index * FRAME_MS) for index, frame in enumerate(frames)]


def _a_quarter(count: int, rng: Generator) -> list[bool]:
    return (rng.permutation(count) < round(_CORRUPTED_SHARE * count)).tolist()


def _read_as(frame: RecordedFrame, other: RecordedFrame) -> RecordedFrame:
    return frame.with_features(other.features)


def _noisy(image: Grey, spread: float, rng: Generator) -> Grey:
    return (
        (image + spread * rng.standard_normal(image.shape, np.float32)).round().clip(0, 255).astype(np.uint8)
    )
