"""The worker's side of the protocol in `process.py`, for peers written in Python."""

import json
import struct
import sys
import time
from collections.abc import Callable
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]


class Face(TypedDict):
    area: float
    scores: dict[str, float]


def serve(find_faces: Callable[[Pixels], list[Face]], *, bgr: bool) -> None:
    """Answer requests until standard input closes. Reordering the channels is not timed."""
    while header := sys.stdin.buffer.read(8):
        height, width = struct.unpack("<II", header)
        pixels = np.frombuffer(sys.stdin.buffer.read(height * width * 3), np.uint8).reshape(height, width, 3)
        if bgr:
            pixels = pixels[..., ::-1].copy()
        start = time.process_time()
        faces = find_faces(pixels)
        print(json.dumps({"cpu_seconds": time.process_time() - start, "faces": faces}), flush=True)
