"""Pictures and videos made from two public-domain portraits.

CALM is one of them, and OTHER is the second, who smiles. SMILING is the first person with that smile.
"""

import functools
import io
from fractions import Fraction

import av
import cv2
import numpy as np
from matplotlib import cbook
from PIL import Image
from skimage import data

SMILING, CALM, OTHER = "smiling", "calm", "other"
SIZE = (640, 480)
MASK = [234, 118, 197, 347, 454, 397, 152, 172]
"""The vertices of the mesh that outline a face mask."""
_FACE_WIDTH = 200
_QUICK_ENCODING = {
    "libx264": {"crf": "18", "preset": "ultrafast", "bf": "2"},
    "libx265": {"crf": "18", "preset": "ultrafast", "x265-params": "log-level=none"},
    "libvpx": {"crf": "18", "deadline": "realtime"},
    "libvpx-vp9": {"crf": "18", "deadline": "realtime"},
}


@functools.cache
def original(who):
    """The whole picture as RGB, the centre of its face, and the face's width."""
    if who != CALM:
        return data.astronaut(), (224, 123), 90
    return np.asarray(Image.open(cbook.get_sample_data("grace_hopper.jpg"))), (265, 220), 175


@functools.cache
def head(who):
    """The head and a little of its surroundings, as RGB, with the face centred and 200 px wide."""
    if who == SMILING:
        return _with_smile(head(CALM), head(OTHER))
    picture, centre, width = original(who)
    to_head = cv2.getRotationMatrix2D(centre, 0, _FACE_WIDTH / width)
    to_head[:, 2] += np.subtract((150, 170), centre)
    return cv2.warpAffine(
        picture, to_head, (300, 340), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
    )


def _with_smile(calm, other):
    """The other's mouth and cheeks, placed by the eyes and the nose, in the calm one's light."""
    theirs, ours = [(84, 119), (221.5, 127), (149, 193)], [(75, 139), (223, 132), (152.5, 208)]
    placing = cv2.getAffineTransform(np.float32(theirs), np.float32(ours))
    smile = cv2.warpAffine(other, placing, calm.shape[1::-1], flags=cv2.INTER_CUBIC).astype(np.float32)
    part = cv2.ellipse(np.zeros(calm.shape[:2], np.float32), ((153, 236), (160, 104), -3), 1, cv2.FILLED)
    smile *= cv2.GaussianBlur(np.float32(calm), None, 25) / (cv2.GaussianBlur(smile, None, 25) + 1)
    part = cv2.GaussianBlur(part, None, 6)
    return cv2.blendLinear(smile.clip(0, 255).astype(np.uint8), calm, part, 1 - part)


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


def add_track(file, codec, size, pixel_format="yuv420p", rate=25, **options):
    """A video track that is quick to encode, and close to its pictures."""
    options = {"b": "2M", "bf": "0"} | _QUICK_ENCODING.get(av.Codec(codec, "w").name, {}) | options
    track = file.add_stream(codec, rate=rate, options=options)
    encoder = track.codec_context
    encoder.width, encoder.height, encoder.pix_fmt = *size, pixel_format
    return track


def write_video(
    path, frames, codec="libx264", times_ms=None, rotation=0, pixel_format="yuv420p", x264="", **container
):
    """At 30 fps, or at `times_ms`. With `rotation`, stored turned as a phone stores it."""
    stored = [np.ascontiguousarray(np.rot90(frame, -rotation // 90)) for frame in frames]
    tick = Fraction(1, 1000 if times_ms else 30)
    with av.open(str(path), "w", options=container) as file:
        options = {"x264-params": x264} if x264 else {}
        stream = add_track(file, codec, stored[0].shape[1::-1], pixel_format, rate=30, **options)
        stream.codec_context.time_base = tick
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
