"""The whole job in the calling process, with no server."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Self, Unpack

import numpy as np

from mien.arrays import Grey
from mien.catalog import load_model
from mien.media.images import ColorOrder, array_to_grey, decode_image
from mien.media.sources import ImageSource, VideoSource, file_bytes, open_binary
from mien.model import Model
from mien.options import MAX_FACES, SessionChoices, SessionOptions, Stamp, VideoChoices, VideoOptions, checked
from mien.pipeline.observe import observe, observe_resting_face, observe_still
from mien.pipeline.reading import report_still
from mien.pipeline.update import forget_baselines, give_baseline
from mien.results import BaselineResult, FrameResult, Summary, VideoResult
from mien.sessions.record import Arrival, Record

if TYPE_CHECKING:
    from av import VideoFrame

    from mien.media.video import Video

_VIDEO_BATCH = 8


class Session:
    """A sequence of frames, given one at a time from one thread."""

    def __init__(self, model: Model, options: SessionOptions, *, complete: bool = False) -> None:
        """A `complete` session keeps every face and episode, so its memory is not bounded."""
        self._model, self._record, self._complete = model, Record(options, model.version), complete

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Nothing to release; a `with` block lets the same code run against `Client`."""

    def frame(
        self, image: ImageSource, *, color: ColorOrder | None = None, timestamp_ms: float | None = None
    ) -> FrameResult:
        arrival = Arrival(checked(Stamp, {"timestamp_ms": timestamp_ms}), time.monotonic() * 1000)
        sighting = observe(self._model, _grey(image, color), self._record.plan(arrival))
        result = self._record.apply(self._model, sighting, arrival)
        if not self._complete:
            self._record.trim()
        return result

    def set_baseline(self, image: ImageSource, *, color: ColorOrder | None = None) -> BaselineResult:
        seen = observe_resting_face(self._model, _grey(image, color))
        return BaselineResult("given", give_baseline(self._record.state, self._record.options, seen))

    def forget_baseline(self) -> None:
        forget_baselines(self._record.state)

    def summary(self) -> Summary:
        return self._record.summarize(self._model)


class VideoAnalysis:
    """Iterate over it once for the frame results, then ask for the summary."""

    def __init__(self, model: Model, video: "Video", options: VideoOptions) -> None:
        self.video, self._sample_fps = video, options.sample_fps
        self._session = Session(model, options, complete=True)

    def __iter__(self) -> Iterator[FrameResult]:
        return (result for _, result in self.with_frames())

    def with_frames(self) -> Iterator[tuple["VideoFrame", FrameResult]]:
        frames = self.video.frames(self._sample_fps)
        # Taking turns frame by frame, the decoder and the networks would push each other out of the cache.
        while batch := list(islice(frames, _VIDEO_BATCH)):
            for timestamp_ms, frame in batch:
                yield frame, self._session.frame(self.video.upright(frame), timestamp_ms=timestamp_ms)

    def summary(self) -> Summary:
        return self._session.summary()


class Analyzer:
    """Analyses stills, videos and live frames. One analyzer may be shared by many threads."""

    def __init__(self, model: str | Path | Model = "default") -> None:
        """`model` is `default`, `lbp`, `daf`, or a folder written by `mien train`."""
        self.model = model if isinstance(model, Model) else load_model(model)

    def image(
        self,
        image: ImageSource,
        *,
        color: ColorOrder | None = None,
        cropped: bool = False,
        max_faces: int = MAX_FACES,
    ) -> FrameResult:
        """Every face in a still. `cropped` says that the image is one face already."""
        return report_still(
            self.model, observe_still(self.model, _grey(image, color), max_faces, cropped=cropped)
        )

    def session(self, **options: Unpack[SessionChoices]) -> Session:
        return Session(self.model, checked(SessionOptions, options))

    def video(self, video: VideoSource, **options: Unpack[VideoChoices]) -> VideoResult:
        with self.open_video(video, **options) as analysis:
            frames = list(analysis)
            return VideoResult(**analysis.summary().fields(), frames=frames)

    @contextmanager
    def open_video(self, video: VideoSource, **options: Unpack[VideoChoices]) -> Iterator[VideoAnalysis]:
        """For long videos: gives each frame's result as it comes, and keeps none."""
        from mien.media.video import Video  # FFmpeg takes a while to load, and stills do not need it.

        chosen = checked(VideoOptions, options)
        with open_binary(video) as file, Video(file) as opened:
            yield VideoAnalysis(self.model, opened, chosen)


def _grey(image: ImageSource, color: ColorOrder | None) -> Grey:
    return array_to_grey(image, color) if isinstance(image, np.ndarray) else decode_image(file_bytes(image))
