"""How much memory decoding takes, and how a lack of it is told from a fault in the file."""

from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

import numpy as np

from mien.errors import MienError, OverloadedError, TooLargeError

# FFmpeg takes a while to load, and stills do not need it.
if TYPE_CHECKING:
    import av

_HEADROOM = 2**26
"""More than the networks, or a new thread, ask for at once."""


class OutOfMemoryError(OverloadedError):
    def __init__(self) -> None:
        super().__init__("There is not enough free memory for this now. Try again later, or scale it down.")


def check_memory(needed_bytes: int = 0) -> None:
    """Call this when work has failed, before blaming its input.

    Decoders report a failed allocation as they report damage. Asking for the memory settles which it was,
    and costs nothing, because the pages are never touched.
    """
    try:
        np.empty(needed_bytes + _HEADROOM, np.uint8)
    except MemoryError:
        raise OutOfMemoryError from None


class _ReportingLackOfMemory(AbstractContextManager[None]):
    """Raises `OutOfMemoryError` in place of the errors that OpenCV, onnxruntime and threads have for it."""

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if isinstance(error, MemoryError):
            raise OutOfMemoryError from None
        if isinstance(error, Exception) and not isinstance(error, MienError):
            check_memory()


reporting_lack_of_memory = _ReportingLackOfMemory()


_MOST_REFERENCES = {"h264": 16, "hevc": 16, "vvc": 16, "vp9": 8, "libdav1d": 8}
_FEW_REFERENCES = 4
"""For any other codec."""
_TABLES = 1.3
"""A decoder keeps motion vectors and block types beside each frame."""
_WORKING_BYTES_A_PIXEL = 5
"""The packet, the decoder's scratch space, and the grey picture before and after it is turned."""
_USUAL_BITS_A_PIXEL, _USUAL_PIXELS = 12, 1920 * 1080
_BATCH_FRAMES, _BATCH_PIXELS = 8, 8 * 1280 * 720


def frames_ahead(pixels: int) -> int:
    """How many frames are decoded in one go. Large ones overflow the cache anyway, and gain nothing."""
    return min(max(_BATCH_PIXELS // pixels, 1), _BATCH_FRAMES)


class DecoderMemory:
    """Estimates the memory that decoding a video takes, and refuses a video that outgrows the limit.

    A decoder keeps the frames that later ones refer to: as many as its codec allows, at worst.
    Cameras use far fewer, so a video whose worst case is over the limit is still decoded. It is given the
    whole limit, and is refused only if the frames that the decoder really keeps outgrow that.
    """

    def __init__(self, track: av.VideoStream, limit_bytes: float) -> None:
        self._decoder, self._limit_bytes = track.codec_context, limit_bytes
        self._references = _MOST_REFERENCES.get(self._decoder.name, _FEW_REFERENCES)
        self._shape: tuple[int, int, str] | None = None
        self._buffers: set[int] = set()
        self.needed_bytes = 0
        self._expect(self._decoder.width * self._decoder.height or _USUAL_PIXELS, _USUAL_BITS_A_PIXEL)

    def count(self, frame: av.VideoFrame) -> None:
        if (shape := (frame.width, frame.height, frame.format.name)) != self._shape:
            self._shape, self._buffers = shape, set()
            self._expect(frame.width * frame.height, frame.format.padded_bits_per_pixel)
        if self._worst_bytes > self._limit_bytes:
            # Decoders reuse their buffers, so each new address is one more frame that is held.
            self._buffers.add(frame.planes[0].buffer_ptr)
            self._check(len(self._buffers) + self._decoder.reorder_depth + 1)

    def _expect(self, pixels: int, bits_a_pixel: int) -> None:
        self._pixels, self._frame_bytes = pixels, pixels * bits_a_pixel / 8
        self._worst_bytes = self._bytes_for(self._references + frames_ahead(pixels) + 2)
        self.needed_bytes = int(min(max(self._worst_bytes, self.needed_bytes), self._limit_bytes))
        self._check(2)

    def _check(self, frames: int) -> None:
        if min(self._bytes_for(frames), self._worst_bytes) > self._limit_bytes:
            raise TooLargeError(
                f"The video takes more than the {self._limit_bytes / 1e6:.0f} MB that this server allows for "
                "decoding one. Scale it down."
            )

    def _bytes_for(self, frames: int) -> float:
        return frames * self._frame_bytes * _TABLES + self._pixels * _WORKING_BYTES_A_PIXEL
