"""Makes training batches: faces in new surroundings and light, partly covered, seen through stray crops."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from mien.core.face.tracker import SIDE, WINDOW
from recipes.tracker.bank import SCENE, SPAN, Faces

PORTRAIT_SHARE = 0.06
EMPTY_SHARE = 0.08


class Batch(NamedTuple):
    """Each field leads with (2, n): two views of each of n scenes."""

    pixels: Tensor
    """(2, n, 1, SIDE, SIDE), from 0 to 255."""
    points: Tensor
    """(2, n, 14, 3), in the view, which spans -1 to 1."""
    to_scene: Tensor
    """(2, n, 3, 3): turns a distance in the view into region sides in the scene."""
    fittable: Tensor
    hopeless: Tensor
    """A view that is neither fittable nor hopeless teaches the network only its own error."""


class Scenes:
    def __init__(self, crops: Faces, portraits: Faces, backdrops: Tensor) -> None:
        self.faces = Faces(*(torch.cat(pair) for pair in zip(crops, portraits, strict=True)))
        shares = (1 - PORTRAIT_SHARE, crops), (PORTRAIT_SHARE, portraits)
        self.odds = torch.cat([share * each.weights / each.weights.sum() for share, each in shares])
        self.heads = portraits.pixels
        self.backdrops = backdrops
        self.device = backdrops.device
        line = (torch.arange(SCENE, device=self.device) + 0.5) / SCENE * SPAN - SPAN / 2
        self.x, self.y = line.view(1, 1, 1, -1), line.view(1, 1, -1, 1)

    def draw(self, n: int) -> Batch:
        chosen = torch.multinomial(self.odds, n, replacement=True)
        scene = self._surround(self.faces.pixels[chosen] / 255, self.faces.to_source[chosen])
        scene, covered = self._cover(scene)
        empty = self._chance(n, EMPTY_SHARE)
        scene = self._relight(torch.where(empty, self._texture(n), scene))
        covered = torch.where(empty.flatten(), 1, covered)
        stretch = torch.eye(2, device=self.device) + 0.025 * torch.randn(n, 2, 2, device=self.device)
        views = [self._view(scene, self.faces.points[chosen], stretch, covered) for _ in range(2)]
        return Batch(*(torch.stack(pair) for pair in zip(*views, strict=True)))

    def _surround(self, face: Tensor, to_source: Tensor) -> Tensor:
        """A tight crop ends at the chin, so beyond it goes a portrait's hair and neck, or some texture."""
        n = len(face)
        head = self.heads[torch.randint(len(self.heads), (n,), device=self.device)] / 255
        head = (head - _middle(head)) * self._between(n, 0.4, 1.3) + _middle(face)
        around = torch.where(self._chance(n, 0.7), head, self._texture(n))
        reach = _grid(to_source, SCENE).abs().amax(-1)[:, None]
        inside = ((self._between(n, 0.97, 1.08) - reach) / self._between(n, 0.04, 0.2)).clamp(0, 1)
        scene = torch.where(self._chance(n, 0.2), face, torch.lerp(around, face, inside))
        outline = torch.hypot(self.x / self._between(n, 0.34, 0.5), self.y / self._between(n, 0.38, 0.6))
        beyond = ((outline - 1) * 20).clamp(0, 1) * self._chance(n, 0.3)
        return torch.lerp(scene, self._texture(n), beyond)

    def _cover(self, scene: Tensor) -> tuple[Tensor, Tensor]:
        """Lay a blob, like a hand or a cup, over some faces; also give the share of each face it hides."""
        n = len(scene)
        x, y = self.x - self._between(n, -0.4, 0.4), self.y - self._between(n, -0.35, 0.5)
        turn, radius = self._between(n, 0, torch.pi), 0.06 + 0.4 * self._between(n, 0, 1) ** 2
        along, across = x * turn.cos() + y * turn.sin(), y * turn.cos() - x * turn.sin()
        distance = torch.hypot(along / self._between(n, 1, 2.5), across)
        blob = ((radius - distance) / self._between(n, 0.01, 0.05)).clamp(0, 1) * self._chance(n, 0.35)
        fingers = torch.sin(across * self._between(n, 40, 90)).abs() * self._between(n, 0, 0.25)
        skin = _middle(scene) * (self._between(n, 0.6, 1.2) + fingers)
        fill = torch.where(self._chance(n, 0.5), skin, self._texture(n))
        return torch.lerp(scene, fill, blob), _middle(blob).flatten()

    def _texture(self, n: int) -> Tensor:
        """Part of a picture at any scale and angle, or smooth blotches, with any contrast down to none."""
        size, turn = self._between(n, -3, -0.3).exp().flatten(), self._between(n, 0, 2 * torch.pi).flatten()
        centre = torch.rand(n, 2, 1, device=self.device) * 1.9 - 0.95
        rows, columns = self.backdrops.shape[2:]
        axes = _rotation(turn) * size[:, None, None]
        axes[:, 0] *= rows / columns
        grid = _grid(torch.cat([axes, centre], 2), SCENE).view(1, n * SCENE, SCENE, 2)
        picture = _sample(self.backdrops, grid).view(n, 1, SCENE, SCENE)
        blotches = torch.sigmoid(self._waves(n, 7) * self._between(n, -1, 2.5).exp())
        texture = torch.where(self._chance(n, 0.7), picture, blotches)
        contrast = self._between(n, -1.3, 1.3) * self._chance(n, 0.9)
        return ((texture - _middle(texture)) * contrast + self._between(n, 0.05, 0.95)).clamp(0, 1)

    def _relight(self, scene: Tensor) -> Tensor:
        n = len(scene)
        scene = scene.clamp(1e-3, 1) ** self._between(n, -0.5, 0.5).exp()
        scene = scene * (self._waves(n, 3) * self._between(n, -0.2, 0.45).relu()).exp()
        # Below zero this sharpens: the crops are softer than a good camera's picture.
        scene = torch.lerp(scene, _blur(scene, 3), self._between(n, -1.5, 1))
        scene = torch.lerp(scene, _blur(scene, 5), self._between(n, -2.5, 1).relu())
        contrast = self._between(n, -1.6, 0.6).clamp(max=0).exp()
        return scene.clamp(0, 1) * contrast + (1 - contrast) * self._between(n, 0, 0.8)

    def _view(self, scene: Tensor, points: Tensor, stretch: Tensor, covered: Tensor) -> Batch:
        """Mostly a crop that is nearly right, as in tracking; sometimes one that is far off."""
        n = len(scene)
        spread = torch.where(self._chance(n, 0.08), 0.2, self._between(n, 0.01, 0.06)).view(n, 1)
        stray = torch.randn(4, n, device=self.device) * spread.T
        shift, zoom, turn = stray[:2].T, 1.2 * stray[2], 2 * stray[3]
        change = shift.norm(dim=1) + (zoom.abs() + turn.abs()) / 2
        scale = zoom.exp() * WINDOW / 2
        axes = stretch @ _rotation(turn) * scale[:, None, None]
        pixels = _sample(scene, _grid(torch.cat([axes, shift[:, :, None]], 2) * 2 / SPAN, SIDE)) * 255
        pixels = pixels + torch.randn_like(pixels) * self._between(n, -2, 1.8).exp()
        to_scene = torch.zeros(n, 3, 3, device=self.device)
        to_scene[:, :2, :2], to_scene[:, 2, 2] = axes.mT, scale
        seen = (points - functional.pad(shift, (0, 1))[:, None]) @ torch.linalg.inv_ex(to_scene).inverse
        fittable, hopeless = (change < 0.3) & (covered < 0.45), (change > 0.45) | (covered > 0.6)
        return Batch(pixels.round().clamp(0, 255), seen, to_scene, fittable, hopeless)

    def _waves(self, n: int, cells: int) -> Tensor:
        knots = torch.arange(cells, device=self.device)
        tents = (1 - ((self.y / SPAN + 0.5) * (cells - 1) - knots).abs()).relu()[0, 0]
        return tents @ torch.randn(n, 1, cells, cells, device=self.device) @ tents.T

    def _between(self, n: int, low: float, high: float) -> Tensor:
        return torch.empty(n, 1, 1, 1, device=self.device).uniform_(low, high)

    def _chance(self, n: int, probability: float) -> Tensor:
        return self._between(n, 0, 1) < probability


def _middle(scene: Tensor) -> Tensor:
    """The mean over the eyes, nose and mouth."""
    inner = slice(SCENE * 5 // 16, SCENE * 11 // 16)
    return scene[..., inner, inner].mean((2, 3), keepdim=True)


def _rotation(turn: Tensor) -> Tensor:
    return torch.stack([turn.cos(), -turn.sin(), turn.sin(), turn.cos()], 1).view(-1, 2, 2)


def _grid(maps: Tensor, side: int) -> Tensor:
    """What `affine_grid` gives, without its slow batch of thin matrix products."""
    line = (torch.arange(side, device=maps.device) * 2 + 1) / side - 1
    across, down, origin = maps[:, None, None].unbind(-1)
    return across * line[:, None] + (down * line[:, None, None] + origin)


def _sample(image: Tensor, grid: Tensor) -> Tensor:
    return functional.grid_sample(image, grid, padding_mode="reflection", align_corners=False)


def _blur(scene: Tensor, width: int) -> Tensor:
    return functional.avg_pool2d(scene, width, 1, width // 2, count_include_pad=False)
