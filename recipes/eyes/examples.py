"""Strips of real eyes with the teacher's labels, and the same eyes with lids, irises and eyewear drawn on."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from mien.core.arrays import Floats, Grey
from mien.core.labels import JOY, LABELS
from recipes.network import upper_face as upper
from recipes.network.canvas import GRID, Canvas, X, Y, blob, ramp
from recipes.network.covers import cover
from recipes.network.eyewear import hide_eyes, wear_glasses
from recipes.network.faces import RealFace
from recipes.network.teacher import Scores

ROWS = slice(16, 54)
"""The part of a canvas that holds the strip, with a margin."""
CLOSURE, HIDDEN, YAW, PITCH = range(4)
"""What is said of each eye. Angles are in degrees within the head."""
_YAW_PER_SCORE, _YAW_BIAS, _PITCH_PER_SCORE, _PITCH_BIAS = 29, 0.1, 42, -0.09
"""They take the teacher's scores to degrees. Most people in web photos look at the camera whichever way their
head is turned, and with these their eyes undo that turn."""
_EYEBALL = 0.17
"""From its centre to the iris, in eye spans."""
_SIDES = {1: (263, 362, 386, 374), -1: (33, 133, 159, 145)}
"""The corners and lids of the person's left eye, which is on the picture's right, and of their right."""
_EDITS = {"none": 0.27, "gaze": 0.25, "lowered": 0.16, "narrow": 0.08, "shut": 0.24}
_MADE_UP, _GLASSES, _EYEWEAR, _COVER = 0.2, 0.28, 0.16, 0.03


class RealEyes(NamedTuple):
    canvas: Grey
    mesh: Floats
    labels: Floats
    trust: Floats
    """Both are (2, 4): for the left eye and the right."""
    is_frontal: bool


def taught(real: RealFace, scores: Scores) -> RealEyes:
    """The teacher seldom tells one eye from the other, so both get the mean."""
    yaw, pitch, _ = real.face.pose()
    blink, gap = scores["eyeBlink"], scores["lidGap"]
    lowness = (np.interp(blink, (0.2, 0.68), (0, 1)) + np.interp(gap, (0.025, 0.12), (1, 0))) / 2
    closure = np.interp(lowness, (0, 0.5, 0.7, 0.88), (0, 0.22, 0.55, 1))
    # It takes eyes that are narrowed by a laugh, or seen from above, for shut ones.
    is_doubtful = closure > 0.3 and (real.label[LABELS.index(JOY)] > 0.5 or pitch < -18)
    sideways = (scores["eyeLookOutLeft"] - scores["eyeLookInLeft"]) - (
        scores["eyeLookOutRight"] - scores["eyeLookInRight"]
    )
    labels = [
        closure,
        0,
        _YAW_PER_SCORE * (sideways / 2 - _YAW_BIAS),
        _PITCH_PER_SCORE * (scores["eyeLookUp"] - scores["eyeLookDown"] - _PITCH_BIAS),
    ]
    if real.source == "studio":
        labels[YAW], labels[PITCH] = -yaw, -pitch
    sight = float(closure < 0.5)
    trust = [0.15 if is_doubtful else 1, 1, sight, sight]
    canvas = Canvas.cut(real.image, real.face)
    both = np.array([[labels] * 2, [trust] * 2], np.float32)
    return RealEyes(canvas.grey(), canvas.mesh, *both, is_frontal=abs(yaw) < 15 and abs(pitch) < 18)


def drawn(real: RealEyes, rng: Generator) -> tuple[Grey, Floats, Floats]:
    """The strip's rows, its labels and their trust."""
    face, labels, trust = (
        Canvas(real.canvas.astype(np.float32), real.mesh.copy()),
        real.labels.copy(),
        real.trust.copy(),
    )
    edit = rng.choice(list(_EDITS), p=list(_EDITS.values())) if labels[0, CLOSURE] < 0.1 else "none"
    if edit in ("gaze", "lowered") and real.is_frontal and (edit == "gaze" or rng.random() < 0.5):
        labels[:, YAW], labels[:, PITCH] = _point_eyes(face, rng, looks_down=edit == "lowered")
    if edit == "lowered":
        lowered = rng.uniform(0.3, 0.72)
        upper.close_eyes(face, rng, lowered, [-1, 1])
        labels[:, CLOSURE], labels[:, PITCH], trust[:, YAW] = 0.45 * lowered, -42 * lowered, 0.3
    elif edit == "narrow":
        upper.narrow_eyes(face, rng, narrowing := rng.uniform(0.3, 0.8))
        upper.bag_eyes(face, rng, narrowing)
        labels[:, CLOSURE] += 0.2 * narrowing
    elif edit == "shut":
        sides = [-1, 1] if rng.random() < 0.6 else [int(rng.choice((-1, 1)))]
        upper.close_eyes(face, rng, 1, sides)
        for side in sides:
            if rng.random() < (0.7 if len(sides) == 1 else 0.2):
                upper.screw_up_eye(face, rng, rng.random(), side)
            row = list(_SIDES).index(side)
            labels[row, CLOSURE], trust[row, YAW:] = 1, 0
    if rng.random() < _MADE_UP:
        _make_up(face, rng, labels[:, CLOSURE])
    _wear_something(face, rng, labels, trust)
    return face.grey()[ROWS], labels, trust


def _wear_something(face: Canvas, rng: Generator, labels: Floats, trust: Floats) -> None:
    chance = rng.random()
    if chance < _GLASSES:
        wear_glasses(face, rng)
    elif chance < _GLASSES + _EYEWEAR:
        hidden = np.array(hide_eyes(face, rng))
        labels[hidden, HIDDEN], labels[hidden, CLOSURE], trust[hidden] = 1, 0, (0.3, 1, 0, 0)
    elif chance < _GLASSES + _EYEWEAR + _COVER:
        cover(face, rng)
        # A mask or a hand may or may not be over an eye. Either way it shuts none that was open.
        trust[:] = 0
        trust[:, CLOSURE] = labels[:, CLOSURE] < 0.2


def _point_eyes(face: Canvas, rng: Generator, *, looks_down: bool) -> tuple[float, float]:
    """Paint both eyeballs turned by a random yaw and pitch, which are returned."""
    yaw, pitch = rng.uniform(-35, 35), -20 if looks_down else rng.normal(0, 8)
    upper.move_lids(face, 0.0012 * pitch * (not looks_down), 0)
    white, radius = face.skin() * rng.uniform(0.6, 1.25), rng.uniform(0.085, 0.1)
    iris, catchlight = white * rng.uniform(0.1, 0.55), complex(*rng.normal((0, -0.02), 0.02))
    for side, (outer, inner, top, bottom) in _SIDES.items():
        centre, half_width = face.at(outer, inner), abs(face.at(outer) - face.at(inner)) / 2
        arch = 1 - ((X - centre.real) / (half_width + 1e-3)) ** 2
        high, low = (centre.imag + (face.at(lid).imag - centre.imag) * arch for lid in (top, bottom))
        opening = ramp(Y - high, -0.015, 0.02) * ramp(low - Y, -0.02, 0.01) * ramp(arch, 0, 0.3)
        # An iris that looks ahead lies a little above the line between the corners.
        pupil = centre - 0.028j + _EYEBALL * complex(np.sin(np.radians(yaw)), -np.sin(np.radians(pitch)))
        pupil += 0.004 * side
        away = abs(GRID - pupil)
        eyeball = iris * (0.3 + 0.7 * ramp(away, 0.02, 0.05))
        eyeball = eyeball + (white * (0.6 + 0.4 * arch.clip(0, 1)) - eyeball) * ramp(
            away, radius - 0.02, radius + 0.02
        )
        eyeball = eyeball * (0.55 + 0.45 * ramp(Y - high, 0, 0.07)) + white * rng.random() * blob(
            pupil + catchlight, 0.013, 0.013
        )
        face.paint(eyeball, opening)
    return yaw, pitch


def _make_up(face: Canvas, rng: Generator, closures: Floats) -> None:
    """Shadow on the lids, and liner along their edges."""
    shadow, liner, thickness = rng.uniform(-0.2, 0.8), rng.uniform(0, 1.2), rng.uniform(0.015, 0.035)
    for (outer, inner, top, bottom), closure in zip(_SIDES.values(), closures, strict=True):
        centre, half_width = face.at(outer, inner), abs(face.at(outer) - face.at(inner)) / 2
        arch = 1 - ((X - centre.real) / (1.15 * half_width + 1e-3)) ** 2
        lid = face.at(top).imag + min(2 * closure, 1) * (face.at(bottom) - face.at(top)).imag
        edge = centre.imag + (lid - centre.imag) * arch
        face.darken(shadow * blob(face.at(top) - 0.04j, 0.17, 0.06))
        face.darken(liner * np.exp(-(((Y - edge + 0.01) / thickness) ** 2)) * ramp(arch, -0.2, 0.4))
