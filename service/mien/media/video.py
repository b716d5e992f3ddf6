"""Video files to upright frames with their own timestamps, in one pass."""

import math
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple, Self

import av
from PIL import Image

from mien import routes
from mien.core.arrays import Grey
from mien.errors import InvalidVideoError, MienError, TooLargeError
from mien.media.analysis import Bookmark
from mien.media.frames import FrameConverter
from mien.media.kinds import is_animated, read_start
from mien.media.layout import recordings_in
from mien.media.memory import DecoderMemory, check_memory, frames_ahead
from mien.media.pixels import check_size
from mien.media.signatures import PREFIX_BYTES, picture_format
from mien.media.sources import VideoSource, open_binary
from mien.media.timestamps import Timestamps
from mien.media.track_reader import DamageError, TrackReader

MAX_PIXELS = 8192 * 4352


@dataclass(frozen=True)
class VideoLimits:
    pixels: int = MAX_PIXELS
    seconds: float = math.inf
    frames: float = math.inf
    memory_bytes: float = math.inf


class DecodedFrame(NamedTuple):
    stored: av.VideoFrame
    converter: FrameConverter
    """Each of several recordings that were joined has its own rotation and shape of pixels."""


@contextmanager
def open_video(source: VideoSource, limits: VideoLimits | None = None) -> Iterator[Video]:
    with open_binary(source) as file, Video(file, limits) as video:
        yield video


class Video:
    """Opening reads the headers, and refuses what they show to be cut or too large. `frames` decodes."""

    def __init__(self, file: BinaryIO, limits: VideoLimits | None = None) -> None:
        self._limits = limits or VideoLimits()
        self._demuxer = _choose_demuxer(file)
        first, *self._later_parts = recordings_in(file)
        self._first_part = first
        self._reader = reader = TrackReader(first, self._demuxer, self._limits.pixels)
        self.start_ms = 0.0 if reader.has_arbitrary_clock else reader.start_s * 1000
        """About when the first frame is."""
        self.duration_s = reader.likely_length_s
        """From then to the end, if the headers give a hint. Joined recordings last longer."""
        try:
            track = reader.track
            check_size(track.codec_context.width, track.codec_context.height, self._limits.pixels)
            self._memory = DecoderMemory(track, self._limits.memory_bytes)
            stated_frames = track.frames if reader.stated_length_s else 0
            self._check_length(reader.stated_length_s or 0, stated_frames)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._reader.close()

    @property
    def memory_bytes(self) -> int:
        """The most that decoding may take at once, going by the frames so far. Never over the limit."""
        return self._memory.needed_bytes

    def frames(self) -> Iterator[tuple[float, DecodedFrame]]:
        """Each frame after its time in milliseconds."""
        return self._in_batches(self._checked_frames())

    def checksum(self, frame: DecodedFrame) -> int:
        return zlib.crc32(self.upright(frame).tobytes())

    def frames_after(self, last: Bookmark) -> Iterator[tuple[float, DecodedFrame] | None]:
        """The same from a bookmark on, with None for each frame that is decoded on the way there.

        It skips to a key frame, and trusts that only if the marked frame then has the very same pixels.
        """
        frames, is_found = self._checked_frames(last), False
        with suppress(DamageError, InvalidVideoError):
            if last.is_unique and not self._later_parts and self._reader.skip_to(last.timestamp_ms):
                for timestamp_ms, frame in frames:
                    if timestamp_ms >= last.timestamp_ms:
                        is_found = (timestamp_ms, self.checksum(frame)) == (last.timestamp_ms, last.checksum)
                        break
                    yield None
        if is_found:
            yield from self._in_batches(frames)
            return
        self._reader.close()
        self._reader = TrackReader(self._first_part, self._demuxer, self._limits.pixels)
        for index, each in enumerate(self.frames()):
            yield each if index >= last.count else None

    def _in_batches(
        self, frames: Iterator[tuple[float, DecodedFrame]]
    ) -> Iterator[tuple[float, DecodedFrame]]:
        # Alternating frame by frame, the decoder and the networks would push each other out of the cache.
        batch: list[tuple[float, DecodedFrame]] = []
        try:
            for timestamp_ms, frame in frames:
                batch.append((timestamp_ms, frame))
                if len(batch) >= frames_ahead(frame.stored.width * frame.stored.height):
                    yield from batch
                    batch.clear()
        except MienError:
            # The frames before a fault are as good as any.
            yield from batch
            raise
        yield from batch

    def upright(self, frame: DecodedFrame) -> Grey:
        """The frame's pixels as a player shows them, in grey."""
        return frame.converter.upright(frame.stored)

    def in_colour(self, frame: DecodedFrame) -> Image.Image:
        return frame.converter.in_colour(frame.stored)

    def _checked_frames(self, last: Bookmark | None = None) -> Iterator[tuple[float, DecodedFrame]]:
        times, first_ms, count = Timestamps(is_arbitrary=self._reader.has_arbitrary_clock), 0.0, 0
        try:
            for stamp_ms, length_ms, frame in self._frames_of_each_part():
                timestamp_ms, count = round(times.advance(stamp_ms, length_ms), 6), count + 1
                first_ms = timestamp_ms if count == 1 else first_ms
                if last and timestamp_ms == last.timestamp_ms:
                    first_ms, count = last.first_ms, last.count
                self._check_length((timestamp_ms - first_ms) / 1000, count)
                check_size(frame.stored.width, frame.stored.height, self._limits.pixels)
                self._memory.count(frame.stored)
                yield timestamp_ms, frame
        except DamageError as error:
            check_memory(self.memory_bytes)
            if count:
                raise InvalidVideoError(
                    f"The video is damaged or cut short at {times.now_ms / 1000:.2f} s. "
                    "Send the whole file, or export it again."
                ) from error
        if not count:
            raise InvalidVideoError(
                "The video has no frame that can be decoded. It may be empty, cut short or encrypted."
            )

    def _frames_of_each_part(self) -> Iterator[tuple[float | None, float, DecodedFrame]]:
        for part in (None, *self._later_parts):
            if part:
                self._reader.close()
                self._reader = TrackReader(part, self._demuxer, self._limits.pixels)
            converter = FrameConverter(self._reader.track)
            for stamp_ms, length_ms, frame in self._reader.frames():
                yield stamp_ms, length_ms, DecodedFrame(frame, converter)

    def _check_length(self, seconds: float, frames: int) -> None:
        if seconds > self._limits.seconds:
            raise TooLargeError(f"The video is longer than {self._limits.seconds:g} s. Send it in parts.")
        if frames > self._limits.frames:
            raise TooLargeError(f"The video has more than {self._limits.frames:,} frames. Send it in parts.")


def _choose_demuxer(file: BinaryIO) -> str | None:
    """None leaves it to FFmpeg. A GIF may be sent as a video even if it has one frame."""
    picture = picture_format(read_start(file, PREFIX_BYTES))
    if picture and picture != "GIF" and not is_animated(file, picture):
        raise InvalidVideoError(
            f"This is a still picture, not a video. Send it to {routes.IMAGES}, or in Python to image()."
        )
    return "mjpeg" if picture == "JPEG" else None
