"""Masks, hands and other things drawn in front of a face."""

import cmath

import numpy as np
from numpy.random import Generator

from mien.core.arrays import Floats
from recipes.network.canvas import GRID, Canvas, X, Y, as_patch, blur, noise, ramp, sample

_PARTS = ((33, 133, 159, 145), (263, 362, 386, 374), (61, 291, 0, 17, 13, 40, 270))
"""The mesh vertices of each eye and of the mouth."""
_GRAZED, _SEEN = 0.16, 0.03
"""A passing hand hides no more of any of those than this, and at least so much of the patch."""


def cover(face: Canvas, rng: Generator) -> float:
    """Draw something on or near the face. Returns how much of the worst hidden eye or mouth is lost."""
    draw = (_mask, _hands, _object)[rng.choice(3, p=(0.47, 0.44, 0.09))]
    hidden = draw(face, rng)
    share = _worst_hidden(face, hidden)
    # Landmarks are less exact on a covered face.
    across, down = (complex(*rng.normal(axis, 0.05)) for axis in ((1, 0), (0, 1)))
    face.resample(X * across + Y * down + complex(*rng.normal(0, 0.04, 2)))
    return share


def passing_hand(mesh: Floats, rng: Generator) -> Floats:
    """A hand at the chin, a cheek or the brow, to lay on any face: its shape, and its light as a factor."""
    while True:
        blank = Canvas(np.ones(GRID.shape, np.float32), mesh)
        bearing = rng.normal(0, 0.35) if rng.random() < 0.5 else rng.uniform(-np.pi, np.pi)
        aim = 0.5j + cmath.rect(rng.uniform(1, 2), np.pi / 2 + bearing)
        shape = _hand(blank, rng, aim, rng.normal(bearing, 0.7), tone=np.exp(rng.normal(0.05, 0.25)))
        if _worst_hidden(blank, shape) < _GRAZED and as_patch(shape).mean() > _SEEN:
            return np.array([as_patch(shape), as_patch(blank.pixels)], np.float16)


def _worst_hidden(face: Canvas, hidden: Floats) -> float:
    return max(float(sample(hidden, face.mesh[None, list(part)]).mean()) for part in _PARTS)


def _cloth(rng: Generator, skin: float) -> Floats:
    """The brightness of a plain, striped, checked, dotted or blotchy material."""
    turned = GRID * cmath.rect(rng.uniform(8, 45), rng.uniform(0, np.pi))
    along, across = np.sin(turned.real), np.sin(turned.imag)
    patterns = (along, along * across, along + across - 1, noise(rng, rng.uniform(0.02, 0.12)))
    first, second = (
        skin * rng.uniform(0.5, 1.7) if rng.random() < 0.4 else rng.uniform(5, 250) for _ in "ab"
    )
    if rng.random() < 0.2:
        first = rng.uniform(3, 45)
    pattern = ramp(patterns[rng.integers(len(patterns))], -0.3, 0.3) * (rng.random() < 0.35)
    return (first + (second - first) * pattern) * np.exp(rng.uniform(0, 0.12) * noise(rng, 0.15))


def _lay(face: Canvas, rng: Generator, brightness: Floats, shape: Floats) -> None:
    """Paint a thing over the face, with the shadow that it casts."""
    shadow = sample(blur(shape, rng.uniform(0.03, 0.1)), GRID - complex(*rng.normal((0, 0.03), 0.04)))
    face.darken(max(rng.uniform(-0.2, 0.7), 0) * shadow)
    face.paint(brightness, shape)


def _mask(face: Canvas, rng: Generator) -> Floats:
    """A surgical or cloth mask, a respirator or a scarf, in the light that falls on the face."""
    across = X - face.at(1).real * rng.uniform(0.5, 1)
    top = rng.uniform(0.08, 0.5) if rng.random() < 0.88 else rng.uniform(0.55, 0.85)
    edge = top + rng.uniform(0, 0.4) * abs(across) ** rng.uniform(0.6, 2) + rng.normal(0, 0.05) * across
    edge = edge + rng.uniform(0, 0.02) * noise(rng, 0.1)
    outline = abs(across / rng.uniform(0.8, 1.5)) ** 3 + abs((Y - 0.8) / rng.uniform(0.85, 1.6)) ** 3
    softness = rng.uniform(0.015, 0.06)
    shape = ramp(Y - edge, -softness, softness) * ramp(outline, 1.06, 0.94)
    light = (blur(face.pixels, 0.45) + 8) / (face.skin() + 8)
    cloth = _cloth(rng, face.skin()) if rng.random() < 0.6 else face.skin() * rng.uniform(0.85, 1.9)
    cloth = cloth * light ** rng.random() * np.exp(_mask_relief(rng, across, Y - edge))
    for _ in range(rng.poisson(0.5)):
        # A valve, a logo or a printed picture.
        mark = abs(GRID - complex(rng.normal(0, 0.4), rng.uniform(0.7, 1.5))) * (1 + 0.3 * noise(rng, 0.06))
        cloth = cloth + (rng.uniform(0, 255) - cloth) * ramp(mark - rng.uniform(0.08, 0.35), 0.02, -0.02)
    strap = ramp(abs(Y - top - rng.uniform(0.5, 0.9) + 0.6 * abs(across)), 0.04, 0.02) * (abs(across) > 0.7)
    _lay(face, rng, cloth.clip(0, 255), np.maximum(shape, strap * (rng.random() < 0.5)))
    return shape


def _mask_relief(rng: Generator, across: Floats, below_edge: Floats) -> Floats:
    """The log of the shading of pleats, creases, seams and the nose beneath. Some look much like a mouth."""

    def sometimes(most: float) -> float:
        return rng.uniform(0, most) * (rng.random() < 0.55)

    sag = Y + rng.normal(0, 0.25) * across**2 + 0.03 * noise(rng, 0.2)
    pleats = (sag * rng.uniform(2, 5) + rng.random()) % 1
    lips = np.exp(-(((sag - rng.uniform(0.85, 1.35)) / rng.uniform(0.04, 0.15)) ** 2) - (across / 0.5) ** 2)
    creases = np.exp(-((noise(rng, rng.uniform(0.12, 0.3)) / 0.25) ** 2))
    ridge = np.tanh(across / rng.uniform(0.03, 0.4))
    return (
        sometimes(0.45) * blur((pleats ** rng.uniform(1, 4)).astype(np.float32), 0.02) * rng.choice((-1, 1))
        - sometimes(0.35) * lips
        - sometimes(0.25) * creases
        + sometimes(0.3) * ridge * rng.choice((-1, 1))
        - sometimes(0.6) * across**2
        - sometimes(0.7) * ramp(Y, rng.uniform(0.6, 1), 1.7)
        + sometimes(0.3) * ramp(below_edge, 0.14, 0.08) * rng.choice((-1, 1))
        + sometimes(0.12) * noise(rng, rng.uniform(0.04, 0.2))
    )


def _object(face: Canvas, rng: Generator) -> Floats:
    """A cup, a phone, a sleeve or a sheet of paper."""
    place = (GRID - _aim(face, rng)) * cmath.rect(1, rng.uniform(0, np.pi))
    width, height, power = rng.uniform(0.35, 0.8), rng.uniform(0.5, 1.5), rng.uniform(2, 8)
    shape = ramp(abs(place.real / width) ** power + abs(place.imag / height) ** power, 1.15, 0.85)
    _lay(face, rng, _cloth(rng, face.skin()), shape)
    return shape


def _aim(face: Canvas, rng: Generator) -> complex:
    """The mouth, the eyes, one eye, one side, or somewhere beside the face that hides neither."""
    side = rng.choice((-1, 1))
    places = (*[face.at(13)] * 3, 0, 0.55 * side, 0.65 * side + 0.5j, 1.6 * side + 1.3j, 2.6j)
    return places[rng.integers(len(places))] + complex(*rng.normal(0, 0.15, 2))


def _hands(face: Canvas, rng: Generator) -> Floats:
    # Palms are paler than dark skin, and a hand is often nearer the light; but some hands are another's.
    tone = face.skin() * np.exp(rng.normal(0.03, 0.22)) if rng.random() < 0.75 else rng.uniform(35, 230)
    tone = min(tone, 225)
    aim, heading = _aim(face, rng), rng.normal(0, 1.1)
    hidden = _hand(face, rng, aim, heading, tone)
    if rng.random() < 0.15:
        hidden = np.maximum(hidden, _hand(face, rng, -aim.conjugate(), -heading, tone))
    return hidden


def _hand(face: Canvas, rng: Generator, aim: complex, heading: float, tone: float) -> Floats:
    """A palm, a wrist, a thumb and four fingers, each a rounded rod; `heading` 0 points the fingers up."""
    place = (GRID - aim) / cmath.rect(rng.uniform(0.8, 1.35), heading) + 1j * rng.uniform(-0.5, 0.5)
    place = (place + 0.02 * noise(rng, 0.15) + rng.normal(0, 0.08) * place.imag**2).astype(np.complex64)
    spread, reach = rng.uniform(0, 0.5) ** 2, 0.35 if rng.random() < 0.25 else rng.uniform(0.8, 1.2)
    thumb = rng.choice((-1, 1))
    rods = [(0.9j, 3j, 0.42), (0.4 * thumb + 0.9j, thumb * rng.uniform(0.6, 1.2) + 0.15j, 0.16)]
    rods.append((0.45j, 0.75j, rng.uniform(0.52, 0.62)))
    for finger in (-1.5, -0.5, 0.5, 1.5):
        tip = 0.28 * finger + cmath.rect(reach * (1.1 - 0.1 * finger**2), spread * finger - np.pi / 2)
        rods.append((0.27 * finger + 0.15j, tip + complex(*rng.normal(0, 0.03, 2)), rng.uniform(0.13, 0.16)))
    height = np.full(GRID.shape, -1, np.float32)
    for start, end, radius in rods:
        along = (place - complex(start)) / complex(end - start)
        distance = abs(along - along.real.clip(0, 1)) * float(abs(end - start))
        height = np.maximum(height, (1 - (distance / radius) ** 2) * radius**0.3)
    softness = rng.uniform(0.008, 0.02) if rng.random() < 0.7 else rng.uniform(0.02, 0.06)
    shape = blur((height > 0).astype(np.float32), softness)
    relief = blur(np.sqrt(height.clip(0, 0.6)), softness)
    down, across = np.gradient(relief)
    shading = (
        rng.uniform(0.05, 1.2) * (relief - 0.72) + rng.normal(0, 0.6) * across + rng.normal(0.3, 0.5) * down
    )
    shading += rng.uniform(0, 0.14) * noise(rng, 0.2) + rng.uniform(0, 0.035) * noise(rng, 0.04)
    _lay(face, rng, tone * np.exp(shading), shape)
    return shape
