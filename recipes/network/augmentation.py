"""Random views of a batch of canvases: what tracking, pose, light and cameras do to a face."""

import torch
from torch import Tensor
from torch.nn import functional

from mien.core.features.network import PATCH_SIZE
from recipes.network.canvas import MARGIN

_WIDTH, _HEIGHT = PATCH_SIZE
_FAR_TURNED, _SLIGHT_TURN, _PITCH_SPREAD = 0.45, 0.3, 0.5
"""The share of frontal faces that may take any yaw, and the part of that range that the others get. The
last is the standard deviation of pitch, as a part of its range."""
_OCCLUDED, _HANDS = 0.2, 0.12


class Dice:
    """Random numbers for each face. Faces of one sitting get similar ones, as frames of one video would.

    `sittings` numbers the faces, from 0, with one number for all those of one person.
    """

    def __init__(self, sittings: Tensor) -> None:
        self._sittings = sittings
        self._own_share = 0.1 + 0.8 * torch.rand(len(sittings), 1, 1, 1, device=sittings.device) ** 2

    def normal(self, deviation: float = 1, cells: int = 1) -> Tensor:
        shared, own = torch.randn(2, len(self._sittings), 1, cells, cells, device=self._sittings.device)
        return deviation * ((1 - self._own_share**2).sqrt() * shared[self._sittings] + self._own_share * own)

    def uniform(self, low: float = 0, high: float = 1) -> Tensor:
        return low + (high - low) * torch.special.ndtr(self.normal())

    def smooth(self, cells: int) -> Tensor:
        """A field over the patch that varies as slowly as a grid of so many cells a side."""
        spread = torch.eye(cells, device=self._sittings.device)[None]
        down, across = (
            functional.interpolate(spread, side, mode="linear", align_corners=True)[0]
            for side in (_HEIGHT, _WIDTH)
        )
        return down.T @ (self.normal(cells=cells) @ across)

    def coin(self, chance: float = 0.5) -> Tensor:
        """The same for a whole sitting."""
        return (torch.rand(len(self._sittings), device=self._sittings.device) < chance)[self._sittings]


def clear_view(canvases: Tensor, frontal: Tensor, turns: Tensor, dice: Dice) -> tuple[Tensor, Tensor]:
    """(n, 1, height, width) patches, from 0 to 1, of uint8 canvases; and which of them are mirrored."""
    mirrored = dice.coin()
    patches = _misalign(canvases[:, None].float(), _turn(turns, frontal, dice), mirrored, dice)
    return _relight(patches / 255, dice), mirrored


def disturbed(patches: Tensor, hands: Tensor, dice: Dice) -> Tensor:
    """The same faces as a poor camera sees them, some with one of `covers.passing_hand`'s at their edge."""
    patches = _occlude(_shade(_pass_hands(patches, hands), dice), dice)
    return _degrade(_blur(patches, dice), dice).clamp(0, 1)


def _pixel_grid(like: Tensor) -> tuple[Tensor, Tensor]:
    x, y = (torch.arange(side, device=like.device) - (side - 1) / 2 for side in PATCH_SIZE)
    return x[None, :], y[:, None]


def _turn(turns: Tensor, frontal: Tensor, dice: Dice) -> Tensor:
    """One of `turns.turned_views` for each face. A face that is turned already gets only a little more."""
    heads, yaws, pitches = turns.shape[:3]
    spread = torch.where(frontal & dice.coin(_FAR_TURNED), 1, _SLIGHT_TURN)

    def choose(count: int, place: Tensor) -> Tensor:
        return ((count - 1) / 2 * (1 + place.flatten() * spread)).round().long().clamp(0, count - 1)

    head = (dice.uniform().flatten() * heads).long().clamp(max=heads - 1)
    return turns[head, choose(yaws, dice.uniform(-1, 1)), choose(pitches, dice.normal(_PITCH_SPREAD))]


def _misalign(canvases: Tensor, turn: Tensor, mirrored: Tensor, dice: Dice) -> Tensor:
    x, y = _pixel_grid(canvases)
    across, down, background = turn.chunk(3, dim=1)
    x, y = (x + across) * (1 - 2 * mirrored.float()).view(-1, 1, 1, 1), y + down
    zoom, roll = 1 + dice.normal(0.035), dice.normal(0.04)
    places = []
    for along, other, side in ((x, -y, _WIDTH), (y, x, _HEIGHT)):
        place = (zoom + dice.normal(0.035)) * along + (roll + dice.normal(0.025)) * other
        place += dice.normal(1.0) + 0.45 * dice.smooth(4)
        places.append(place[:, 0] / (side / 2 + MARGIN))
    patches = functional.grid_sample(
        canvases, torch.stack(places, -1), padding_mode="border", align_corners=False
    )
    return patches.lerp(dice.uniform(0, 255), background)


def _relight(patches: Tensor, dice: Dice) -> Tensor:
    logs = patches.clamp(min=1e-3).log() * dice.normal(0.3).exp() + dice.uniform(0, 0.3) * dice.smooth(3)
    return (logs.exp() * dice.uniform(0.7, 1.3)).clamp(max=1)


def _shade(patches: Tensor, dice: Dice) -> Tensor:
    """Light that comes from elsewhere than it did."""
    return (patches * (0.35 * dice.uniform() ** 2 * dice.smooth(4)).exp()).clamp(max=1)


def _pass_hands(patches: Tensor, hands: Tensor) -> Tensor:
    count, device = len(patches), patches.device
    shape, shading = hands[torch.randint(len(hands), (count,), device=device)].float().chunk(2, dim=1)
    skin = patches[..., _HEIGHT // 3 : -_HEIGHT // 2, _WIDTH // 4 : -_WIDTH // 4].mean((2, 3), keepdim=True)
    passing = torch.rand(count, 1, 1, 1, device=device) < _HANDS
    return torch.where(passing, patches.lerp(skin, shape) * shading, patches)


def _blur(patches: Tensor, dice: Dice) -> Tensor:
    """A small face is soft all over, and a moving one is smeared along its way."""
    softness = 0.2 + 0.9 * dice.uniform() ** 5

    def smear(along: Tensor) -> Tensor:
        radius = softness + 0.7 * dice.uniform() ** 10
        return (-(((along - along.T) / radius) ** 2) / 2).softmax(-1)

    x, y = _pixel_grid(patches)
    return smear(y) @ patches @ smear(x).mT


def _occlude(patches: Tensor, dice: Dice) -> Tensor:
    """A lock of hair or a glint: too small to count as a cover."""
    x, y = _pixel_grid(patches)
    across = (x - dice.uniform(-0.5, 0.5) * _WIDTH).abs() < dice.uniform(1, 6)
    down = (y - dice.uniform(-0.5, 0.5) * _HEIGHT).abs() < dice.uniform(1, 6)
    return torch.where(across & (down & (dice.uniform() < _OCCLUDED)), dice.uniform(), patches)


def _degrade(patches: Tensor, dice: Dice) -> Tensor:
    # FER2013 is softer than a good camera's frames, so some views are sharpened.
    padded = functional.pad(patches, (1, 1, 1, 1), mode="replicate")
    rows = padded[..., :-2, :] + padded[..., 1:-1, :] + padded[..., 2:, :]
    soft = (rows[..., :-2] + rows[..., 1:-1] + rows[..., 2:]) / 9
    patches = soft.lerp(patches, dice.uniform(0.5, 2))
    contrast = (soft - soft.mean((2, 3), keepdim=True)).square().mean((2, 3), keepdim=True).sqrt()
    return patches + dice.uniform() ** 3 * 0.25 * contrast * torch.randn_like(patches)
