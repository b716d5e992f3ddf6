"""Things worn over the eyes: clear glasses, which hide nothing, and sunglasses, glare and patches."""

import cmath

import numpy as np
from numpy.random import Generator

from mien.core.arrays import Floats
from recipes.network.canvas import GRID, Canvas, X, Y, blur, noise, ramp

_EYES = {1: (263, 362), -1: (33, 133)}
"""The corners of each eye, by its side of the picture. A person's left eye is on the picture's right."""
Hidden = tuple[bool, bool]
"""Of the person's own left eye, and their right."""


def spectacles(face: Canvas, rng: Generator) -> tuple[Floats, Floats]:
    """How much of each pixel a pair of frames hides, and how far it lies behind a lens."""
    # Glasses stand off the face, so a turn of the head shifts them.
    across, down = abs(X - face.at(168).real - rng.normal(0, 0.03)), Y - rng.normal(0.05, 0.05)
    width, height, power = rng.uniform(0.35, 0.47), rng.uniform(0.18, 0.42), rng.uniform(2, 5)
    down = down - rng.uniform(0, 0.25) * (across - 0.53) * (down > 0)
    radius = (abs((across - 0.53) / width) ** power + abs(down / height) ** power) ** (1 / power)
    thickness = rng.uniform(0.05, 0.28)
    bars = (
        ramp(abs(down + rng.uniform(0.05, 0.15)), 0.015 + thickness / 5, 0.01)
        * (radius > 1)
        * (across < 1.15)
    )
    rims = ramp(abs(radius - 1), thickness, 0.3 * thickness)
    if rng.random() < 0.2:
        rims = rims * ramp(down, 0.05, -0.05)
    return np.maximum(rims, bars) * rng.uniform(0.5, 1), ramp(radius, 1.05, 0.95)


def frame_tone(rng: Generator) -> float:
    """Most frames are dark, and some are bright metal."""
    return rng.uniform(0, 15) ** 2 if rng.random() < 0.5 else rng.uniform(0, 50)


def wear_glasses(face: Canvas, rng: Generator) -> None:
    """With the tint, haze and small glints through which an eye can still be read."""
    frames, lenses = spectacles(face, rng)
    face.darken(max(rng.normal(0, 0.2), 0) * lenses)
    haze = max(rng.normal(0, 0.15), 0) * ramp(noise(rng, 0.15), -1, 1)
    face.paint(rng.uniform(120, 255), np.minimum(haze, 0.35) * lenses)
    if rng.random() < 0.35:
        glint = complex(*rng.normal(0, 0.17, 2))
        for side in _EYES:
            face.paint(255, rng.random() * _spot(face.at(*_EYES[side]) + glint, 0.02, 0.06, rng) * lenses)
    face.paint(frame_tone(rng), frames)


def hide_eyes(face: Canvas, rng: Generator) -> Hidden:
    return (_sunglasses, _glare, _patch)[rng.choice(3, p=(0.55, 0.27, 0.18))](face, rng)


def _sunglasses(face: Canvas, rng: Generator) -> Hidden:
    frames, lenses = spectacles(face, rng)
    skin = face.skin()
    if rng.random() < 0.25:
        # Mirrored lenses show the same scene twice.
        scene = noise(rng, rng.uniform(0.04, 0.2))
        scene = np.where(X > 0, np.roll(scene, GRID.shape[1] * 3 // 8, axis=1), scene)
        tone = skin * rng.uniform(0.3, 1.3) * np.exp(rng.uniform(0.1, 0.5) * scene)
    else:
        tone = (
            skin
            * rng.uniform(0.02, 0.3)
            * np.exp(rng.uniform(0, 0.4) * noise(rng, 0.15) + rng.uniform(0, 2) * Y.clip(-0.4, 0.4))
        )
    face.darken(rng.uniform(0, 0.4) * blur(np.roll(lenses, 2, axis=0), 0.05))
    face.paint(np.minimum(tone, 255), lenses * min(rng.uniform(0.87, 1.1), 1))
    for _ in range(rng.poisson(0.7)):
        glint, opacity = complex(*rng.normal(0, 0.18, 2)), rng.uniform(0.2, 1)
        for side in _EYES:
            face.paint(255, opacity * _spot(face.at(*_EYES[side]) + glint, 0.02, 0.14, rng) * lenses)
    face.paint(frame_tone(rng), frames)
    return True, True


def _glare(face: Canvas, rng: Generator) -> Hidden:
    frames, lenses = spectacles(face, rng)
    hidden = (True, True) if rng.random() < 0.7 else (is_left := rng.random() < 0.5, not is_left)
    tone, offset = min(face.skin() * rng.uniform(1.3, 2.5), 255), complex(*rng.normal(0, 0.035, 2))
    for side, is_hidden in zip(_EYES, hidden, strict=True):
        if is_hidden:
            spot = _spot(face.at(*_EYES[side]) + offset, 0.13, 0.36, rng)
            face.paint(tone, rng.uniform(0.62, 1) * spot * lenses)
    face.paint(frame_tone(rng), frames)
    return hidden


def _patch(face: Canvas, rng: Generator) -> Hidden:
    side = rng.choice((-1, 1))
    centre = face.at(*_EYES[side]) + complex(*rng.normal((0, 0.03), 0.03))
    is_black = rng.random() < 0.65
    tone = rng.uniform(3, 50) if is_black else face.skin() * rng.uniform(0.9, 1.7)
    strap = ramp(
        abs(((GRID - centre + 0.15j) * cmath.rect(1, -side * rng.uniform(0.2, 0.7))).imag), 0.05, 0.02
    )
    shape = np.maximum(_spot(centre, 0.25, 0.45, rng), strap * (is_black and rng.random() < 0.7))
    face.darken(rng.uniform(0, 0.5) * blur(shape, 0.04))
    face.paint(np.minimum(tone * np.exp(rng.uniform(0, 0.15) * noise(rng, 0.1)), 255), shape)
    return side == 1, side == -1


def _spot(centre: complex, least: float, most: float, rng: Generator) -> Floats:
    """An oval or a rounded box, with half-axes between these."""
    place, power = (GRID - centre) * cmath.rect(1, rng.normal(0, 0.25)), rng.uniform(2, 4)
    width, height = sorted(rng.uniform(least, most, 2), reverse=True)
    shape = (abs(place.real / width) ** power + abs(place.imag / height) ** power < 1).astype(np.float32)
    return blur(shape, rng.uniform(0.01, 0.035))
