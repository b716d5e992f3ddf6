"""The ways in which Python callers hand over an image."""

import io
import os
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

ImageSource = str | os.PathLike[str] | bytes | bytearray | memoryview | NDArray[np.uint8]
"""A path, the bytes of an image file, or pixels."""

VideoSource = str | os.PathLike[str] | bytes


def file_bytes(source: str | os.PathLike[str] | bytes | bytearray | memoryview) -> bytes:
    return Path(source).read_bytes() if isinstance(source, str | os.PathLike) else bytes(source)


def open_binary(source: VideoSource) -> BinaryIO:
    return io.BytesIO(source) if isinstance(source, bytes) else Path(source).open("rb")
