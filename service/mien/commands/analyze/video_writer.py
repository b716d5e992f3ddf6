"""Writes pictures as a video."""

from fractions import Fraction
from pathlib import Path

import av
from PIL import Image, ImageOps

_TICK = Fraction(1, 1000)
_OPTIONS_OF_CODEC = {
    "libx264": {"crf": "22", "preset": "veryfast"},
    "libvpx-vp9": {"crf": "22", "deadline": "realtime", "cpu-used": "8"},
}


class VideoWriter:
    """Keeps each frame's own time. The first frame sets the size, and the path's suffix the container."""

    def __init__(self, path: Path) -> None:
        self._size = (0, 0)
        self._file = av.open(str(path), "w")
        self._codec = "libvpx-vp9" if path.suffix.lower() == ".webm" else "libx264"
        self._stream: av.VideoStream | None = None
        self._last_tick = -1

    def write(self, picture: Image.Image, timestamp_ms: float) -> None:
        stream = self._stream = self._stream or self._add_stream(picture)
        if picture.size != self._size:
            picture = ImageOps.pad(picture, self._size)
        frame = av.VideoFrame.from_image(picture)
        frame.pts = self._last_tick = max(round(timestamp_ms), self._last_tick + 1)
        frame.time_base = _TICK
        self._file.mux(stream.encode(frame))

    def close(self) -> None:
        with self._file:
            if self._stream:
                self._file.mux(self._stream.encode())

    def _add_stream(self, picture: Image.Image) -> av.VideoStream:
        self._size = picture.size
        stream = self._file.add_stream(self._codec, rate=30, options=_OPTIONS_OF_CODEC[self._codec])
        assert isinstance(stream, av.VideoStream)
        encoder = stream.codec_context
        # Colour is stored for 2×2 blocks, so the sides must be even.
        encoder.width, encoder.height = (side + side % 2 for side in picture.size)
        encoder.pix_fmt, encoder.time_base = "yuv420p", _TICK
        return stream
