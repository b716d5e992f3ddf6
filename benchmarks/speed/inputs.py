"""The frames, photos and videos that are timed, all made from the clips."""

import itertools
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

import mien

_SENSOR_NOISE = 3
"""Grey levels, in each channel."""


def read_clips(folder: Path) -> list[list[np.ndarray]]:
    """BGR frames of the later half of the 640×480 clips; the earlier half was there to tune on."""
    clips = []
    for path in sorted(folder.iterdir()):
        with av.open(str(path)) as file:
            if (file.streams.video[0].width, file.streams.video[0].height) == (640, 480):
                clips.append([frame.to_ndarray(format="bgr24") for frame in file.decode(video=0)])
    return clips[len(clips) // 2 :]


def to_and_fro(clip: list, seconds: int) -> list:
    """A longer clip that never cuts."""
    return list(itertools.islice(itertools.cycle(clip + clip[::-1]), 30 * seconds))


def jpeg(frame: np.ndarray, quality: int = 85) -> bytes:
    return cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def grey(clip: list[np.ndarray]) -> list[np.ndarray]:
    return [cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY) for frame in clip]


def enlarge(frame: np.ndarray, width: int, height: int) -> np.ndarray:
    """With sensor noise, without which an enlarged frame would be unfairly easy to decode."""
    large = cv2.resize(frame, (width, width * 3 // 4), interpolation=cv2.INTER_CUBIC)[:height]
    noise = np.empty(large.shape, np.int16)
    cv2.randn(noise.reshape(len(noise), -1), 0, _SENSOR_NOISE)
    return cv2.add(large, noise, dtype=cv2.CV_8U)


def without_face(frame: np.ndarray) -> np.ndarray:
    """The strip of wall beside the person, repeated."""
    return np.tile(frame[:, :160], (1, 4, 1))


def with_faces(clip: list[np.ndarray], count: int) -> list[np.ndarray]:
    """The strip that holds the face, `count` times side by side."""
    box = mien.Analyzer().image(clip[0], color="bgr").faces[0].box
    left = box.x + box.width // 2 - 80
    frames = [np.full_like(frame, 128) for frame in clip]
    for frame, source in zip(frames, clip, strict=True):
        frame[:, : 160 * count] = np.tile(source[:, left : left + 160], (1, count, 1))
    return frames


def write_720p(path: Path, clip: list[np.ndarray], seconds: int) -> Path:
    """H.264 at 4 Mbit/s."""
    frames = to_and_fro([enlarge(frame, 1280, 720) for frame in clip], seconds)
    with av.open(str(path), "w") as file:
        stream = file.add_stream("libx264", rate=30, options={"preset": "fast"})
        stream.codec_context.width, stream.codec_context.height, stream.bit_rate = 1280, 720, 4_000_000
        for index, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(pixels, format="bgr24")
            frame.pts, frame.time_base = index, Fraction(1, 30)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path
