"""Pictures and videos made from two public-domain portraits: one smiling, one calm."""

import functools
import io
from fractions import Fraction

import av
import cv2
import numpy as np
from matplotlib import cbook
from PIL import Image
from skimage import data

SMILING, CALM = "smiling", "calm"
SIZE = (640, 480)
MASK = [234, 118, 197, 347, 454, 397, 152, 172]
"""The vertices of the mesh that outline a face mask."""
_FACE_WIDTH = 200


@functools.cache
def original(who):
    """The whole picture as RGB, the centre of its face, and the face's width."""
    if who == SMILING:
        return data.astronaut(), (224, 123), 90
    return np.asarray(Image.open(cbook.get_sample_data("grace_hopper.jpg"))), (265, 220), 175


@functools.cache
def head(who):
    """The head and a little of its surroundings, as RGB, with the face centred and 200 px wide."""
    picture, centre, width = original(who)
    to_head = cv2.getRotationMatrix2D(centre, 0, _FACE_WIDTH / width)
    to_head[:, 2] += np.subtract((150, 170), centre)
    return cv2.warpAffine(
        picture, to_head, (300, 340), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
    )


def face(who, x=320, y=240, width=130, roll=0):
    return who, x, y, width, roll


def scene(*faces, size=SIZE):
    """An RGB frame with these faces on a plain wall, later ones in front."""
    frame = np.full((size[1], size[0], 3), (120, 126, 132), np.uint8)
    for who, x, y, width, roll in faces:
        zoom = width / _FACE_WIDTH
        scaled = cv2.resize(head(who), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        centre = (scaled.shape[1] / 2, scaled.shape[0] / 2)
        placing = cv2.getRotationMatrix2D(centre, -roll, 1)
        placing[:, 2] += np.subtract((x, y), centre)
        cv2.warpAffine(scaled, placing, size, dst=frame, borderMode=cv2.BORDER_TRANSPARENT)
    return frame


def encode(pixels, kind="JPEG", **options):
    file = io.BytesIO()
    image = pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)
    image.save(file, kind, **({"quality": 92} if kind == "JPEG" else {}) | options)
    return file.getvalue()


@functools.cache
def jpeg(who=None):
    """One face in the middle of the frame, or with None an empty frame."""
    return encode(scene(face(who)) if who else scene())


def story(*parts):
    """RGB frames of a face that sways: `story((CALM, 10), (SMILING, 15), (None, 5))`."""
    cast = [who for who, count in parts for _ in range(count)]
    return [
        scene(face(who, 320 + 20 * np.sin(index / 9), 240 + 6 * np.cos(index / 7))) if who else scene()
        for index, who in enumerate(cast)
    ]


def write_video(
    path, frames, codec="libx264", times_ms=None, rotation=0, pixel_format="yuv420p", x264="", **container
):
    """At 30 fps, or at `times_ms`. With `rotation`, stored turned as a phone stores it."""
    stored = [np.ascontiguousarray(np.rot90(frame, -rotation // 90)) for frame in frames]
    tick = Fraction(1, 1000 if times_ms else 30)
    with av.open(str(path), "w", options=container) as file:
        options = {
            "crf": "18",
            "preset": "ultrafast",
            "bf": "2" if codec == "libx264" else "0",
            "deadline": "realtime",
            "b": "2M",
        }
        stream = file.add_stream(
            codec, rate=30, options=options | {"x265-params": "log-level=none", "x264-params": x264}
        )
        stream.height, stream.width = stored[0].shape[:2]
        stream.pix_fmt, stream.codec_context.time_base = pixel_format, tick
        if rotation:
            stream.set_display_rotation(rotation)
        for index, pixels in enumerate(stored):
            frame = av.VideoFrame.from_ndarray(pixels, format="rgb24")
            frame.pts, frame.time_base = times_ms[index] if times_ms else index, tick
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path


def pair():
    """A larger smiling face beside a calm one."""
    return scene(face(SMILING, 170, width=150), face(CALM, 470))
