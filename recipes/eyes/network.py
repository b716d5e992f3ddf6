"""The eye network's layers, the views that it trains on, and its training."""

from pathlib import Path

import torch
from rich.progress import track
from torch import Tensor, nn
from torch.nn import functional

from mien.core.features.eyes import STRIP_ORIGIN, STRIP_SIZE, STRIP_SPAN
from recipes.eyes.examples import CLOSURE, HIDDEN, PITCH, ROWS, YAW
from recipes.network.canvas import ORIGIN, SPAN
from recipes.network.layers import Residual, convolution
from recipes.network.training import optimisers_of, take_step

_WIDTH, _HEIGHT = STRIP_SIZE
_DEGREES = 20
"""An output of one means so many."""
_BATCH = 128
_DOUBT, _SUSPECT = 0.97, -1.5
"""Some web photos, all labelled bare, show sunglasses. Those that the network suspects count less."""


class EyeLayers(nn.Module):
    """Each eye is read alone, and the right one in a mirror, so that a wink is learned from any shut eye."""

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(
            nn.Conv2d(1, 16, 4, stride=2, padding=1),
            nn.ReLU(),
            *convolution(16, 32, stride=2),
            Residual(32),
            *convolution(32, 64, stride=2),
            nn.Flatten(),
            nn.Linear(64 * (_HEIGHT // 8) ** 2, 96),
            nn.BatchNorm1d(96),
            nn.ReLU(),
        )
        self.head = nn.Linear(96, 4)
        self.register_buffer("scale", torch.tensor([[1, 1, _DEGREES, _DEGREES], [1, 1, -_DEGREES, _DEGREES]]))

    def forward(self, strips: Tensor) -> Tensor:
        """(strips, 2, 4), with closure and hiding as log-odds."""
        standard = functional.layer_norm(strips.float(), (_HEIGHT, _WIDTH), eps=4)
        eyes = torch.cat([standard[..., -_HEIGHT:], standard[..., :_HEIGHT].flip(-1)], dim=1)
        features = self.body(eyes.view(-1, 1, _HEIGHT, _HEIGHT)).float()
        with torch.autocast("cpu", enabled=False):
            return self.head(features).view(-1, 2, 4) * self.scale

    def export(self, path: Path) -> None:
        example = torch.zeros(1, 1, _HEIGHT, _WIDTH, dtype=torch.uint8)
        names = {"input_names": ["image"], "output_names": ["eyes"]}
        torch.onnx.export(self.eval(), (example,), path, **names, opset_version=17, dynamo=False)


def views(rows: Tensor) -> Tensor:
    """Strips as a tracker would cut them from these canvas rows, through a poor camera."""
    count, height, width = rows.shape

    def normal(deviation: float, *shape: int) -> Tensor:
        return deviation * torch.randn(count, 1, *(shape or (1, 1)))

    def smooth(deviation: float) -> Tensor:
        return functional.interpolate(
            normal(deviation, 2, 4), (_HEIGHT, _WIDTH), mode="bilinear", align_corners=True
        )

    x = (torch.arange(_WIDTH) - STRIP_ORIGIN.real)[None, :] * SPAN / STRIP_SPAN
    y = (torch.arange(_HEIGHT) - STRIP_ORIGIN.imag)[:, None] * SPAN / STRIP_SPAN
    across = x * (1 + normal(0.035)) + y * normal(0.05) + normal(0.8) + smooth(0.5) + ORIGIN.real
    down = y * (1 + normal(0.06)) + x * normal(0.03) + normal(0.9) + smooth(0.5) + ORIGIN.imag - ROWS.start
    places = torch.stack([(2 * across[:, 0] + 1) / width - 1, (2 * down[:, 0] + 1) / height - 1], dim=-1)
    strips = functional.grid_sample(rows[:, None] / 255, places, padding_mode="border", align_corners=False)
    strips = (
        (strips.clamp(min=1e-3).log() * normal(0.3).exp() + smooth(0.15) + normal(0.25)).exp().clamp(max=1)
    )
    radius = 0.2 + 1.3 * torch.rand(count, 1, 1, 1) ** 3
    rowwise, columnwise = ((-(((axis - axis.T) / radius) ** 2) / 2).softmax(-1) for axis in (y, x))
    strips = rowwise @ strips @ columnwise.mT
    # FER2013 is softer than a good camera's frames, so some views are sharpened.
    soft = functional.avg_pool2d(strips, 3, 1, 1, count_include_pad=False)
    strips = soft.lerp(strips, 0.7 + 1.8 * torch.rand(count, 1, 1, 1))
    noise = 0.25 * torch.rand(count, 1, 1, 1) ** 3 * soft.std((2, 3), keepdim=True)
    return 255 * (strips + noise * torch.randn_like(strips)).clamp(0, 1)


def loss_of(answers: Tensor, labels: Tensor, trust: Tensor, is_web: Tensor) -> Tensor:
    suspicion = (
        (answers[..., HIDDEN].detach() - _SUSPECT).sigmoid() * (labels[..., HIDDEN] == 0) * is_web[:, None]
    )
    trust = trust * (1 - _DOUBT * suspicion)[..., None]
    shut, hidden = (
        functional.binary_cross_entropy_with_logits(answers[..., part], labels[..., part], trust[..., part])
        for part in (CLOSURE, HIDDEN)
    )
    errors = functional.smooth_l1_loss(answers[..., YAW:], labels[..., YAW:], reduction="none", beta=3)
    return 2 * shut + hidden + (errors * trust[..., YAW : PITCH + 1]).mean() / 8


def train(rows: Tensor, labels: Tensor, trust: Tensor, is_web: Tensor, steps: int, seed: int) -> EyeLayers:
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)
    layers = EyeLayers().to(memory_format=torch.channels_last)
    optimisers = optimisers_of(layers)
    for step in track(range(1, steps + 1), "Training", refresh_per_second=0.5):
        batch = torch.randint(len(rows), (_BATCH,))
        strips = views(rows[batch])
        with torch.autocast("cpu", torch.bfloat16):
            answers = layers(strips)
        take_step(
            layers,
            optimisers,
            loss_of(answers, labels[batch], trust[batch], is_web[batch]),
            step / (steps + 1),
        )
    return layers.eval()
