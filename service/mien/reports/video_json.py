"""Writes a `VideoResult` as JSON frame by frame, so that a long video's is never held in memory."""

from collections.abc import Iterable
from typing import BinaryIO

from mien.core.results import Summary


class VideoJson:
    def __init__(self, file: BinaryIO, opening: bytes = b"{") -> None:
        """`opening` is the brace and any fields that come first, each with its comma."""
        self._file, self._separator = file, b""
        file.write(opening + b'"frames":[')

    def add(self, frames: Iterable[bytes]) -> None:
        for frame in frames:
            self._file.write(self._separator + frame)
            self._separator = b","

    def finish(self, summary: Summary) -> None:
        self._file.write(b"]," + summary.to_json().removeprefix(b"{"))
