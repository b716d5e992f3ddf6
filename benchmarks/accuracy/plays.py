"""Sequences made from photos, as a fixed camera would film a person who sways a little."""

import functools
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from mien.media.images import decode_image

FPS = 30
REST_S, FADE_S, POSE_S = 1.6, 0.3, 1.0
_WIDTH = 400
"""Leaves a face of about 150 px, as a webcam does."""
_SENSOR_NOISE = 2.5
_SWAY_PX, _SWAY_DEGREES, _SWAY_ZOOM = 5, 1.5, 0.015


@functools.lru_cache(64)
def photo(path: Path) -> np.ndarray:
    image = decode_image(path.read_bytes())
    return cv2.resize(
        image, (_WIDTH, round(_WIDTH * len(image) / image.shape[1])), interpolation=cv2.INTER_AREA
    )


def held(image: np.ndarray, seconds: float) -> list[np.ndarray]:
    return [image] * round(seconds * FPS)


def fade(start: np.ndarray, end: np.ndarray, seconds: float = FADE_S) -> list[np.ndarray]:
    end = cv2.resize(end, start.shape[::-1])
    parts = np.linspace(0, 1, round(seconds * FPS) + 2)[1:-1]
    return [cv2.addWeighted(start, 1 - part, end, part, 0) for part in parts]


def rest_then_pose(rest: np.ndarray, pose: np.ndarray) -> list[np.ndarray]:
    return held(rest, REST_S) + fade(rest, pose) + held(cv2.resize(pose, rest.shape[::-1]), POSE_S)


def half_way(paths: Sequence[Path], rest_s: float) -> list[np.ndarray]:
    """A sequence up to its middle frame, which is held."""
    frames = [photo(path) for path in paths[: len(paths) // 2 + 1]]
    return held(frames[0], rest_s) + frames + held(frames[-1], POSE_S)


def lit_from_the_side(image: np.ndarray) -> np.ndarray:
    """Half the light on the left of the face, and nearly all of it on the right."""
    across = np.clip(np.linspace(-0.2, 1.6, image.shape[1]), 0.35, 1.05)
    return (image * across).clip(0, 255).astype(np.uint8)


def filmed(frames: Sequence[np.ndarray], name: str) -> Iterator[np.ndarray]:
    """With drift and sensor noise, which `name` seeds."""
    random = np.random.default_rng(zlib.crc32(name.encode()))
    phases, rates = random.uniform(0, 2 * np.pi, 4), random.uniform(0.8, 2.0, 4)
    for index, frame in enumerate(frames):
        height, width = frame.shape
        x, y, turn, zoom = np.sin(phases + rates * index / FPS)
        sway = cv2.getRotationMatrix2D((width / 2, height / 2), _SWAY_DEGREES * turn, 1 + _SWAY_ZOOM * zoom)
        sway[:, 2] += _SWAY_PX * x, _SWAY_PX * y
        moved = cv2.warpAffine(frame, sway, (width, height), borderMode=cv2.BORDER_REPLICATE)
        top, left = random.integers(_WIDTH, size=2)
        yield cv2.add(moved, _noise()[top : top + height, left : left + width], dtype=cv2.CV_8U)


@functools.cache
def _noise() -> np.ndarray:
    return (
        np.random.default_rng(0).normal(0, _SENSOR_NOISE, (3 * _WIDTH, 2 * _WIDTH)).round().astype(np.int16)
    )
