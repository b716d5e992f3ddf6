"""A face cut out in the network's alignment, with a margin, and the tools to bend and shade it.

Positions are complex numbers in eye spans, from between the eyes: x to the right, y downwards.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from mien.core.arrays import Floats, Grey
from mien.core.face.alignment import warp_smoothly
from mien.core.face.geometry import Face
from mien.core.features.network import BETWEEN_EYES, EYE_SPAN, PATCH_SIZE, patch_map

ZOOM, MARGIN = 1.5, 6
WIDTH, HEIGHT = (round((side + 2 * MARGIN) * ZOOM) for side in PATCH_SIZE)
_PATCH_ORIGIN = (MARGIN + 0.5) * ZOOM - 0.5
_TO_PATCH = np.array([[1, 0, -_PATCH_ORIGIN], [0, 1, -_PATCH_ORIGIN], [0, 0, ZOOM]]) / ZOOM
SPAN = EYE_SPAN * ZOOM
ORIGIN = BETWEEN_EYES * ZOOM + _PATCH_ORIGIN * (1 + 1j)
X = (np.arange(WIDTH, dtype=np.float32)[None, :] - ORIGIN.real) / SPAN
Y = (np.arange(HEIGHT, dtype=np.float32)[:, None] - ORIGIN.imag) / SPAN
GRID = X + 1j * Y
_FLOW_STEPS = 3


def ramp(value: Floats, zero: Floats | float, one: Floats | float) -> Floats:
    """Rises smoothly from 0 to 1 as `value` goes from `zero` to `one`."""
    part = np.clip((value - zero) / (one - zero), 0, 1).astype(np.float32)
    return part * part * (3 - 2 * part)


def blob(centre: complex, width: float, height: float) -> Floats:
    centre = complex(centre)
    across, down = (X - centre.real) / float(width), (Y - centre.imag) / float(height)
    return np.exp(-across * across / 2) * np.exp(-down * down / 2)


def blur(field: Floats, radius: float) -> Floats:
    return cv2.GaussianBlur(field, (0, 0), radius * SPAN)


def noise(rng: np.random.Generator, radius: float) -> Floats:
    """A smooth random field with a spread of one."""
    field = blur(rng.standard_normal(GRID.shape, np.float32), radius)
    return field / field.std()


def stroke(start: complex, middle: complex, end: complex, width: float) -> Floats:
    """A soft curve through three points that fades towards its ends."""
    along = np.linspace(-1, 1, 40)
    path = _to_pixels(middle + along * (end - start) / 2 + along**2 * ((end + start) / 2 - middle))
    field = np.zeros((HEIGHT, WIDTH), np.float32)
    field[np.rint(path.imag).astype(int) % HEIGHT, np.rint(path.real).astype(int) % WIDTH] = 1 - along**4
    field = blur(field, width)
    return field / field.max()


def sample(field: Floats, places: Floats) -> Floats:
    pixels = _to_pixels(places).astype(np.complex64)[..., None].view(np.float32)
    return cv2.remap(field, pixels, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def as_patch(field: Floats) -> Floats:
    """The part that the network sees."""
    return cv2.warpAffine(field, _TO_PATCH[:2], PATCH_SIZE)


def _to_pixels(places: Floats) -> Floats:
    return places * SPAN + ORIGIN


@dataclass
class Canvas:
    pixels: Floats
    mesh: Floats
    """The 468 landmarks."""
    wrinkling: float = 1
    """How deeply this skin creases."""

    @classmethod
    def cut(cls, image: Grey, face: Face) -> Canvas:
        to_image = patch_map(face) @ _TO_PATCH
        pixels = np.linalg.solve(to_image[:, :2], (face.mesh[:, :2] - to_image[:, 2]).T)
        mesh = ((1, 1j) @ pixels - ORIGIN) / SPAN
        return cls(warp_smoothly(image, to_image, (WIDTH, HEIGHT)), mesh.astype(np.complex64))

    def grey(self) -> Grey:
        return np.rint(self.pixels).clip(0, 255).astype(np.uint8)

    def at(self, *vertices: int) -> complex:
        return complex(self.mesh[list(vertices)].mean())

    def skin(self) -> float:
        """The brightness of the cheeks and nose."""
        return float(np.median(sample(self.pixels, self.mesh[None, [50, 280, 101, 330, 5, 195, 200]])))

    def resample(self, sources: Floats) -> None:
        """Give each pixel the brightness at its source; cubic, so that bending does not also blur."""
        pixels = _to_pixels(sources).astype(np.complex64)[..., None].view(np.float32)
        self.pixels = cv2.remap(self.pixels, pixels, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)

    def bend(self, motion: Floats) -> None:
        """Let the skin flow along a complex field, in small steps so that it never folds."""
        step = (motion / _FLOW_STEPS).astype(np.complex64)[..., None].view(np.float32)
        sources, mesh = GRID, self.mesh[None]
        for _ in range(_FLOW_STEPS):
            sources = sources - sample(step, sources).view(np.complex64)[..., 0]
            mesh = mesh + sample(step, mesh).view(np.complex64)[..., 0]
        self.resample(sources)
        self.mesh = mesh[0]

    def darken(self, amount: Floats) -> None:
        self.pixels = self.pixels * np.exp(-amount, dtype=np.float32)

    def crease(self, line: Floats, depth: float) -> None:
        """A fold of skin: dark in the line, and a little lighter beside it."""
        self.darken(self.wrinkling * depth * (1.4 * line - blur(line, 0.06)))

    def paint(self, brightness: Floats | float, cover: Floats) -> None:
        self.pixels = (self.pixels + (brightness - self.pixels) * cover).astype(np.float32)
