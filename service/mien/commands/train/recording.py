"""One pass over a clip with the served face finder and tracker, keeping each frame's features."""

import functools
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import cast

import numpy as np

from mien.commands.train.datasets.dataset import Clip
from mien.core.arrays import Floats, Grey
from mien.core.catalog import load_model
from mien.core.face.alignment import warp_smoothly
from mien.core.face.finder import shared_finder
from mien.core.face.geometry import Face
from mien.core.features.extractor import Extractor
from mien.core.labels import NEUTRAL
from mien.core.model import Model
from mien.core.options import SessionOptions, StillChoices
from mien.core.pipeline.clock import Timing
from mien.core.pipeline.observe import ObservedFrame, Plan, observe
from mien.core.pipeline.sequence import Sequence
from mien.core.pipeline.still import observe_still
from mien.errors import MienError
from mien.media.frame_files import USUAL_FPS, FrameFiles
from mien.media.images import decode_image
from mien.media.video import Video

_LARGEST_LIKELY_CROP = 128
"""In pixels. Sets of ready-cut faces are this small, and no camera's picture is."""
_THUMBNAIL_SIDE = 32
_CROP = StillChoices(cropped=True, actions=False)


@dataclass(slots=True)
class RecordedFrame:
    timestamp_ms: float
    observed: ObservedFrame
    """With the followed face alone, if there is one."""
    label: str | None = None
    is_clear: bool = True
    """Its label is sure enough to train on."""
    departure: float = 0.0
    """How unlike the sequence's first face it looks."""
    resting: float = 0.0
    """The shipped model's likelihood of neutral."""

    @property
    def features(self) -> Floats:
        return self.observed.faces[0].features

    def with_features(self, features: Floats) -> RecordedFrame:
        faces = [replace(self.observed.faces[0], features=features)]
        return replace(self, observed=replace(self.observed, faces=faces))


@dataclass
class RecordedClip:
    clip: Clip
    frames: list[RecordedFrame] = field(default_factory=list)
    apex: int = 0
    """Which of `faces` shows the expression most."""
    ends: list[RecordedFrame] = field(default_factory=list)
    """A sequence's first and apex frames again, each found afresh as a still."""
    faults: list[tuple[str, str]] = field(default_factory=list)

    @property
    def faces(self) -> list[RecordedFrame]:
        return [frame for frame in self.frames if frame.observed.faces]

    @property
    def is_sequence(self) -> bool:
        return len(self.frames) > 1


@dataclass(frozen=True)
class ClipPicture:
    timestamp_ms: float
    image: Grey
    label: str | None = None


class Recorder:
    """Finds and follows faces as a session does, and keeps their features for a model that is yet to be."""

    def __init__(self, extractor: Extractor, *, cropped: bool = False, fps: float = USUAL_FPS) -> None:
        self._extractor, self._cropped, self._fps = extractor, cropped, fps

    def record(self, clip: Clip) -> RecordedClip:
        recording = RecordedClip(clip)
        try:
            self.follow(self.pictures(clip, recording.faults), recording)
        except (MienError, OSError) as error:
            return RecordedClip(clip, faults=[(clip.name, _reason(error))])
        if missed := len(recording.frames) - len(recording.faces):
            among = f" in {missed} of {len(recording.frames)} frames" if recording.is_sequence else ""
            recording.faults.append((clip.name, f"no face{among}"))
        elif not (recording.frames or recording.faults):
            recording.faults.append((clip.name, "no frames"))
        return recording

    def glance(self, clip: Clip) -> list[RecordedFrame]:
        """The face in the clip's first picture, if there is one. Only `record` reports faults."""
        with suppress(MienError, OSError):
            return RecordedClip(
                clip, [self._still(first, clip) for first in islice(self.pictures(clip, []), 1)]
            ).faces
        return []

    def pictures(self, clip: Clip, faults: list[tuple[str, str]]) -> Iterator[ClipPicture]:
        source = clip.source
        if isinstance(source, tuple):
            files = FrameFiles([file.path for file in source], self._fps, [file.number for file in source])
            for (timestamp_ms, _), file in zip(files.frames(), source, strict=True):
                try:
                    yield ClipPicture(timestamp_ms, decode_image(file.path.read_bytes()), file.label)
                except (MienError, OSError) as error:
                    faults.append((str(file.path), _reason(error)))
        elif not isinstance(source, Path):
            yield ClipPicture(0.0, source)
        elif clip.is_video:
            with source.open("rb") as stream, Video(stream) as video:
                yield from (ClipPicture(time, video.upright(frame)) for time, frame in video.frames())
        else:
            yield ClipPicture(0.0, decode_image(source.read_bytes()))

    def follow(self, pictures: Iterable[ClipPicture], recording: RecordedClip) -> None:
        clip = recording.clip
        if not (isinstance(clip.source, tuple) or clip.is_video):
            recording.frames = [self._still(picture, clip) for picture in pictures]
            return
        ends: list[ClipPicture] = []
        farthest = 0.0
        for index, (picture, frame) in enumerate(self._track(pictures, recording.frames)):
            is_further = picture.label in (None, clip.label) and frame.departure >= farthest
            if not ends or is_further or clip.ends_at_apex:
                ends = [ends[0] if ends else picture, picture]
                recording.apex, farthest = index, frame.departure
        recording.ends = [self._still(picture, clip) for picture in ends]

    def _track(
        self, pictures: Iterable[ClipPicture], frames: list[RecordedFrame]
    ) -> Iterator[tuple[ClipPicture, RecordedFrame]]:
        """Adds every frame to `frames`, and yields those with a face. A shipped model keeps the session."""
        guide, first = _guide(), None
        sequence = Sequence(guide, SessionOptions(baseline="off", actions=False))
        for picture in pictures:
            timing = Timing(timestamp_ms=picture.timestamp_ms)
            plan = replace(sequence.plan(timing), keeps_readings=False)
            observed = self._look(picture.image, plan, self._cropped)
            for_guide = [
                replace(face, features=guide.extractor.describe(picture.image, face.fit).features)
                for face in observed.faces
            ]
            followed = sequence.apply(replace(observed, faces=for_guide), timing).faces
            observed.faces = [face for face in observed.faces if followed and face.box is followed[0].box]
            frames.append(frame := _kept(picture, observed))
            if followed:
                thumbnail = _thumbnail(picture.image, observed.faces[0].fit)
                first = thumbnail if first is None else first
                frame.departure = float(np.linalg.norm(thumbnail - first))
                frame.resting = followed[0].likelihood[NEUTRAL]
                yield picture, frame

    def _still(self, picture: ClipPicture, clip: Clip) -> RecordedFrame:
        vouched = self._cropped or isinstance(clip.source, np.ndarray)
        return _kept(picture, self._look(picture.image, Plan(expected=[], max_faces=1), vouched))

    def _look(self, image: Grey, plan: Plan, vouched: bool) -> ObservedFrame:
        """A small picture is tried first as a face crop, and any other first as a scene."""
        if vouched:
            return observe_still(self._extractor, image, _CROP)
        is_small = max(image.shape) <= _LARGEST_LIKELY_CROP
        if is_small and (crop := self._as_crop(image)):
            return crop
        scene = observe(self._extractor, image, plan)
        return scene if scene.faces or is_small else self._as_crop(image) or scene

    def _as_crop(self, image: Grey) -> ObservedFrame | None:
        crop = observe_still(self._extractor, image, _CROP)
        return crop if shared_finder().follow(image, crop.faces[0].fit.region, quickly=False) else None


def _kept(picture: ClipPicture, observed: ObservedFrame) -> RecordedFrame:
    for face in observed.faces:
        # The mesh would double the memory of a data set.
        face.fit = replace(face.fit, mesh=None)
    return RecordedFrame(picture.timestamp_ms, observed, picture.label)


@functools.cache
def _guide() -> Model:
    return load_model("lbp")


def _thumbnail(image: Grey, face: Face) -> Floats:
    """The face without its surroundings, at unit contrast: a yardstick that is the same for every recipe."""
    left, right, _ = (complex(*point) for point in face.anchors)
    step = (right - left) / (_THUMBNAIL_SIDE / 2)
    corner = left - step * _THUMBNAIL_SIDE * (0.25 + 0.3j)
    to_image = np.array([[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag]])
    pixels = warp_smoothly(image, to_image, (_THUMBNAIL_SIDE, _THUMBNAIL_SIDE * 9 // 8)).astype(np.float32)
    return cast(Floats, (pixels - pixels.mean()) / (pixels.std() + 1))


def _reason(error: Exception) -> str:
    """The first sentence: the rest of a refusal tells an API client what to send."""
    return (error.strerror if isinstance(error, OSError) else None) or str(error).partition(". ")[0]
