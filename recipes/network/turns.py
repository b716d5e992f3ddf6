"""How a face that looks at the camera would appear in the patch if its head were turned.

Alignment undoes the turn of the face's own plane. What stands out from that plane, or lies behind it, is
shifted by its depth times the tangent of the turn, and hides what it passes in front of.
"""

import cv2
import numpy as np
from scipy.interpolate import griddata

from mien.core.arrays import Floats
from mien.core.features.network import BETWEEN_EYES, EYE_SPAN, PATCH_SIZE
from recipes.network.bank import Bank

YAWS, PITCHES = np.linspace(-50, 50, 21), np.linspace(-32, 32, 11)
"""Degrees."""
_HEADS = 6
_CORNERS = [33, 133, 362, 263, 61, 291]
"""Of the eyes and the mouth, which lie in the face's plane."""
_REACH = 32
"""Pixels beyond the patch over which a head's relief is known."""
_NEAREST, _FURTHEST = -0.8, 1.2
"""In eye spans from the face's plane: in front of any nose, and behind the ears."""
_RAY_STEPS = 120
_PIXELS = np.stack(np.meshgrid(*map(np.arange, PATCH_SIZE))).astype(np.float32)


def turned_views(bank: Bank, seed: int) -> Floats:
    """(heads, yaws, pitches, 3, height, width). For each pixel of the patch: how far across and down it lay
    in the frontal face, and 1 where it shows no head at all."""
    rows = np.random.default_rng([seed, 3]).choice(np.flatnonzero(bank.frontal), _HEADS)
    reliefs = [_relief(bank.meshes[row]) for row in rows]
    return np.array(
        [[[_view(relief, yaw, pitch) for pitch in PITCHES] for yaw in YAWS] for relief in reliefs]
    )


def _relief(mesh: Floats) -> Floats:
    """Depth behind the face's plane, in pixels, over the patch and beyond it."""
    flat = np.column_stack([mesh[:, :2], np.ones(len(mesh))])
    plane, *_ = np.linalg.lstsq(flat[_CORNERS], mesh[_CORNERS, 2])
    places = mesh[:, :2] * EYE_SPAN + (BETWEEN_EYES.real, BETWEEN_EYES.imag)
    grid = tuple(np.meshgrid(*(np.arange(-_REACH, side + _REACH) for side in PATCH_SIZE)))
    inside, edge = (griddata(places, mesh[:, 2] - flat @ plane, grid, way) for way in ("linear", "nearest"))
    beyond = cv2.distanceTransform(np.isnan(inside).astype(np.uint8), cv2.DIST_L2, 3)
    # Past the mesh's outline the head falls away at about 65°.
    relief = EYE_SPAN * np.where(np.isnan(inside), edge, inside) + 2 * beyond
    return cv2.GaussianBlur(relief.astype(np.float32), (0, 0), 1)


def _view(relief: Floats, yaw: float, pitch: float) -> Floats:
    """Follows the line of sight through each pixel to where it first meets the head."""
    slope = np.tan(np.radians([yaw, pitch], dtype=np.float32))[:, None, None]
    depths = np.linspace(_NEAREST, _FURTHEST, _RAY_STEPS, dtype=np.float32) * EYE_SPAN
    has_met = np.array(
        [
            depth >= cv2.remap(relief, *(_PIXELS + _REACH + depth * slope), cv2.INTER_LINEAR)
            for depth in depths
        ]
    )
    misses = ~has_met.any(axis=0)
    shift = np.where(misses, depths[-1], depths[has_met.argmax(axis=0)]) * slope
    # What a frontal view shows beside the head is real background, which needs no stand-in.
    is_background = misses & (np.hypot(*shift) > EYE_SPAN / 4)
    return np.array([*shift, cv2.GaussianBlur(is_background.astype(np.float32), (0, 0), 0.6)])
