"""Pictures and videos with boxes and labels drawn on, and a portrait of who was followed."""

import base64
import functools
import io
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, cast

from PIL import Image, ImageDraw, ImageFont, ImageOps

from mien.commands.analyze.inputs import LazyPicture
from mien.core.labels import colour_of
from mien.core.results import FrameResult
from mien.core.temporal.speech import is_speaking

if TYPE_CHECKING:
    import av

_PORTRAIT_SIDE = 128
_font = functools.cache(ImageFont.load_default)
_TICK = Fraction(1, 1000)
_OPTIONS_OF_CODEC = {
    "libx264": {"crf": "22", "preset": "veryfast"},
    "libvpx-vp9": {"crf": "22", "deadline": "realtime", "cpu-used": "8"},
}


def draw(picture: Image.Image, result: FrameResult) -> Image.Image:
    pen, size = ImageDraw.Draw(picture), max(round(max(picture.size) / 45), 11)
    for face in result.faces:
        box, colour = face.box, colour_of(face.label, list(face.posterior))
        pen.rectangle(
            (box.x, box.y, box.x + box.width, box.y + box.height), outline=colour, width=max(size // 7, 2)
        )
        reading = f"{face.label} {face.posterior[face.label]:.0%}" if face.readable else "not readable"
        caption = f" {face.id}  {reading}{', speaking' if is_speaking(face.speaking) else ''} "
        width, height = pen.textlength(caption, _font(size)), 1.4 * size
        left, top = max(min(box.x, picture.width - width), 0), max(box.y - height, 0)
        pen.rectangle((left, top, left + width, top + height), fill=colour)
        pen.text((left, top + height / 2), caption, "black", _font(size), anchor="lm")
    return picture


class Portrait:
    """Of the face that has been seen longest, from the frame in which it took the lead."""

    def __init__(self) -> None:
        self._face_id = 0
        self.base64: str | None = None

    def offer(self, result: FrameResult, picture: LazyPicture) -> None:
        for face in result.faces:
            if result.verdict and result.verdict.face_id == face.id != self._face_id:
                box, jpeg = face.box, io.BytesIO()
                crop = picture().crop((box.x, box.y, box.x + box.width, box.y + box.height))
                ImageOps.fit(crop, (_PORTRAIT_SIDE, _PORTRAIT_SIDE)).save(jpeg, "JPEG")
                self._face_id, self.base64 = face.id, base64.b64encode(jpeg.getvalue()).decode()


class VideoWriter:
    """Keeps each frame's own time. The first frame sets the size, and the path's suffix the container."""

    def __init__(self, path: Path) -> None:
        import av  # FFmpeg takes a while to load, and stills do not need it.

        self._size, self._to_frame = (0, 0), av.VideoFrame.from_image
        self._file = av.open(str(path), "w")
        self._codec = "libvpx-vp9" if path.suffix.lower() == ".webm" else "libx264"
        self._stream: av.VideoStream | None = None
        self._last_tick = -1

    def write(self, picture: Image.Image, timestamp_ms: float) -> None:
        stream = self._stream = self._stream or self._add_stream(picture)
        if picture.size != self._size:
            picture = ImageOps.pad(picture, self._size)
        frame = self._to_frame(picture)
        frame.pts = self._last_tick = max(round(timestamp_ms), self._last_tick + 1)
        frame.time_base = _TICK
        self._file.mux(stream.encode(frame))

    def close(self) -> None:
        with self._file:
            if self._stream:
                self._file.mux(self._stream.encode())

    def _add_stream(self, picture: Image.Image) -> av.VideoStream:
        self._size = picture.size
        options = _OPTIONS_OF_CODEC[self._codec]
        stream = cast("av.VideoStream", self._file.add_stream(self._codec, rate=30, options=options))
        encoder = stream.codec_context
        # Colour is stored for 2×2 blocks, so the sides must be even.
        encoder.width, encoder.height = (side + side % 2 for side in picture.size)
        encoder.pix_fmt, encoder.time_base = "yuv420p", _TICK
        return stream
