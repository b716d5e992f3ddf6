"""FACS action units of the nose, mouth and chin. A strength of 1 is a clear, posed action."""

import numpy as np
from numpy.random import Generator

from mien.core.arrays import Floats
from recipes.network.canvas import GRID, Canvas, X, Y, blob, blur, ramp, sample, stroke

_SIDES = ((-1, 61, 129), (1, 291, 358))
"""Direction, mouth corner and nose wing."""


def _lip_line(face: Canvas) -> tuple[Floats, Floats]:
    """For each column: its place between the mouth corners (-1 to 1), and where the lips meet."""
    left, right, middle = face.at(61), face.at(291), face.at(13, 14)
    across = (2 * X - (left + right).real) / max((right - left).real, 0.3)
    inside = across.clip(-1, 1)
    sag = ((left + right) / 2 - middle).imag
    return across, middle.imag + inside * (right - left).imag / 2 + inside**2 * sag


def move_corners(face: Canvas, rng: Generator, outwards: float, upwards: float) -> None:
    """Pull the mouth corners up (AU 12), down (AU 15), out (AU 20) or in (AU 23); in eye spans."""
    motion = np.zeros_like(GRID)
    width, height = rng.uniform(0.13, 0.2), rng.uniform(0.17, 0.26)
    for side, corner, _ in _SIDES:
        pull = complex(side * outwards, -upwards) * rng.uniform(0.8, 1.2)
        motion += pull * blob(face.at(corner) + side * 0.05 + pull / 2, width, height)
    face.bend(motion)


def press_lips(face: Canvas, rng: Generator, strength: float) -> None:
    """AU 23 and 24: the red of the lips rolls in, and the skin round them bulges."""
    across, line = _lip_line(face)
    height, inside = Y - line, ramp(abs(across), 1.35, 0.5)
    upper, lower = (np.clip(abs(face.at(a) - face.at(b)), 0.07, 0.25) for a, b in ((0, 13), (14, 17)))
    depth = height / np.where(height < 0, upper * 1.1, lower * 1.1)
    face.bend(-1j * strength * inside * height * np.exp(-(depth**2) / 3.5))
    pressed = max(strength, 0)
    if pressed > 0.25:
        red = inside * np.exp(-((height / 0.1) ** 2))
        face.paint(np.maximum(face.pixels, blur(face.pixels, 0.15)), min(pressed * rng.random(), 1) * red)
    seam = np.exp(-((height / 0.022) ** 2)) * ramp(abs(across), 1.2, 0.8)
    face.darken(pressed * rng.uniform(0, 0.3) * seam)
    face.darken(-pressed * rng.uniform(0, 0.15) * inside * np.exp(-(((abs(height) - 0.11) / 0.06) ** 2)))


def raise_chin(face: Canvas, rng: Generator, strength: float) -> None:
    """AU 17: the lips are pushed up into an arch, over a shadow and a dimpled chin."""
    face.bend(-1j * strength * rng.uniform(0.03, 0.09) * blob(face.at(17), rng.uniform(0.22, 0.5), 0.25))
    under = face.at(17) + 1j * rng.uniform(0, 0.08)
    reach, droop = rng.uniform(0.2, 0.38), 1j * rng.uniform(-0.06, 0.14)
    groove = stroke(under - reach + droop, under, under + reach + droop, rng.uniform(0.025, 0.05))
    face.crease(groove, strength * rng.uniform(0, 0.55))
    # The boss of the chin bulges: lit above, and shaded below.
    bulge = blob(under + 0.33j, 0.25, 0.08) - 0.6 * blob(under + 0.14j, 0.18, 0.06)
    face.darken(strength * rng.uniform(0, 0.3) * bulge)
    dimples = blur(rng.standard_normal(GRID.shape, np.float32), 0.03)
    face.darken(strength * rng.uniform(0, 0.4) * dimples * blob(under + 0.24j, 0.2, 0.11))


def line_corners(face: Canvas, rng: Generator, depth: float) -> None:
    """Short folds that run down and out from the mouth corners."""
    run = complex(rng.uniform(0.03, 0.12), rng.uniform(0.08, 0.24))
    for side, corner, _ in _SIDES:
        start, way = face.at(corner), complex(side * run.real, run.imag)
        line = stroke(start - side * 0.04 - 0.03j, start + way / 2 + side * 0.02, start + way, 0.03)
        face.crease(line, depth * rng.uniform(0.15, 0.45))


def fold_cheeks(face: Canvas, rng: Generator, depth: float, sneer: bool) -> None:
    """The nasolabial folds. A sneer bows them out high up, beside the nose."""
    width, bow = rng.uniform(0.022, 0.055), rng.uniform(0.01, 0.09) if sneer else rng.uniform(0, 0.04)
    finish = complex(rng.uniform(0.02, 0.15), rng.uniform(-0.35, -0.05) if sneer else rng.uniform(-0.1, 0.12))
    hollow = rng.uniform(0, 0.45)
    for side, corner, wing in _SIDES:
        start = face.at(wing) - (side * 0.04 + 0.13j if sneer else 0.03j)
        end = face.at(corner) + complex(side * finish.real, finish.imag)
        line = stroke(start, (start + end) / 2 + bow * (side - 0.6j), end, width)
        face.crease(line, depth * rng.uniform(0.25, 0.6))
        if sneer:
            face.darken(depth * hollow * blob(face.at(wing) + side * 0.06 - 0.03j, 0.07, 0.09))


def wrinkle_nose(face: Canvas, rng: Generator, strength: float) -> None:
    """AU 9: the nose wings, cheeks and upper lip rise, and lines gather along the nose."""
    motion = rng.uniform(0.01, 0.08) * blob(face.at(0), rng.uniform(0.3, 0.5), 0.25)
    for _, _, wing in _SIDES:
        motion = motion + rng.uniform(0.03, 0.09) * blob(face.at(wing) - 0.03j, 0.15, 0.2)
    face.bend(-1j * strength * motion)
    bridge, depth = face.at(168), strength * rng.uniform(0.1, 0.45)
    root = bridge + 1j * rng.uniform(-0.03, 0.08)
    face.crease(
        stroke(root - 0.15, root + 1j * rng.normal(0, 0.02), root + 0.15, 0.025),
        depth * rng.uniform(0.5, 1.5),
    )
    for side in (-1, 1):
        for drop in (0.1, 0.22):
            start = bridge + side * 0.04 + 1j * (drop + rng.normal(0, 0.025))
            way = complex(side * rng.uniform(0.14, 0.24), rng.uniform(-0.13, 0.12))
            face.crease(stroke(start, start + way / 2, start + way, 0.022), depth * rng.uniform(0.3, 1))


def part_lips(
    face: Canvas, rng: Generator, up: float, down: float, jaw: float, square: float, *, tongue: bool
) -> None:
    """AU 10, 16 and 25 to 27: lift the upper lip, lower the other, drop the jaw, and paint what shows.

    The three are in eye spans. `square` runs from 0, an oval opening, to 1, a boxy one.
    """
    skin = face.skin()
    across, line = _lip_line(face)
    shape = np.clip(1 - abs(across) ** (2 + 2.5 * square), 0, 1) ** 0.8
    cheeks = ramp(abs(across), 3.2, 1.2)
    top = line - up * shape + jaw * 0.35 * (1 - shape) * cheeks
    bottom = top + (up + down + jaw) * shape
    inside = ramp(Y - top, -0.015, 0.015) * ramp(Y - bottom, 0.015, -0.015) * ramp(bottom - top, 0, 0.03)
    chin = ramp(Y - bottom, 0, 0.45)
    above = (top - line) * ramp(top - Y, 0.45, 0)
    below = (bottom - line) * (1 - chin) + jaw * cheeks * chin
    face.resample(GRID - 1j * blur(np.where((top + bottom) / 2 > Y, above, below).astype(np.float32), 0.012))
    face.paint(skin * _mouth_inside(rng, across, face.at(13, 14).imag, jaw, Y - top), inside)
    if tongue:
        tip = complex(face.at(13).real, float(bottom.max()) + rng.uniform(-0.05, 0.08))
        body = blob(tip, rng.uniform(0.16, 0.24), rng.uniform(0.12, 0.22))
        face.paint(skin * rng.uniform(0.6, 1.1) * body, ramp(body, 0.5, 0.62) * ramp(Y - top, 0.05, 0.12))
    face.mesh = (
        face.mesh + 1j * sample((below * ramp(Y - line, 0, 0.1)).astype(np.float32), face.mesh[None])[0]
    )


def _mouth_inside(rng: Generator, across: Floats, middle: float, jaw: float, under_lip: Floats) -> Floats:
    """Two rows of teeth with the dark between them, as a share of the skin's brightness."""
    bite = middle + rng.uniform(-0.01, 0.07) - rng.uniform(0, 0.04) * across**2
    gap = jaw + rng.uniform(0.01, 0.04)
    teeth = ramp(Y - bite, 0.015, -0.015) + rng.uniform(0.4, 1.1) * ramp(Y - bite - gap, -0.015, 0.015)
    teeth = teeth * ramp(abs(across), rng.uniform(0.8, 1.1), 0.3) * (0.6 + 0.4 * ramp(under_lip, 0, 0.05))
    teeth = teeth * (1 + 0.08 * np.cos(across * rng.uniform(18, 26)))
    dark = rng.uniform(0.08, 0.3) * (1 + rng.uniform(0, 1.5) * ramp(Y - bite, 0.3 * gap, gap + 0.05))
    return dark + (rng.uniform(0.7, 1.35) - dark) * teeth


def lift_cheeks(face: Canvas, height: float) -> None:
    face.bend(-1j * height * (blob(face.at(205), 0.22, 0.25) + blob(face.at(425), 0.22, 0.25)))


def raise_lip(face: Canvas, rng: Generator, strength: float) -> None:
    """AU 10: the upper lip and the nose wings rise, often more on one side."""
    lean = rng.uniform(-1, 1) ** 3
    motion = sum(
        (1 + side * lean) * blob((face.at(wing) + face.at(0)) / 2 + side * 0.05, 0.15, 0.17)
        for side, _, wing in _SIDES
    )
    face.bend(-1j * strength * rng.uniform(0.025, 0.06) * motion)


def purse_lips(face: Canvas, rng: Generator, strength: float) -> None:
    """AU 18: lips pushed forward, with a small dark centre, lines round them and a shadow beneath."""
    centre = face.at(13, 14)
    face.bend((GRID - centre).real * -0.25 * strength * blob(centre, 0.35, 0.25))
    lines = np.cos(np.angle(GRID - centre) * rng.integers(10, 18))
    face.darken(strength * 0.2 * rng.random() ** 2 * (lines + 0.7) * blob(centre, 0.16, 0.13))
    face.darken(strength * 0.9 * rng.random() ** 2 * blob(centre, rng.uniform(0.04, 0.1), 0.025))
    face.darken(strength * rng.uniform(0, 0.35) * blob(face.at(17) + 0.06j, 0.16, 0.05))


def grimace(face: Canvas, rng: Generator, strength: float) -> None:
    """Bare the teeth of a real grin without its smile, by pulling its corners below its middle."""
    lift = (face.at(13, 14) - face.at(61, 291)).imag
    move_corners(face, rng, -rng.uniform(0, 0.05), -max(lift, 0.03) - strength * rng.uniform(0.03, 0.1))
    lift_cheeks(face, -0.04)
