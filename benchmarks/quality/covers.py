"""Masks and hands drawn in colour at full size. They share no code with those that the network trains on."""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np
from numpy.random import Generator

_MASK_OUTLINE = [234, 116, 118, 47, 197, 277, 347, 345, 454, 361, 397, 378, 152, 149, 172, 132]
_SKIN_TONES = [(250, 220, 200), (235, 190, 160), (205, 160, 120), (165, 115, 80), (115, 75, 50), (70, 45, 35)]
_FINGERTIPS = [(-0.52, -1.25), (-0.2, -1.55), (0.13, -1.62), (0.46, -1.45)]
_PALM = [
    (-0.62, -0.3),
    (0.6, -0.4),
    (0.68, 0.5),
    (0.42, 1.0),
    (0.45, 3),
    (-0.45, 3),
    (-0.45, 1.0),
    (-0.64, 0.5),
]
"""Of an upright hand, in eye spans from the middle of its knuckles."""

Cover = Callable[[np.ndarray, np.ndarray, Generator], np.ndarray]
"""Takes an RGB picture and its face's mesh, and gives the covered picture."""


def _mask(
    picture: np.ndarray, mesh: np.ndarray, rng: Generator, colour: tuple | None, kind: str
) -> np.ndarray:
    outline = mesh[_MASK_OUTLINE].round().astype(np.int32)
    left, top, width, height = cv2.boundingRect(outline)
    cloth = np.full_like(picture, colour or rng.integers(0, 256, 3))
    if kind == "pleated":
        for row in np.linspace(top + 0.35 * height, top + 0.8 * height, 3).astype(int):
            cv2.line(
                cloth, (left, row), (left + width, row), [0.75 * part for part in colour], height // 40 + 1
            )
    if kind == "printed":
        for x, y in rng.integers((left, top), (left + width, top + height), (60, 2)):
            cv2.circle(
                cloth, (x, y), int(width * rng.uniform(0.02, 0.06)), rng.integers(0, 256, 3).tolist(), -1
            )
    if kind == "woven":
        cloth = (cloth * rng.uniform(0.7, 1, (*picture.shape[:2], 1))).astype(np.uint8)
    shape = cv2.fillPoly(np.zeros(picture.shape[:2], np.uint8), [outline], 255)
    return _blend(picture, cloth, shape, rounding=0.25 * width)


def _hand(picture: np.ndarray, mesh: np.ndarray, rng: Generator, vertex: int, degrees: float) -> np.ndarray:
    span = np.linalg.norm(mesh[[33, 133]].mean(0) - mesh[[362, 263]].mean(0))
    turn = cv2.getRotationMatrix2D((0, 0), degrees + rng.uniform(-20, 20), span * rng.uniform(0.95, 1.15))
    turn[:, 2] = mesh[vertex]

    def placed(points: list[tuple[float, float]]) -> np.ndarray:
        return cv2.transform(np.add(points, (0, 0.45))[None], turn)[0].round().astype(np.int32)

    tone = _SKIN_TONES[rng.integers(len(_SKIN_TONES))]
    skin, shape = np.full_like(picture, tone), np.zeros(picture.shape[:2], np.uint8)
    cv2.fillPoly(shape, [placed(_PALM)], 255)
    for finger in [*([(0.9 * x, -0.3), (x, y)] for x, y in _FINGERTIPS), [(0.5, 0.5), (1.05, -0.25)]]:
        cv2.polylines(shape, [placed(finger)], False, 255, round(0.3 * span))
    for x in (-0.33, -0.03, 0.27):
        gap = placed([(x, -0.4), (1.1 * x, -1.3)])
        cv2.polylines(skin, [gap], False, [0.6 * part for part in tone], max(round(0.025 * span), 1))
    return _blend(picture, skin, shape, rounding=0.15 * span)


def _blend(picture: np.ndarray, thing: np.ndarray, shape: np.ndarray, rounding: float) -> np.ndarray:
    """Lay a thing over the picture, darker within `rounding` pixels of its edge, as if it curved away."""
    inside = np.minimum(cv2.distanceTransform(shape, cv2.DIST_L2, 3) / rounding, 1)
    opacity = cv2.GaussianBlur(shape, (3, 3), 0)[..., None] / 255
    return (picture + opacity * (thing * (0.75 + 0.25 * inside[..., None]) - picture)).astype(np.uint8)


COVERS: dict[str, Cover] = {
    "Black mask": partial(_mask, colour=(18, 18, 20), kind="plain"),
    "White mask": partial(_mask, colour=(240, 240, 238), kind="plain"),
    "Blue surgical mask": partial(_mask, colour=(140, 190, 225), kind="pleated"),
    "Patterned mask": partial(_mask, colour=None, kind="printed"),
    "Cloth mask of any colour": partial(_mask, colour=None, kind="woven"),
    "Hand over the mouth": partial(_hand, vertex=13, degrees=65),
    "Hand over the eyes": partial(_hand, vertex=168, degrees=-90),
    "Hand over one side": partial(_hand, vertex=118, degrees=0),
}
