"""Draws boxes and labels on a picture or a video."""

import functools
from fractions import Fraction
from pathlib import Path

import av
from PIL import Image, ImageDraw, ImageFont

from mien.labels import colour_of
from mien.results import FrameResult

_TICK = Fraction(1, 1000)
_font = functools.cache(ImageFont.load_default)


def draw(picture: Image.Image, result: FrameResult) -> Image.Image:
    pen, size = ImageDraw.Draw(picture), max(round(max(picture.size) / 45), 11)
    for face in result.faces:
        box, colour = face.box, colour_of(face.label, list(face.posterior))
        pen.rectangle(
            (box.x, box.y, box.x + box.width, box.y + box.height), outline=colour, width=max(size // 7, 2)
        )
        caption = f" {face.id}  {face.label} {face.posterior[face.label]:.0%} "
        width, height = pen.textlength(caption, _font(size)), 1.4 * size
        left, top = max(min(box.x, picture.width - width), 0), max(box.y - height, 0)
        pen.rectangle((left, top, left + width, top + height), fill=colour)
        pen.text((left, top + height / 2), caption, "black", _font(size), anchor="lm")
    return picture


class VideoWriter:
    """Keeps each frame's own time. The path's suffix chooses the container."""

    def __init__(self, path: Path) -> None:
        self._file = av.open(str(path), "w")
        self._codec = "libvpx-vp9" if path.suffix.lower() == ".webm" else "libx264"
        self._stream: av.VideoStream | None = None
        self._last_tick = -1

    def write(self, picture: Image.Image, timestamp_ms: float) -> None:
        stream = self._stream = self._stream or self._add_stream(picture)
        frame = av.VideoFrame.from_image(picture)  # type: ignore[no-untyped-call]
        frame.pts = self._last_tick = max(round(timestamp_ms), self._last_tick + 1)
        frame.time_base = _TICK
        self._file.mux(stream.encode(frame))

    def close(self) -> None:
        with self._file:
            if self._stream:
                self._file.mux(self._stream.encode())

    def _add_stream(self, picture: Image.Image) -> av.VideoStream:
        options = {"crf": "22", "preset": "veryfast", "deadline": "realtime", "cpu-used": "8"}
        stream = self._file.add_stream(self._codec, rate=30, options=options)
        assert isinstance(stream, av.VideoStream)
        # Colour is stored for 2×2 blocks, so the sides must be even.
        stream.width, stream.height = (side + side % 2 for side in picture.size)
        stream.pix_fmt, stream.codec_context.time_base = "yuv420p", _TICK
        return stream
