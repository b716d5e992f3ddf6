"""Draws any combination of FACS action units on a face, and says which action levels that makes."""

from collections import defaultdict

import numpy as np
from numpy.random import Generator

from mien.core.actions import ACTIONS
from mien.core.arrays import Floats
from recipes.network import lower_face as lower
from recipes.network import upper_face as upper
from recipes.network.canvas import Canvas

Units = dict[int, float]
"""The strength of each unit, by its FACS number. A strength of 1 is a clear, posed action."""

CLOSE_LEFT, CLOSE_RIGHT = 431, 432
"""AU 43 of the person's own left eye, and of the right."""
UNIT_OF = dict(
    zip(
        ACTIONS,
        (1, 2, 4, 5, 6, 7, 9, 10, 12, 15, 17, 18, 20, 24, 25, 26, CLOSE_LEFT, CLOSE_RIGHT),
        strict=True,
    )
)
UPPER_UNITS = {1, 2, 4, 5, 6, 7, 64, CLOSE_LEFT, CLOSE_RIGHT}
_CLEAR_LEVEL = 0.95


def draw(face: Canvas, units: Units, rng: Generator) -> Floats:
    """Pose `face`, and return the level of each of ACTIONS."""
    au = defaultdict(float, units)
    _draw_eyes(face, au, rng)
    _draw_brows(face, au, rng)
    _draw_mouth(face, au, rng)
    shown = defaultdict(float, {unit: _CLEAR_LEVEL * strength for unit, strength in au.items()})
    if au[25]:
        shown[25], shown[26] = _open_mouth(face, au, rng)
    # A wrinkled nose lifts the lip and pulls on the brows, and tightened lips look much like pressed ones.
    shown[10], shown[4] = max(shown[10], 0.45 * au[9]), max(shown[4], 0.3 * au[9])
    shown[7] = max(shown[7], 0.4 * au[9])
    shown[24] = 0 if au[25] else max(shown[24], 0.6 * au[23])
    shown[CLOSE_LEFT], shown[CLOSE_RIGHT] = (max(au[eye], 0.2 * au[64]) for eye in (CLOSE_LEFT, CLOSE_RIGHT))
    return np.array([shown[unit] for unit in UNIT_OF.values()], np.float32).clip(0, 1)


def _draw_eyes(face: Canvas, au: Units, rng: Generator) -> None:
    lift = rng.uniform(0.015, 0.055) * au[5] - rng.uniform(0.03, 0.05) * au[64]
    upper.move_lids(face, lift + rng.normal(0, 0.005), rng.normal(-0.008 * au[5], 0.004))
    # Eyes are repainted in every pose, so that the paint itself carries no label.
    if not au[64] and rng.random() < (0.55 if au[5] else 0.2):
        upper.redraw_eyes(face, rng)
    narrowing = rng.uniform(0.25, 0.6) * au[7] + rng.uniform(0.1, 0.3) * au[6] + rng.uniform(0.1, 0.4) * au[9]
    if bool(au[CLOSE_LEFT]) != bool(au[CLOSE_RIGHT]):
        # Few people can wink without narrowing the other eye.
        narrowing += 0.5 * rng.random() ** 2
    if narrowing:
        upper.narrow_eyes(face, rng, min(narrowing * (0.3 if au[5] else 1), 1))
    if au[6]:
        upper.raise_cheeks(face, rng, au[6])
    if au[6] or au[7]:
        upper.bag_eyes(face, rng, 1.2 * au[6] + 0.5 * au[7])
    # A person's left eye is on the picture's right.
    closed = [side for side, eye in ((1, CLOSE_LEFT), (-1, CLOSE_RIGHT)) if au[eye]]
    if closed:
        upper.close_eyes(face, rng, max(au[CLOSE_LEFT], au[CLOSE_RIGHT]), closed)
    if len(closed) == 1:
        upper.screw_up_eye(face, rng, rng.random(), closed[0])


def _draw_brows(face: Canvas, au: Units, rng: Generator) -> None:
    if not any(au[unit] for unit in (1, 2, 4, 9)):
        return
    drop = rng.uniform(0.05, 0.13) * max(au[4], rng.uniform(0.6, 1.1) * au[9])
    rise = rng.uniform(0.06, 0.14)
    if au[1]:
        inner = rise * au[1] * (rng.uniform(0.35, 0.9) if au[4] else 1)
        outer = rise * au[2] * (0.65 if au[4] else 1.1) if au[2] else -rng.uniform(-0.01, 0.04) * au[1]
    else:
        inner, outer = 0.2 * rise * au[2] - drop, rise * au[2] - drop * rng.uniform(0.1, 1)
    upper.move_brows(face, rng, inner, outer, rng.uniform(0.03, 0.07) * au[4] + 0.01 * (au[9] - au[2]))
    if au[4]:
        upper.furrow(face, rng, au[4] * rng.uniform(0.1, 1.2))
    upper.shade_sockets(face, rng, -0.6 * au[2] if au[1] or au[2] else 9 * drop)
    if au[1] or au[2]:
        width = rng.uniform(0.5, 0.8) if au[2] else rng.uniform(0.2, 0.4)
        upper.line_forehead(face, rng, max(au[1], au[2]) * rng.uniform(0.1, 1.2), width)


def _draw_mouth(face: Canvas, au: Units, rng: Generator) -> None:
    thinning = rng.uniform(0.35, 1) * max(au[24], 0.7 * au[23]) + rng.uniform(0, 0.4) * max(au[12], au[20])
    # A raised chin may push the lower lip out into a pout.
    thinning -= rng.uniform(0.2, 0.6) * au[18] + (0 if thinning else rng.uniform(-0.2, 0.35) * au[17])
    if thinning:
        lower.press_lips(face, rng, thinning)
    outwards = rng.uniform(0.06, 0.13) * au[12] + rng.uniform(0.03, 0.12) * au[20] + 0.04 * au[14]
    outwards -= (
        rng.uniform(0.01, 0.08) * au[23] + rng.uniform(0.04, 0.14) * au[18] + rng.normal(0, 0.02) * au[24]
    )
    outwards -= 0 if au[12] or au[20] else rng.uniform(0, 0.07) * au[26]
    upwards = rng.uniform(0.08, 0.14) * au[12] - rng.uniform(0.025, 0.085) * au[15]
    upwards -= rng.uniform(0, 0.06) * au[20]
    # Lips that press or sneer may turn their corners up without any smile.
    upwards += rng.uniform(-0.015, 0.045) * max(au[9], au[10], au[24]) * (not au[15])
    if outwards or upwards:
        lower.move_corners(face, rng, outwards, upwards)
    if au[12]:
        lower.lift_cheeks(face, 0.035 * au[12])
    if au[18]:
        lower.purse_lips(face, rng, au[18])
    if au[9]:
        lower.wrinkle_nose(face, rng, au[9] * rng.uniform(0.8, 1.2))
    if au[10]:
        lower.raise_lip(face, rng, au[10])
    if sneer := max(au[9], au[10]):
        lower.fold_cheeks(face, rng, sneer * rng.uniform(0.2, 1.2), sneer=True)
    elif pull := max(au[12], 0.6 * au[20]):
        lower.fold_cheeks(face, rng, pull * rng.uniform(0.3, 1.3), sneer=False)
    if au[17]:
        lower.raise_chin(face, rng, au[17] * rng.uniform(0.7, 1.2))
    if depth := max(au[15], au[14], 0.8 * au[20], 0.4 * au[24]):
        lower.line_corners(face, rng, depth * rng.uniform(0, 1))


def _open_mouth(face: Canvas, au: Units, rng: Generator) -> tuple[float, float]:
    """Part the lips, and return the levels of AU 25 and 26."""
    up = rng.uniform(0.005, 0.03) + rng.uniform(0.03, 0.09) * max(au[10], 0.7 * au[12], 0.6 * au[9])
    down = rng.uniform(0.005, 0.04) + rng.uniform(0.04, 0.15) * max(au[16], au[20], 0.4 * au[12])
    busy = any(au[unit] for unit in (9, 10, 12, 18, 20))
    jaw = au[26] * rng.uniform(0.06, 0.22 if busy else 0.45) + (0.04 if busy else 0.13) * rng.random()
    square = rng.uniform(0.3, 1) if au[10] or au[16] or au[20] else rng.uniform(0, 0.4)
    lower.part_lips(face, rng, up, down, jaw, square, tongue=bool(au[19]))
    return parting_level(up + down + jaw), float(np.interp(jaw, (0.05, 0.4), (0, 1)))


def parting_level(gap: float) -> float:
    """The level of AU 25 for a gap between the lips, in eye spans."""
    return float(np.interp(gap, (0.025, 0.1, 0.25), (0, 0.6, 1)))
