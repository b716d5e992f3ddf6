"""A recording played through a sequence: a video file, or a folder of frames."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np
from PIL import Image

from mien.core.arrays import Grey
from mien.core.model import Model
from mien.core.options import SessionOptions, VideoOptions
from mien.core.pipeline.clock import Sampler, Timing
from mien.core.pipeline.foresight import Foresight, Lookahead
from mien.core.pipeline.observe import observe
from mien.core.pipeline.sequence import Sequence, State
from mien.core.pipeline.still import check_takes_baseline, checked_rest, observe_resting_face, resting_face
from mien.core.results import FrameResult, VideoSummary
from mien.core.temporal.baseline import RestingFace
from mien.errors import MienError, NoFaceError
from mien.media.kinds import kind_of
from mien.media.pixels import ColorOrder
from mien.media.sources import ImageSource, grey_pixels, open_binary

_REST_FPS, _REST_MS = 5, 60_000
"""How much of a recording of a face at rest is read."""


class Footage(Protocol):
    """Frames with their own times, each turned into pixels only if it is wanted."""

    @property
    def duration_s(self) -> float | None: ...

    def frames(self) -> Iterator[tuple[float, Any]]: ...

    def upright(self, frame: Any) -> Grey: ...

    def in_colour(self, frame: Any) -> Image.Image: ...


@dataclass(slots=True)
class Bookmark:
    """The last frame that was read."""

    count: int = 0
    first_ms: float = 0.0
    timestamp_ms: float = 0.0
    is_unique: bool = True
    """No frame before it has the same time."""
    checksum: int = 0

    def move_to(self, timestamp_ms: float) -> None:
        self.first_ms = self.first_ms if self.count else timestamp_ms
        self.is_unique = not self.count or timestamp_ms > self.timestamp_ms
        self.count, self.timestamp_ms = self.count + 1, timestamp_ms

    @property
    def seconds(self) -> float:
        """To that frame's end. It is taken to last as long as the others have on average."""
        return (self.timestamp_ms - self.first_ms) / 1000 * self.count / max(self.count - 1, 1)


@dataclass(slots=True)
class Progress:
    """How far an analysis has got. Between two frames, another can go on from a copy of it."""

    sampler: Sampler
    state: State = field(default_factory=State)
    lookahead: Lookahead = field(default_factory=Lookahead)
    read: Bookmark = field(default_factory=Bookmark)


Resumed = tuple[Progress, Iterator[tuple[float, Any] | None]]
"""An earlier analysis's progress, and the frames that follow it, as `Video.frames_after` gives them."""


class VideoAnalysis:
    """Iterate over it once for the frame results, then ask for the summary."""

    def __init__(
        self,
        model: Model,
        video: Footage,
        options: VideoOptions,
        baseline_from: RestingFace | None = None,
        resumed: Resumed | None = None,
    ) -> None:
        progress = resumed[0] if resumed else None
        self._frames = resumed[1] if resumed else video.frames()
        self.last_frame: Any = None
        self.video, self.progress = video, progress or Progress(Sampler(options.sample_fps))
        self._sequence = Sequence(model, options, self.progress.state, complete=True)
        if baseline_from:
            # Its place in another picture says nothing of where the person is in this one.
            self._sequence.give_baseline(replace(baseline_from, region=None))

    def __iter__(self) -> Iterator[FrameResult]:
        return (result for result in self.steps() if result)

    def steps(self) -> Iterator[FrameResult | None]:
        """Each result, and None between frames. Results trail the decoder, which looks ahead."""
        foresight, fault = Foresight(self._sequence, self.progress.lookahead), None
        try:
            yield from self._read(foresight)
        except MienError as error:
            # The frames before the damage still get their results.
            fault = error
        for result in foresight.flush():
            yield result
            yield None
        if fault:
            raise fault

    def summary(self) -> VideoSummary:
        return VideoSummary(**self._sequence.summary().fields())

    def _read(self, foresight: Foresight) -> Iterator[FrameResult | None]:
        progress, extractor = self.progress, self._sequence.model.extractor
        for each in self._frames:
            if each:
                timestamp_ms, self.last_frame = each
                if progress.sampler.takes(timestamp_ms):
                    timing = Timing(timestamp_ms=timestamp_ms, frame_index=progress.read.count)
                    observed = observe(extractor, self.video.upright(self.last_frame), foresight.plan(timing))
                    yield from foresight.apply(observed, timing)
                progress.read.move_to(timestamp_ms)
            yield None


class RestAnalysis:
    """Reads a recording of a person at rest. Take every step, then ask for the summary."""

    def __init__(self, model: Model, video: Footage) -> None:
        check_takes_baseline(model)
        self._model, self._video = model, video
        self._sequence = Sequence(model, SessionOptions(baseline="off"))
        self._looks: dict[int, list[RestingFace]] = {}

    def steps(self) -> Iterator[None]:
        """Once for every frame decoded."""
        sampler, first_ms = Sampler(_REST_FPS), None
        for timestamp_ms, frame in self._video.frames():
            first_ms = timestamp_ms if first_ms is None else first_ms
            if timestamp_ms - first_ms > _REST_MS:
                return
            if sampler.takes(timestamp_ms):
                self._look(self._video.upright(frame), Timing(timestamp_ms=timestamp_ms))
            yield

    def summary(self) -> RestingFace:
        """The median look of the main face, which leaves out blinks and a passing expression."""
        if (verdict := self._sequence.summary().verdict) is None or verdict.face_id not in self._looks:
            raise NoFaceError(
                "No face was found, or none that can be read. "
                "A baseline is a picture or a short video of one face at rest."
            )
        main = self._looks[verdict.face_id]
        yaw, pitch = _median([look.turn for look in main])
        rest = RestingFace(
            point=_median([look.point for look in main]),
            actions=_median([look.actions for look in main]),
            turn=(yaw, pitch),
        )
        return checked_rest(rest)

    def _look(self, image: Grey, timing: Timing) -> None:
        observed = observe(self._model.extractor, image, self._sequence.plan(timing))
        for followed in self._sequence.apply(observed, timing).faces:
            face = next(face for face in observed.faces if face.box is followed.box)
            if face.readable:
                self._looks.setdefault(followed.id, []).append(resting_face(self._model, face))


def resting_face_from(model: Model, source: ImageSource, color: ColorOrder | None = None) -> RestingFace:
    """From a picture or a short video, whichever `source` turns out to be."""
    if isinstance(source, np.ndarray | Image.Image):
        return observe_resting_face(model, grey_pixels(source, color))
    with open_binary(source) as file:
        if kind_of(file) != "video":
            return observe_resting_face(model, grey_pixels(file))
        from mien.media.video import Video  # FFmpeg takes a while to load, and stills do not need it.

        with Video(file) as video:
            return resting_face_in(model, video)


def resting_face_in(model: Model, video: Footage) -> RestingFace:
    analysis = RestAnalysis(model, video)
    for _ in analysis.steps():
        pass
    return analysis.summary()


def _median(rows: list[Any]) -> list[float]:
    """Of each column."""
    medians: list[float] = np.median(rows, axis=0).tolist()
    return medians
