"""FACS action units of the brows and eyes. A strength of 1 is a clear, posed action."""

import numpy as np
from numpy.random import Generator

from recipes.network.canvas import GRID, Canvas, X, Y, blob, blur, ramp, stroke

_INNER_BROWS = ((107, 55), (336, 285))
_EYES = ((33, 133, 159, 145), (263, 362, 386, 374))
"""Outer and inner corner, upper and lower lid."""
_BY_SIDE = {-1: _EYES[0], 1: _EYES[1]}


def move_brows(face: Canvas, rng: Generator, inner: float, outer: float, together: float) -> None:
    """Raise (AU 1, 2) or lower (AU 4) each end of the brows, and draw them together; in eye spans."""
    across = X - face.at(168).real
    lids = face.at(159, 386).imag + 0.03
    brows = min(face.at(105, 52, 334, 282, 55, 285).imag, lids - 0.12)
    reach = ramp(Y, lids + 0.3 * ramp(abs(across), 0.3, 0.05), brows + 0.02) * ramp(Y, -1.4, brows - 0.1)
    bend_at = rng.uniform(0.45, 0.7)
    rise = np.interp(
        abs(across),
        [0, 0.22, bend_at, 0.9, 1.15],
        [0.7 * inner, inner, 0.25 * inner + 0.75 * outer, 0.7 * outer, 0],
    )
    rise = rise * (1 + rng.normal(0, 0.15) * np.tanh(4 * across))
    pull = -together * np.sign(across) * np.interp(abs(across), [0, 0.25, 0.5, 1.1], [0, 1, 0.7, 0])
    face.bend(blur(reach * pull.astype(np.float32), 0.03) - 1j * blur(reach * rise.astype(np.float32), 0.03))


def furrow(face: Canvas, rng: Generator, depth: float) -> None:
    """The upright lines and bulges between knitted brows."""
    centre = complex(face.at(9, 8).real, face.at(107, 55, 336, 285).imag)
    gap, length, lean = rng.uniform(0.05, 0.12), rng.uniform(0.1, 0.2), rng.normal(0.01, 0.025)
    for side in (-1, 1) if rng.random() < 0.8 else (rng.uniform(-0.5, 0.5),):
        middle = centre + side * gap + 1j * rng.normal(0, 0.025)
        top, foot = middle + side * lean - 1j * length, middle + side * rng.uniform(0, 0.06) + 0.12j
        face.crease(stroke(top, middle, foot, rng.uniform(0.018, 0.035)), depth * rng.uniform(0.15, 0.55))
    for inner in _INNER_BROWS:
        dimple = face.at(*inner).real * rng.uniform(1.2, 1.8) + 1j * (centre.imag - rng.uniform(0.12, 0.2))
        face.crease(blob(dimple, 0.07, 0.05), depth * rng.uniform(0, 0.2))


def shade_sockets(face: Canvas, rng: Generator, depth: float) -> None:
    """Lowered brows shadow the eyes; raised ones (a negative depth) let the light in."""
    for _, inner, lid, _ in _EYES:
        face.darken(depth * rng.uniform(0.1, 0.35) * blob(face.at(inner, lid) - 0.06j, 0.17, 0.08))


def line_forehead(face: Canvas, rng: Generator, depth: float, half_width: float) -> None:
    centre = face.at(107, 336) - 1j * rng.uniform(0.08, 0.18)
    sag, wave = rng.uniform(-0.05, 0.25), rng.uniform(-0.035, 0.035)
    height = centre.imag - Y + sag * (X - centre.real) ** 2 + wave * np.cos(7 * (X - centre.real))
    lines = np.cos(2 * np.pi * height / rng.uniform(0.11, 0.17) + rng.uniform(0, 6))
    extent = ramp(height, -0.05, 0.05) * ramp(height, rng.uniform(0.3, 0.55), 0.15)
    face.darken(
        face.wrinkling * depth * rng.uniform(0.03, 0.2) * lines * extent * blob(centre, half_width, 9)
    )


def move_lids(face: Canvas, upper: float, lower: float) -> None:
    """Raise the upper lids (AU 5) and the lower ones (AU 6, 7); in eye spans."""
    motion = np.zeros_like(GRID)
    for outer, inner, top, bottom in _EYES:
        centre = face.at(top, bottom)
        half = max((face.at(bottom) - face.at(top)).imag / 2, 0.04)
        lift = (
            max(upper, -0.8 * half)
            * ramp(Y, centre.imag + 0.02, centre.imag - half)
            * blob(face.at(top), 0.16, 0.1)
        )
        squeeze = (
            min(lower, half)
            * ramp(Y, centre.imag - 0.03, centre.imag + half)
            * blob(face.at(bottom, outer, inner) + 0.05j, 0.2, 0.18)
        )
        motion -= 1j * (lift + squeeze)
    face.bend(motion)


def narrow_eyes(face: Canvas, rng: Generator, strength: float) -> None:
    """AU 7: the lids close in on the eye, the lower one most, and its white falls into shadow."""
    motion, shade = np.zeros_like(GRID), np.zeros(GRID.shape, np.float32)
    meeting = rng.uniform(-0.04, 0.01)
    for outer, inner, top, bottom in _EYES:
        centre = complex(face.at(outer, inner).real, face.at(top, bottom).imag + meeting)
        motion -= 1.2j * strength * (Y - centre.imag) * blob(centre + 0.02j, 0.24, 0.11)
        shade += blob(centre, 0.16, 0.045)
    face.bend(motion)
    face.darken(strength * rng.uniform(0, 0.6) * shade)


def redraw_eyes(face: Canvas, rng: Generator) -> None:
    """Paint a round iris on white between the lids, since stretching an eye shows no more of its white."""
    white = face.skin() * rng.uniform(0.75, 1.2)
    iris, radius, cover = white * rng.uniform(0.1, 0.4), rng.uniform(0.085, 0.105), rng.uniform(0.25, 0.75)
    gaze = complex(rng.normal(0, 0.015), rng.normal(-0.02, 0.01))
    for outer, inner, top, bottom in _EYES:
        centre, half_width = face.at(outer, inner), abs(face.at(outer) - face.at(inner)) / 2
        arch = 1 - ((X - centre.real) / (half_width + 1e-3)) ** 2
        upper, lower = (centre.imag + (face.at(lid).imag - centre.imag) * arch for lid in (top, bottom))
        opening = ramp(Y - upper, -0.01, 0.03) * ramp(lower - Y, -0.015, 0.02) * ramp(arch, 0, 0.5)
        eyeball = iris + (white - iris) * ramp(abs(GRID - centre - gaze), radius - 0.02, radius + 0.02)
        face.paint(eyeball, cover * opening)


def bag_eyes(face: Canvas, rng: Generator, depth: float) -> None:
    """The fold under a tightened lower lid."""
    drop = 1j * rng.uniform(0.07, 0.14)
    for outer, inner, _, bottom in _EYES:
        line = stroke(face.at(inner) + drop / 2, face.at(bottom) + drop, face.at(outer) + drop, 0.025)
        face.crease(line, depth * rng.uniform(0.05, 0.3))


def raise_cheeks(face: Canvas, rng: Generator, strength: float) -> None:
    """AU 6: the cheeks bunch up and catch the light, and crow's feet spread from the eyes."""
    cheeks = sum(blob(face.at(outer, bottom) + 0.33j, 0.22, 0.16) for outer, _, _, bottom in _EYES)
    face.bend(-1j * strength * rng.uniform(0.03, 0.07) * cheeks)
    face.darken(-strength * rng.uniform(0, 0.15) * cheeks)
    for side, (outer, *_) in _BY_SIDE.items():
        start = face.at(outer)
        for slope in rng.normal((0.02, 0.12), 0.03):
            way = complex(side * 0.22, slope)
            face.crease(stroke(start, start + way / 2, start + way, 0.02), strength * rng.uniform(0.05, 0.3))


def close_eyes(face: Canvas, rng: Generator, closure: float, sides: list[int]) -> None:
    """AU 43, on the picture's left (-1) or right (1): a lid comes down, with its lashes at the edge."""
    tone, lashes, thickness = rng.uniform(0.8, 1.15), rng.uniform(0.4, 1.3), rng.uniform(0.016, 0.032)
    sag = rng.uniform(-0.035, 0.015)
    for side in sides:
        outer, inner, top, bottom = _BY_SIDE[side]
        centre, half_width = face.at(outer, inner), abs(face.at(outer) - face.at(inner)) / 2
        arch = 1 - ((X - centre.real) / (1.15 * half_width + 1e-3)) ** 2
        high, low = (centre.imag + (face.at(lid).imag - centre.imag) * arch for lid in (top, bottom))
        edge = high + closure * (low + sag * arch - high)
        eye = ramp(Y - high, -0.08, -0.04) * ramp(low - Y, -0.05, -0.02) * ramp(arch, -0.3, 0.2)
        around = blur(face.pixels * (1 - eye), 0.06) / (blur(1 - eye, 0.06) + 1e-4)
        lid = eye if closure == 1 else eye * ramp(edge - Y, -0.01, 0.01)
        face.paint(around * (1 + (tone - 1) * blob(centre - 0.02j, 0.12, 0.06)), lid)
        face.darken(lashes * np.exp(-(((Y - edge) / thickness) ** 2)) * ramp(arch, -0.1, 0.5))


def screw_up_eye(face: Canvas, rng: Generator, strength: float, side: int) -> None:
    """The effort of a wink: on that side the brow comes down, and the cheek and mouth corner go up."""
    outer, inner, _, _ = _BY_SIDE[side]
    centre = face.at(outer, inner)
    brow = rng.uniform(0.02, 0.09) * blob(centre - 0.25j, 0.25, 0.16)
    cheek = rng.uniform(0.02, 0.09) * blob(centre + 0.28j, 0.25, 0.18)
    corner = rng.uniform(0, 0.07) * blob(centre + 1j, 0.2, 0.25)
    face.bend(1j * strength * (brow - cheek - corner))
    face.darken(strength * rng.uniform(0, 0.3) * blob(centre, 0.2, 0.09))
