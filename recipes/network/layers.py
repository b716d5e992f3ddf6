"""The network's layers, and their export to ONNX."""

import copy
import math
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn

from mien.core.actions import ACTIONS
from mien.core.features.network import PATCH_SIZE
from mien.core.labels import LABELS

FEATURES = 160
_STEM, _STAGES = 32, (48, 96, 128)
"""Channels. Each stage halves the picture; multiples of 16 channels run fastest."""
_LEAST_VARIANCE = 4
"""Keeps the noise of a blank patch from being magnified into a face."""


class Answers(NamedTuple):
    """All but `features` are log-odds."""

    features: Tensor
    logits: Tensor
    actions: Tensor
    covered: Tensor


def convolution(before: int, after: int, stride: int = 1) -> list[nn.Module]:
    return [nn.Conv2d(before, after, 3, stride, 1, bias=False), nn.BatchNorm2d(after), nn.ReLU(inplace=True)]


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(*convolution(width, width), *convolution(width, width)[:2])
        nn.init.zeros_(self.branch[-1].weight)

    def forward(self, maps: Tensor) -> Tensor:
        return (maps + self.branch(maps)).relu_()


class Layers(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = [nn.Conv2d(1, _STEM, 5, stride=2, padding=2), nn.ReLU(inplace=True)]
        for before, width in zip((_STEM, *_STAGES), _STAGES, strict=False):
            layers += [*convolution(before, width, stride=2), Residual(width)]
        cells = math.prod(math.ceil(side / 2 ** (1 + len(_STAGES))) for side in PATCH_SIZE)
        head = [nn.Flatten(), nn.Linear(width * cells, FEATURES), nn.BatchNorm1d(FEATURES)]
        self.body = nn.Sequential(*layers, *head, nn.ReLU())
        self.classifier = nn.Linear(FEATURES, len(LABELS))
        self.actions = nn.Linear(FEATURES, len(ACTIONS))
        self.covered = nn.Linear(FEATURES, 1)
        for rare in (self.actions, self.covered):
            nn.init.constant_(rare.bias, -2.5)

    def forward(self, image: Tensor) -> Answers:
        standard = nn.functional.layer_norm(image.float(), PATCH_SIZE[::-1], eps=_LEAST_VARIANCE)
        features = self.body(standard).float()
        with torch.autocast(image.device.type, enabled=False):
            return Answers(
                features, self.classifier(features), self.actions(features), self.covered(features)
            )

    def export(self, path: Path) -> None:
        example = torch.zeros(1, 1, *PATCH_SIZE[::-1], dtype=torch.uint8)
        names = {"input_names": ["image"], "output_names": Answers._fields}
        torch.onnx.export(
            _Served(self).cpu().eval(), (example,), path, **names, opset_version=17, dynamo=False
        )


class _Served(nn.Module):
    """The network with its actions as levels from 0 to 1, and its last norm folded into the layer before."""

    def __init__(self, network: Layers) -> None:
        super().__init__()
        self.network = copy.deepcopy(network).eval()
        *before, linear, norm, after = self.network.body
        self.network.body = nn.Sequential(*before, nn.utils.fuse_linear_bn_eval(linear, norm), after)

    def forward(self, image: Tensor) -> Answers:
        answers = self.network(image)
        return answers._replace(actions=answers.actions.sigmoid())
