"""Video files to upright frames with their own timestamps, in one pass."""

import io
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO, Self

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter
from numpy.typing import NDArray
from PIL import Image

from mien.arrays import Grey
from mien.errors import InvalidVideoError, TooLargeError
from mien.media.images import check_size

MAX_PIXELS = 8192 * 4352

# Real containers only, and no protocol at all: a playlist or a reference must never open anything else.
_CONFINED = {"format_whitelist": "mov,mp4,matroska,webm,avi,gif", "protocol_whitelist": "none"}
_TURNS = {90: cv2.ROTATE_90_COUNTERCLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_CLOCKWISE}
_DAMAGED = "The video is damaged or cut short at {:.2f} s. Send the whole file, or export it again."


@dataclass(frozen=True)
class VideoLimits:
    pixels: int = MAX_PIXELS
    seconds: float = math.inf
    frames: float = math.inf


class Video:
    def __init__(self, file: BinaryIO, limits: VideoLimits | None = None) -> None:
        self._limits = limits or VideoLimits()
        _check_gif_is_whole(file)
        self._reformatter = VideoReformatter()
        self._decoder_options = {"max_pixels": str(2 * self._limits.pixels)}
        try:
            self._container = av.open(
                file,
                "r",
                options=self._decoder_options,
                container_options=_CONFINED,
                metadata_errors="replace",
            )
        except (av.FFmpegError, OSError) as error:
            raise InvalidVideoError(
                "This is not a video, or it is cut short. Send a whole MP4, MOV, WebM, MKV, AVI or GIF file."
            ) from error
        try:
            self._stream = self._choose_stream()
            self.duration_s = self._declared_duration()
            check_size(self._stream.width, self._stream.height, self._limits.pixels)
            self._check_length(self.duration_s or 0, self._stream.frames)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._container.close()

    def frames(self, sample_fps: float | None = None) -> Iterator[tuple[float, av.VideoFrame]]:
        """Each frame with its time in milliseconds; with `sample_fps`, the first of each interval."""
        first_ms, last_interval = None, -1
        for count, (timestamp_ms, frame) in enumerate(self._timed_frames(), start=1):
            first_ms = timestamp_ms if first_ms is None else first_ms
            self._check_length((timestamp_ms - first_ms) / 1000, count)
            check_size(frame.width, frame.height, self._limits.pixels)
            # Containers round times to the millisecond, which can put a frame just short of its interval.
            interval = int((timestamp_ms - first_ms + 1) * sample_fps / 1000) if sample_fps else count
            if interval > last_interval:
                last_interval = interval
                yield timestamp_ms, frame
        if first_ms is None:
            raise InvalidVideoError("The video has no frames.")

    def upright(self, frame: av.VideoFrame, pixel_format: str = "gray") -> Grey:
        """The frame's pixels as a player shows them: square, and turned."""
        pixels: NDArray[Any]
        stretch = min(max(float(self._stream.sample_aspect_ratio or 1), 0.25), 4)
        if (pixel_format, stretch, frame.format.name) == ("gray", 1, "yuv420p"):
            pixels = _brightness(frame)
        else:
            width = max(round(frame.width * stretch), 1)
            pixels = self._reformatter.reformat(
                frame, width, format=pixel_format, dst_color_range="JPEG", threads=1
            ).to_ndarray()
        turn = _TURNS.get(frame.rotation % 360)
        return np.asarray(pixels if turn is None else cv2.rotate(pixels, turn), np.uint8)

    def in_colour(self, frame: av.VideoFrame) -> Image.Image:
        return Image.fromarray(self.upright(frame, "rgb24"))

    def _choose_stream(self) -> av.VideoStream:
        stream = self._container.streams.best("video")
        if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
            raise InvalidVideoError("The file has no video track that can be decoded.")
        stream.codec_context.options = self._decoder_options
        stream.codec_context.thread_count = 1
        return stream

    def _declared_duration(self) -> float | None:
        # FFmpeg shortens a cut AVI's duration to fit the file, but leaves its frame count.
        if self._container.format.name == "avi" and self._stream.frames and self._stream.time_base:
            return float(self._stream.frames * self._stream.time_base)
        return self._container.duration / av.time_base if self._container.duration else None

    def _timed_frames(self) -> Iterator[tuple[float, av.VideoFrame]]:
        timestamp_ms = end_s = longest_s = 0.0
        # AVI stores only the order of decoding, so its frames are timed by that.
        by_decoding = self._container.format.name == "avi"
        decoding_times: list[int] = []
        try:
            # Sound is read too, undecoded: it may be what the declared duration measures.
            for packet in self._container.demux():
                start = packet.dts if packet.pts is None else packet.pts
                if start is not None and packet.time_base:
                    length_s = float((packet.duration or 0) * packet.time_base)
                    end_s = max(end_s, float(start * packet.time_base) + length_s)
                    longest_s = max(longest_s, length_s if packet.stream is self._stream else 0)
                if packet.stream is not self._stream:
                    continue
                if by_decoding and packet.dts is not None:
                    decoding_times.append(packet.dts)
                for frame in self._stream.decode(packet):
                    if packet.is_corrupt or frame.is_corrupt:
                        raise InvalidVideoError(_DAMAGED.format(timestamp_ms / 1000))
                    ticks = decoding_times.pop(0) if decoding_times else frame.pts
                    if ticks is not None and self._stream.time_base:
                        timestamp_ms = max(timestamp_ms, float(ticks * self._stream.time_base * 1000))
                    yield timestamp_ms, frame
        except (av.FFmpegError, OSError, IndexError) as error:
            raise InvalidVideoError(_DAMAGED.format(timestamp_ms / 1000)) from error
        if end_s + max(longest_s, 0.1) < (self.duration_s or 0):
            raise InvalidVideoError(_DAMAGED.format(timestamp_ms / 1000))

    def _check_length(self, seconds: float, frames: int) -> None:
        if seconds > self._limits.seconds:
            raise TooLargeError(f"The video is longer than {self._limits.seconds:g} s. Send it in parts.")
        if frames > self._limits.frames:
            raise TooLargeError(f"The video has more than {self._limits.frames:,} frames. Send it in parts.")


def _check_gif_is_whole(file: BinaryIO) -> None:
    """A GIF states no length, so only its closing byte tells a whole one from a part."""
    if file.read(4) == b"GIF8":
        file.seek(max(file.seek(0, io.SEEK_END) - 64, 0))
        if not file.read().rstrip(b"\0\r\n").endswith(b"\0;"):
            raise InvalidVideoError("The GIF is cut short. Send the whole file.")
    file.seek(0)


def _brightness(frame: av.VideoFrame) -> Grey:
    """The grey that FFmpeg would give, in a third of the time: the first plane, stretched from 16–235."""
    plane = np.asarray(frame.planes[0], np.uint8).reshape(frame.height, -1)[:, : frame.width]
    if frame.color_range == ColorRange.JPEG:
        return plane.copy()
    return np.asarray(cv2.addWeighted(plane, 255 / 219, plane, 0, -16 * 255 / 219), np.uint8)
