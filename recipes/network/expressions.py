"""The action units of each posed expression, with random variants, for each half of the face."""

from collections.abc import Callable

from numpy.random import Generator

from recipes.network import lower_face as lower
from recipes.network import upper_face as upper
from recipes.network.canvas import Canvas, blob

Pose = Callable[[Canvas, Generator, float], None]


def vary_person(face: Canvas, rng: Generator) -> None:
    """Differences between resting faces. Every class gets them, so traces of editing carry no label."""
    face.wrinkling = rng.uniform(0.3, 1.1)
    height = rng.normal(0, 0.02)
    upper.move_brows(
        face, rng, height + rng.normal(0, 0.008), height + rng.normal(0, 0.008), rng.normal(0, 0.008)
    )
    lower.move_corners(face, rng, rng.normal(0, 0.02), rng.normal(0, 0.012))
    lower.press_lips(face, rng, rng.normal(0, 0.13))
    face.bend(complex(*rng.normal(0, (0.01, 0.035))) * blob(face.at(13), 0.6, 0.35))
    if rng.random() < 0.35:
        age = rng.uniform(0.2, 0.8)
        upper.furrow(face, rng, age * rng.uniform(0, 0.5))
        upper.line_forehead(face, rng, age * rng.uniform(0, 0.7), 0.6)
        upper.bag_eyes(face, rng, age)
        lower.fold_cheeks(face, rng, age * rng.uniform(0.3, 0.9), sneer=False)
        lower.line_corners(face, rng, age * rng.uniform(0, 0.6))


def _calm_eyes(face: Canvas, rng: Generator, strength: float) -> None:
    upper.move_lids(face, rng.normal(0, 0.012), rng.normal(0, 0.008))
    if rng.random() < 0.1:
        upper.move_lids(face, -0.06, 0)
    elif rng.random() < 0.5:
        upper.redraw_eyes(face, rng)


def _scowl(face: Canvas, rng: Generator, strength: float) -> None:
    """AU 4 with 7, and sometimes 5."""
    drop = strength * rng.uniform(0.07, 0.14)
    glare = rng.random() < 0.3
    upper.move_lids(
        face, strength * (0.025 if glare else rng.uniform(-0.03, 0)), strength * rng.uniform(0, 0.045)
    )
    if rng.random() < (0.8 if glare else 0.2):
        upper.redraw_eyes(face, rng)
    upper.move_brows(face, rng, -drop, -drop * rng.uniform(0, 0.7), strength * rng.uniform(0.02, 0.07))
    upper.furrow(face, rng, strength * rng.uniform(0.4, 1.2))
    upper.shade_sockets(face, rng, strength)
    upper.bag_eyes(face, rng, strength * rng.random())


def _squint(face: Canvas, rng: Generator, strength: float) -> None:
    """AU 6 and 7, under brows that the wrinkled nose draws down."""
    drop = strength * rng.uniform(0.04, 0.14)
    upper.move_lids(face, -strength * rng.uniform(0, 0.04), strength * rng.uniform(0.02, 0.07))
    upper.move_brows(face, rng, -drop, -drop * rng.uniform(0.3, 0.8), strength * rng.uniform(0.01, 0.05))
    upper.furrow(face, rng, strength * rng.uniform(0.2, 1.1))
    upper.shade_sockets(face, rng, strength)
    upper.bag_eyes(face, rng, strength * 1.3)


def _alarm(face: Canvas, rng: Generator, strength: float) -> None:
    """AU 1 with 4, and more or less of 2 and 5."""
    rise = strength * rng.uniform(0.02, 0.13)
    upper.move_brows(face, rng, rise, rise * rng.uniform(0, 0.7) - 0.015, strength * rng.uniform(0.02, 0.07))
    upper.move_lids(face, strength * rng.uniform(0, 0.065), rng.uniform(-0.01, 0.015))
    if rng.random() < 0.7:
        upper.redraw_eyes(face, rng)
    upper.furrow(face, rng, strength * rng.uniform(0.1, 0.9))
    upper.line_forehead(face, rng, strength, rng.uniform(0.25, 0.55))


def _grieve(face: Canvas, rng: Generator, strength: float) -> None:
    """AU 1 with 4."""
    rise, droop = strength * rng.uniform(0.02, 0.12), strength * rng.uniform(-0.01, 0.05)
    upper.move_brows(face, rng, rise, -droop, strength * rng.uniform(0.01, 0.06))
    upper.move_lids(face, rng.uniform(-0.03, 0.01), rng.uniform(0, 0.02))
    if rng.random() < 0.3:
        upper.redraw_eyes(face, rng)
    upper.furrow(face, rng, strength * rng.uniform(0, 0.8))
    upper.line_forehead(face, rng, strength * rng.random(), rng.uniform(0.2, 0.4))


def _stare(face: Canvas, rng: Generator, strength: float) -> None:
    """AU 1, 2 and 5."""
    rise = strength * rng.uniform(0.08, 0.17)
    upper.move_brows(face, rng, rise, rise * rng.uniform(0.9, 1.25), -rng.uniform(0, 0.015))
    upper.move_lids(face, strength * rng.uniform(0.01, 0.06), -rng.uniform(0, 0.015))
    if rng.random() < 0.7:
        upper.redraw_eyes(face, rng)
    upper.shade_sockets(face, rng, -0.6 * strength)
    upper.line_forehead(face, rng, strength * rng.random(), rng.uniform(0.5, 0.8))


def _calm_mouth(face: Canvas, rng: Generator, strength: float) -> None:
    """Closed, ajar or speaking."""
    if rng.random() < 0.3:
        lower.part_lips(face, rng, rng.uniform(0, 0.03), rng.uniform(0, 0.03), 0.14 * rng.random() ** 2, 0)


def _tighten(face: Canvas, rng: Generator, strength: float) -> None:
    """AU 23 and 24, mostly with 17."""
    lower.press_lips(face, rng, strength * rng.uniform(0.45, 1.1))
    lower.move_corners(face, rng, strength * rng.uniform(-0.08, 0.02), strength * rng.uniform(-0.035, 0.01))
    lower.raise_chin(face, rng, strength * rng.uniform(0.1, 1.1))
    lower.line_corners(face, rng, strength * rng.uniform(0, 0.7))


def _sneer(face: Canvas, rng: Generator, strength: float) -> None:
    """AU 9 and 10, with the lips parted or the chin raised."""
    lower.move_corners(face, rng, rng.uniform(-0.04, 0.03), strength * rng.uniform(-0.05, 0.01))
    lower.wrinkle_nose(face, rng, strength * rng.uniform(0.6, 1.3))
    lower.fold_cheeks(face, rng, strength * rng.uniform(0.6, 1.3), sneer=True)
    if rng.random() < 0.6:
        lower.raise_chin(face, rng, strength * rng.random())
    if rng.random() < 0.55:
        up = strength * rng.uniform(0.03, 0.11)
        lower.part_lips(face, rng, up, rng.uniform(0, 0.05), rng.uniform(0, 0.07), rng.random())


def _stretch(face: Canvas, rng: Generator, strength: float) -> None:
    """AU 20 with 25, and sometimes 26."""
    lower.press_lips(face, rng, rng.uniform(0, 0.45))
    lower.move_corners(face, rng, strength * rng.uniform(0.05, 0.15), strength * rng.uniform(-0.09, 0))
    lower.fold_cheeks(face, rng, strength * rng.uniform(0, 0.8), sneer=False)
    lower.line_corners(face, rng, strength * rng.random())
    jaw = rng.uniform(0, 0.05) if rng.random() < 0.6 else rng.uniform(0.05, 0.18)
    lower.part_lips(
        face, rng, rng.uniform(0, 0.04), strength * rng.uniform(0.03, 0.13), jaw, rng.uniform(0.4, 1)
    )


def grimace(face: Canvas, rng: Generator, strength: float) -> None:
    """AU 20 made from a real grin, which has real teeth, by pulling its corners below its middle."""
    lift = (face.at(13, 14) - face.at(61, 291)).imag
    lower.move_corners(face, rng, -rng.uniform(0, 0.05), -max(lift, 0.03) - strength * rng.uniform(0.03, 0.1))
    face.bend(0.04j * (blob(face.at(205), 0.22, 0.25) + blob(face.at(425), 0.22, 0.25)))


def _droop(face: Canvas, rng: Generator, strength: float) -> None:
    """AU 15 with 17."""
    lower.press_lips(face, rng, rng.uniform(-0.25, 0.35))
    lower.move_corners(face, rng, rng.uniform(-0.02, 0.04), -strength * rng.uniform(0.04, 0.12))
    lower.raise_chin(face, rng, strength * rng.uniform(0.2, 1.2))
    lower.line_corners(face, rng, strength * rng.uniform(0.2, 1))


def _gape(face: Canvas, rng: Generator, strength: float) -> None:
    """AU 25 with 26 or 27."""
    lower.move_corners(face, rng, -rng.uniform(0, 0.08), rng.normal(0, 0.01))
    lower.part_lips(
        face, rng, rng.uniform(0, 0.04), 0, strength * rng.uniform(0.1, 0.45), rng.uniform(0, 0.3)
    )


def _grin(face: Canvas, rng: Generator, strength: float) -> None:
    """AU 12, mostly with 25."""
    lower.press_lips(face, rng, rng.uniform(0.1, 0.5))
    lower.move_corners(face, rng, strength * rng.uniform(0.08, 0.15), strength * rng.uniform(0.08, 0.15))
    face.bend(-0.05j * strength * (blob(face.at(205), 0.22, 0.25) + blob(face.at(425), 0.22, 0.25)))
    lower.fold_cheeks(face, rng, strength * rng.uniform(0.6, 1.3), sneer=False)
    if rng.random() < 0.8:
        lower.part_lips(
            face,
            rng,
            rng.uniform(0.03, 0.08),
            rng.uniform(0.02, 0.08),
            rng.uniform(0, 0.05),
            rng.uniform(0, 0.5),
        )


POSES: dict[str, tuple[Pose, Pose]] = {
    "neutral": (_calm_eyes, _calm_mouth),
    "anger": (_scowl, _tighten),
    "disgust": (_squint, _sneer),
    "fear": (_alarm, _stretch),
    "joy": (_calm_eyes, _grin),
    "sadness": (_grieve, _droop),
    "surprise": (_stare, _gape),
}
"""What the upper and the lower half of the face do."""
