"""Picture files that are the frames of one recording."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from PIL import Image

from mien.core.arrays import Grey
from mien.errors import InvalidImageError
from mien.media.images import decode_image
from mien.media.sources import colour_picture

USUAL_FPS = 30.0


class FrameFiles:
    """Reads like a `Video`. `numbers` are the frames' places in the recording, where some are missing."""

    def __init__(
        self, paths: Sequence[Path], fps: float | None = None, numbers: Sequence[int] | None = None
    ) -> None:
        self._paths, self._numbers, self._fps = paths, numbers or range(len(paths)), fps or USUAL_FPS
        self.duration_s = (self._numbers[-1] - self._numbers[0] + 1) / self._fps if paths else 0.0

    def frames(self) -> Iterator[tuple[float, Path]]:
        for number, path in zip(self._numbers, self._paths, strict=True):
            yield round((number - self._numbers[0]) * 1000 / self._fps, 6), path

    def upright(self, frame: Path) -> Grey:
        try:
            return decode_image(frame.read_bytes())
        except InvalidImageError as error:
            raise InvalidImageError(f"{frame.name}: {error}") from error

    def in_colour(self, frame: Path) -> Image.Image:
        return colour_picture(frame)
