"""A clip's results with default options: as a file, as a live stream, and by a peer."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

import mien
from benchmarks.peers import run_peer
from mien.analyzer import Session
from mien.core.options import VideoOptions
from mien.core.pipeline.clock import Sampler
from mien.core.pipeline.sequence import Sequence
from mien.core.results import Episode
from mien.media.analysis import VideoAnalysis
from mien.media.video import Video, open_video

LATER_MS = 4000
PEER_FPS = 2


@dataclass(frozen=True)
class Play:
    frames: list[mien.FrameResult]
    summary: mien.Summary

    @property
    def episodes(self) -> list[Episode]:
        return [episode for face in self.summary.faces for episode in face.episodes]

    @property
    def face_minutes(self) -> float:
        return sum(sum(face.time_ms.values()) for face in self.summary.faces) / 60_000

    @property
    def faces(self) -> list[mien.FaceResult]:
        return [face for frame in self.frames for face in frame.faces]


class _Trimmed:
    """The same video without its opening, and without the loss of encoding it again."""

    def __init__(self, video: Video, skipped_ms: float) -> None:
        self._video, self._start_ms, self.upright = video, video.start_ms + skipped_ms, video.upright

    def frames(self) -> Iterator[tuple[float, object]]:
        return (each for each in self._video.frames() if each[0] >= self._start_ms)


def as_file(analyzer: mien.Analyzer, path: Path, skipped_ms: float = -np.inf, **options) -> Play:
    with open_video(path) as video:
        analysis = VideoAnalysis(analyzer.model, _Trimmed(video, skipped_ms), VideoOptions(**options))
        return Play(list(analysis), analysis.summary())


def as_stream(analyzer: mien.Analyzer, path: Path, **options) -> Play:
    """With no sight of what is to come, but with every episode listed."""
    sequence = Sequence(analyzer.model, VideoOptions(**options), complete=True)
    session = Session(sequence)
    with open_video(path) as video:
        frames = [session.frame(video.upright(frame), timestamp_ms=ms) for ms, frame in video.frames()]
    return Play(frames, session.summary())


def by_peer(name: str, path: Path, cache: Path) -> list[tuple[float, str]]:
    """The time from the start, and the label, of each sampled frame in which the peer finds a face."""
    sampler, times, files = Sampler(PEER_FPS), [], []
    with tempfile.TemporaryDirectory() as scratch, open_video(path) as video:
        for timestamp_ms, frame in video.frames():
            if sampler.takes(timestamp_ms):
                times.append(timestamp_ms - video.start_ms)
                files.append(Path(scratch, f"{len(files)}.bmp"))
                cv2.imwrite(files[-1], np.asarray(video.in_colour(frame))[..., ::-1])
        readings = run_peer(name, files, cache=cache)
    return [(ms, reading.label) for ms, reading in zip(times, readings, strict=True) if reading.label]
