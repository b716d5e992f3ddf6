"""Analysis in the calling process, with no server."""

import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, Self

from mien.core.catalog import load_model
from mien.core.gestures.definitions import Gesture
from mien.core.gestures.lesson import LessonArguments, naming
from mien.core.model import Model
from mien.core.options import (
    SessionChoices,
    SessionOptions,
    Stamp,
    StillChoices,
    VideoArguments,
    VideoOptions,
    checked,
    keywords_of,
    source_and_keywords_of,
)
from mien.core.pipeline.clock import Timing
from mien.core.pipeline.lesson import observe_teacher, teach_from
from mien.core.pipeline.observe import observe
from mien.core.pipeline.sequence import Sequence
from mien.core.pipeline.still import observe_resting_face, observe_still, report_still
from mien.core.results import BaselineResult, Event, FrameResult, Summary, VideoResult
from mien.core.temporal.baseline import RestingFace
from mien.core.text import as_typed
from mien.media.analysis import VideoAnalysis, resting_face_from
from mien.media.pixels import ColorOrder
from mien.media.sources import ImageSource, VideoSource, grey_pixels


class Session:
    """A sequence of frames, given one at a time from one thread."""

    def __init__(self, sequence: Sequence) -> None:
        self._sequence = sequence

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Nothing to release; a `with` block lets the same code run against `Client`."""

    def frame(
        self, image: ImageSource, *, color: ColorOrder | None = None, timestamp_ms: float | None = None
    ) -> FrameResult:
        stamp, sequence = checked(Stamp, {"timestamp_ms": timestamp_ms}), self._sequence
        timing = Timing(timestamp_ms=stamp.timestamp_ms, arrived_ms=time.monotonic() * 1000)
        observed = observe(sequence.model.extractor, grey_pixels(image, color), sequence.plan(timing))
        return sequence.apply(observed, timing)

    def frames(
        self,
        images: Iterable[ImageSource | tuple[ImageSource, float | None]],
        *,
        color: ColorOrder | None = None,
        in_flight: int = 1,
    ) -> Iterator[FrameResult]:
        """Each item is an image, or an image and its `timestamp_ms`. `in_flight` matters only to a client."""
        for item in images:
            image, timestamp_ms = item if isinstance(item, tuple) else (item, None)
            yield self.frame(image, color=color, timestamp_ms=timestamp_ms)

    def set_baseline(self, image: ImageSource, *, color: ColorOrder | None = None) -> BaselineResult:
        return self._sequence.give_baseline(
            observe_resting_face(self._sequence.model, grey_pixels(image, color))
        )

    def forget_baseline(self, face_id: int | None = None) -> None:
        """Forget every baseline that was given, or only this face's."""
        self._sequence.forget_baselines(face_id)

    def finish(self) -> list[Event]:
        """End every face and episode at its last frame, and return the events that say so."""
        return self._sequence.finish()

    def summary(self) -> Summary:
        return self._sequence.summary()


class Analyzer:
    """Analyses stills, videos and live frames. One analyzer may be shared by many threads."""

    def __init__(self, model: str | Path | Model = "default") -> None:
        """`model` is `default`, `lbp`, `daf`, or a folder written by `mien train`."""
        self.model = model if isinstance(model, Model) else load_model(model)
        name = model.settings.recipe if isinstance(model, Model) else Path(model).resolve().name
        self.model_name = as_typed(name)

    def image(
        self,
        image: ImageSource,
        *,
        color: ColorOrder | None = None,
        cropped: bool = False,
        max_faces: int | None = None,
        area: str | None = None,
        actions: bool = True,
        points: bool = False,
        baseline_from: ImageSource | RestingFace | None = None,
    ) -> FrameResult:
        """Reads a still's faces: all of them, or the `max_faces` largest. `cropped` says that the image is
        one face already. `baseline_from` shows the owner of the largest face at rest."""
        given = {
            "cropped": cropped,
            "max_faces": max_faces,
            "area": area,
            "actions": actions,
            "points": points,
        }
        options = checked(StillChoices, {name: value for name, value in given.items() if value is not None})
        observed = observe_still(self.model.extractor, grey_pixels(image, color), options)
        rest = None if baseline_from is None else self.resting_face(baseline_from, color=color)
        return report_still(self.model, observed, options, rest)

    @keywords_of(SessionChoices)
    def session(self, **options: Any) -> Session:
        chosen = SessionOptions(model=self.model_name, **dict(checked(SessionChoices, options)))
        return Session(Sequence(self.model, chosen))

    @source_and_keywords_of(VideoArguments)
    def video(self, video: VideoSource, **options: Any) -> VideoResult:
        with self._open_video(video, checked(VideoArguments, options)) as analysis:
            frames = list(analysis)
            return VideoResult(**analysis.summary().fields(), frames=frames)

    @source_and_keywords_of(VideoArguments)
    def open_video(self, video: VideoSource, **options: Any) -> AbstractContextManager[VideoAnalysis]:
        """For long videos: gives each frame's result as it comes, and keeps none."""
        return self._open_video(video, checked(VideoArguments, options))

    def resting_face(
        self, source: ImageSource | RestingFace, *, color: ColorOrder | None = None
    ) -> RestingFace:
        """Reads a picture or a short video of one person at rest, once, for any number of `baseline_from`."""
        if isinstance(source, RestingFace):
            return source
        return resting_face_from(self.model, source, color)

    def teach_gesture(
        self,
        name: str,
        rest: Iterable[ImageSource],
        examples: Iterable[ImageSource],
        others: Iterable[ImageSource] = (),
        *,
        color: ColorOrder | None = None,
    ) -> Gesture:
        """A definition for the option `gestures`, from pictures of one person. `others` must not fire it."""
        lesson, faces = LessonArguments.of(name, rest=rest, examples=examples, others=others), {}
        for place, picture in lesson.pictures().items():
            with naming(place):
                faces[place] = observe_teacher(grey_pixels(picture, color))
        return teach_from(name, faces)

    @contextmanager
    def _open_video(self, video: VideoSource, arguments: VideoArguments) -> Iterator[VideoAnalysis]:
        from mien.media.video import open_video  # FFmpeg takes a while to load, and stills do not need it.

        options = VideoOptions(model=self.model_name, **arguments.model_dump())
        rest = None if arguments.baseline_from is None else self.resting_face(arguments.baseline_from)
        with open_video(video) as opened:
            yield VideoAnalysis(self.model, opened, options, rest)
