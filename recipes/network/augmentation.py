"""Random views of a batch of canvases: what tracking, pose, light and cameras do to a face."""

import torch
from torch import Tensor
from torch.nn import functional

from mien.features.network import PATCH_SIZE
from recipes.network.canvas import MARGIN

_WIDTH, _HEIGHT = PATCH_SIZE


def random_view(canvases: Tensor) -> Tensor:
    """(n, 1, height, width) patches, from 0 to 255, of (n, height, width) uint8 canvases."""
    patches = _misalign(canvases[:, None].float() / 255)
    return 255 * _degrade(_occlude(_relight(patches))).clamp(0, 1)


def _uniform(like: Tensor, low: float = 0, high: float = 1) -> Tensor:
    return low + (high - low) * torch.rand(len(like), 1, 1, 1, device=like.device)


def _normal(like: Tensor, deviation: float) -> Tensor:
    return deviation * torch.randn(len(like), 1, 1, 1, device=like.device)


def _pixel_grid(like: Tensor) -> tuple[Tensor, Tensor]:
    x, y = (torch.arange(side, device=like.device) - (side - 1) / 2 for side in PATCH_SIZE)
    return x[None, :], y[:, None]


def _smooth_noise(like: Tensor, cells: int) -> Tensor:
    coarse = torch.randn(len(like), 1, cells, cells, device=like.device)
    return functional.interpolate(coarse, (_HEIGHT, _WIDTH), mode="bilinear", align_corners=True)


def _misalign(canvases: Tensor) -> Tensor:
    x, y = _pixel_grid(canvases)
    x = x * _uniform(canvases, -1, 1).sign()
    # The middle of a face is nearest to the camera, so it moves most when the head turns or nods.
    nearness = torch.exp(-((x / 18) ** 2) - (y / 30) ** 2) - 0.5
    zoom, turn = 1 + _normal(canvases, 0.05), _normal(canvases, 0.07)
    places = []
    for along, across, side in ((x, -y, _WIDTH), (y, x, _HEIGHT)):
        shift = _normal(canvases, 1.4) + _normal(canvases, 1.5) * nearness + 0.5 * _smooth_noise(canvases, 4)
        place = (zoom + _normal(canvases, 0.03)) * along + turn * across + shift
        places.append(place[:, 0] / (side / 2 + MARGIN))
    return functional.grid_sample(
        canvases, torch.stack(places, -1), padding_mode="border", align_corners=False
    )


def _relight(patches: Tensor) -> Tensor:
    lit = patches.clamp(min=1e-3) ** _normal(patches, 0.3).exp()
    lit = lit * (_uniform(patches, 0, 0.3) * _smooth_noise(patches, 3)).exp()
    return (lit * _uniform(patches, 0.7, 1.3)).clamp(max=1)


def _occlude(patches: Tensor) -> Tensor:
    x, y = _pixel_grid(patches)
    across = (x - _uniform(patches, -0.5, 0.5) * _WIDTH).abs() < _uniform(patches, 3, 12)
    down = (y - _uniform(patches, -0.5, 0.5) * _HEIGHT).abs() < _uniform(patches, 3, 12)
    hidden = across & down & (_uniform(patches) < 0.35)
    return torch.where(hidden, _uniform(patches) + 0.1 * _smooth_noise(patches, 8), patches)


def _degrade(patches: Tensor) -> Tensor:
    # FER2013 is softer than a good camera's frames, so some views are sharpened.
    soft = functional.avg_pool2d(patches, 3, 1, 1, count_include_pad=False)
    patches = soft + _uniform(patches, 0.1, 2) * (patches - soft)
    return patches + _uniform(patches) ** 3 * 0.25 * patches.std((2, 3), keepdim=True) * torch.randn_like(
        patches
    )
