"""Short videos that any engine can read: a baseline cut from a recording, or a folder's frames."""

import io
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import IO

import cv2
import numpy as np

from mien.commands.analyze.inputs import Input, open_footage
from mien.core.arrays import Grey
from mien.core.face.finder import shared_finder
from mien.core.face.geometry import Region
from mien.core.options import VideoOptions
from mien.core.pipeline.clock import Sampler
from mien.errors import NoFaceError
from mien.reports.study.windows import Window

_MOST_FRAMES, _FPS = 25, 5
_MARGIN = 0.65
"""From the face's centre, in sides of its region. It leaves room to sway, and none for a neighbour."""


def baseline_clip(source: Input, options: VideoOptions, stretch: Window) -> bytes:
    """The largest face within the options' `area`, in frames spread evenly over the stretch."""
    crops, face = list[Grey](), None
    for image in _frames_in(source, options, stretch):
        if face := face or _main_face(image, options):
            x, y, reach = round(face.x), round(face.y), round(_MARGIN * face.size)
            crops.append(np.array(image[max(y - reach, 0) : y + reach, max(x - reach, 0) : x + reach]))
    if not crops:
        raise NoFaceError(f"No face was found in the baseline {stretch}.")
    write_lossless_video(crops, _FPS, clip := io.BytesIO())
    return clip.getvalue()


def _frames_in(source: Input, options: VideoOptions, stretch: Window) -> Iterator[Grey]:
    sampler = Sampler(min(_FPS, 1000 * _MOST_FRAMES / (stretch.end_ms - stretch.start_ms)))
    with open_footage(source, options.fps) as (footage, _):
        for timestamp_ms, frame in footage.frames():
            if timestamp_ms >= stretch.end_ms:
                return
            if timestamp_ms >= stretch.start_ms and sampler.takes(timestamp_ms):
                yield footage.upright(frame)


def _main_face(image: Grey, options: VideoOptions) -> Region | None:
    faces, _ = shared_finder().search(image, 1, area=options.within)
    return faces[0].region if faces else None


def write_lossless_video(frames: Iterable[Grey], fps: float, file: IO[bytes]) -> None:
    """A QuickTime file of PNG frames, in which each keeps its own size."""
    import av  # Stills do not need FFmpeg loaded.

    rate = Fraction(fps).limit_denominator(1001)
    with av.open(file, "w", format="mov") as container:
        stream = container.add_stream("png", rate=rate)
        for number, grey in enumerate(frames):
            if number == 0:
                encoder = stream.codec_context
                (encoder.height, encoder.width), encoder.pix_fmt = grey.shape, "gray"
            packet = av.Packet(cv2.imencode(".png", grey)[1].tobytes())
            packet.stream, packet.time_base, packet.is_keyframe = stream, 1 / rate, True
            packet.pts, packet.dts, packet.duration = number, number, 1
            container.mux(packet)
