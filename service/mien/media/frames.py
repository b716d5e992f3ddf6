"""Decoded video frames to the pixels that a player would show: square, upright and in 8 bits."""

import math
from fractions import Fraction
from typing import Any, Literal

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter
from numpy.typing import NDArray
from PIL import Image

from mien.core.arrays import Grey
from mien.media.pixels import Pixels, to_eight_bits, turn_upright, white_level

_ORIENTATION_OF_MATRIX = {
    (1, 0, 0, 1): 1,
    (-1, 0, 0, 1): 2,
    (-1, 0, 0, -1): 3,
    (1, 0, 0, -1): 4,
    (0, 1, 1, 0): 5,
    (0, 1, -1, 0): 6,
    (0, -1, -1, 0): 7,
    (0, -1, 1, 0): 8,
}
"""A display matrix's a, b, c and d, and the EXIF orientation that means the same."""
_CONVERTIBLE_COLOUR_SPACES = {1, 2, 4, 5, 6, 7, 9}
"""In H.273's numbers. FFmpeg converts no others, such as YCgCo, but they too put brightness first."""
_MOST_STRETCH = 4
"""No real pixel is further from square, and a damaged header must not make a huge picture."""


class FrameConverter:
    """For the frames of one video track, from a file or a live source, taken in order on one thread."""

    def __init__(self, track: av.VideoStream | None = None) -> None:
        """The track tells the shape of the pixels. Without one they are taken to be square."""
        self._stated_shape = track.sample_aspect_ratio if track else None
        self._decoder = track.codec_context if track else None
        self._first_shape: Fraction | av.AVRational | None = None
        self._reformatter = VideoReformatter()
        self._matrix: tuple[float, ...] = (1, 0, 0, 1)
        self._white = 0.0

    def upright(self, frame: av.VideoFrame) -> Grey:
        return self._shown(frame, "gray")

    def in_colour(self, frame: av.VideoFrame) -> Image.Image:
        return Image.fromarray(self._shown(frame, "rgb24")).convert("RGB")

    def _shown(self, frame: av.VideoFrame, pixel_format: Literal["gray", "rgb24"]) -> Pixels:
        width, stored = max(round(frame.width * self._stretch()), 1), frame.format
        pixels: Pixels | None
        if (pixel_format, width, stored.name) == ("gray", frame.width, "yuv420p"):
            pixels = _brightness(frame)
        elif (pixels := self._if_partly_filled(frame, width, pixel_format)) is None:
            pixels = self._convert(frame, width, pixel_format)
        # Some codecs state the matrix only when it changes.
        # Asking for it by name would raise inside PyAV on most frames, which swallows a Ctrl-C just then.
        notes = frame.side_data
        for note in (notes[index] for index in range(len(notes))):
            if note.type.name == "DISPLAYMATRIX":
                self._matrix = _without_scale(np.frombuffer(bytes(note), np.int32)) or self._matrix
        return _apply(self._matrix, pixels)

    def _stretch(self) -> float:
        """A pixel's width over its height: the container's, unless the codec's has changed on the way."""
        coded = self._decoder.sample_aspect_ratio if self._decoder else None
        self._first_shape = self._first_shape or coded
        shape = (self._stated_shape if not coded or coded == self._first_shape else None) or coded or 1
        return min(max(float(shape), 1 / _MOST_STRETCH), _MOST_STRETCH)

    def _if_partly_filled(self, frame: av.VideoFrame, width: int, pixel_format: str) -> Pixels | None:
        """A frame of 16-bit samples, if so far the video has used fewer of those bits."""
        stored = frame.format
        if stored.components[0].bits != 16 or "f16" in stored.name or self._white == 2**16 - 1:
            return None
        deep_format = "rgb48le" if stored.is_rgb and pixel_format == "rgb24" else "gray16le"
        deep = self._convert(frame, width, deep_format, src_color_range="JPEG")
        self._white = max(self._white, white_level(deep))
        return None if self._white == 2**16 - 1 else to_eight_bits(deep, self._white)

    def _convert(self, frame: av.VideoFrame, width: int, pixel_format: str, **source: Any) -> NDArray[Any]:
        if not frame.format.is_rgb and frame.colorspace not in _CONVERTIBLE_COLOUR_SPACES:
            source |= {"src_colorspace": "ITU709", "dst_colorspace": "ITU709"}
        return self._reformatter.reformat(
            frame, width, format=pixel_format, dst_color_range="JPEG", threads=1, **source
        ).to_ndarray()


def _brightness(frame: av.VideoFrame) -> Grey:
    """The grey that FFmpeg would give, in a third of the time: the first plane, stretched from 16–235."""
    plane = np.asarray(frame.planes[0], np.uint8).reshape(frame.height, -1)[:, : frame.width]
    if frame.color_range == ColorRange.JPEG:
        return plane.copy()
    return np.asarray(cv2.addWeighted(plane, 255 / 219, plane, 0, -16 * 255 / 219), np.uint8)


def _without_scale(display_matrix: NDArray[np.int32]) -> tuple[float, ...] | None:
    """Its turn and mirroring. FFmpeg has put its scale into the shape of the pixels."""
    a, b, _, c, d = display_matrix[:5].tolist()
    across, down = math.hypot(a, b), math.hypot(c, d)
    return (
        tuple(round(x, 2) for x in (a / across, b / across, c / down, d / down)) if a * d != b * c else None
    )


def _apply(matrix: tuple[Any, ...], pixels: Pixels) -> Pixels:
    if orientation := _ORIENTATION_OF_MATRIX.get(matrix):
        return turn_upright(pixels, orientation)
    # Any other angle turns the picture about its centre, within its own bounds.
    height, width = pixels.shape[:2]
    turn, centre = np.reshape(matrix, (2, 2)).T, np.array([width - 1, height - 1]) / 2
    placing = np.column_stack([turn, centre - turn @ centre])
    return np.asarray(cv2.warpAffine(pixels, placing, (width, height)), np.uint8)
