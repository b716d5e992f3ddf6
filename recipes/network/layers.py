"""The network's layers, and their export to ONNX."""

import math
from pathlib import Path

import torch
from torch import Tensor, nn

from mien.features.network import PATCH_SIZE
from mien.labels import LABELS

FEATURES = 64
_STAGES = ((32, 0), (48, 1), (96, 1), (128, 0))
"""Channels and residual blocks. Each stage halves the picture; multiples of 16 channels run fastest."""


def _convolution(before: int, after: int, size: int = 3, stride: int = 1) -> list[nn.Module]:
    return [nn.Conv2d(before, after, size, stride, size // 2, bias=False), nn.BatchNorm2d(after), nn.ReLU()]


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(*_convolution(width, width), *_convolution(width, width)[:2])
        nn.init.zeros_(self.branch[-1].weight)

    def forward(self, maps: Tensor) -> Tensor:
        return torch.relu(maps + self.branch(maps))


class ExpressionNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        layers, before = [], 1
        for width, blocks in _STAGES:
            layers += _convolution(before, width, 5 if before == 1 else 3, stride=2)
            layers += [Residual(width) for _ in range(blocks)]
            before = width
        cells = math.prod(math.ceil(side / 2 ** len(_STAGES)) for side in PATCH_SIZE)
        head = [nn.Flatten(), nn.Dropout(0.2), nn.Linear(before * cells, FEATURES), nn.BatchNorm1d(FEATURES)]
        self.body = nn.Sequential(*layers, *head, nn.ReLU())
        self.classifier = nn.Linear(FEATURES, len(LABELS))

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        centred = image.float() - image.float().mean((2, 3), keepdim=True)
        features = self.body(centred / ((centred * centred).mean((2, 3), keepdim=True) + 4).sqrt())
        return features, self.classifier(features)

    def export(self, path: Path) -> None:
        example = torch.zeros(1, 1, *PATCH_SIZE[::-1], dtype=torch.uint8)
        names = {"input_names": ["image"], "output_names": ["features", "logits"]}
        torch.onnx.export(self.cpu().eval(), (example,), path, **names, opset_version=17, dynamo=False)
