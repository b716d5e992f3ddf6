"""Proposes regions that may hold a face."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from mien.arrays import Grey
from mien.face.geometry import REGION_MARGIN, Face, Region
from mien.runtime import Network

_STRIDE = 4
_SIZE_MULTIPLE = 32
_MIN_LOG_ODDS = -2.0
"""Low, because the network learned from colour: in grey, a small face scores about 1.5 less."""
SAME_FACE = 0.25
_BOX_TO_MESH = 1.05
_MAX_CELLS = 1500


class Proposal(NamedTuple):
    region: Region
    log_odds: float

    @property
    def is_sure(self) -> bool:
        return self.log_odds >= 0


class Detector:
    def __init__(self, onnx: bytes) -> None:
        self._network = Network(onnx)

    def detect(self, image: Grey, long_side: int) -> list[Proposal]:
        """Surest first, with the image scaled to `long_side`. A longer side finds smaller faces."""
        scale = max(image.shape) / long_side
        boxes, scores = self._network(_shrink_and_pad(image, scale))
        log_odds = scores[0, 0]
        rows, columns = np.nonzero(log_odds > _MIN_LOG_ODDS)
        proposals: list[Proposal] = []
        for index in np.argsort(-log_odds[rows, columns], kind="stable")[:_MAX_CELLS]:
            row, column = int(rows[index]), int(columns[index])
            x, y, width, height, left_x, left_y, right_x, right_y = boxes[0, :8, row, column].tolist()
            region = Region(
                ((column + 0.5) * _STRIDE + x) * scale,
                ((row + 0.5) * _STRIDE + y) * scale,
                max(width, height, 1) * scale * _BOX_TO_MESH * REGION_MARGIN,
                math.atan2(right_y - left_y, right_x - left_x),
            )
            if is_new(region, proposals):
                proposals.append(Proposal(region, float(log_odds[row, column])))
        return proposals


def is_new(region: Region, known: Iterable[Proposal | Face], apart: float = SAME_FACE) -> bool:
    return all(region.distance(other.region) > apart for other in known)


def _shrink_and_pad(image: Grey, scale: float) -> Grey:
    height, width = (max(1, round(side / scale)) for side in image.shape)
    # Two samples a side for each output pixel come close to an area filter at a tenth of its cost.
    doubled = cv2.resize(image, (2 * width, 2 * height), interpolation=cv2.INTER_LINEAR)
    small = cv2.resize(doubled, (width, height), interpolation=cv2.INTER_AREA)
    below, right = -height % _SIZE_MULTIPLE, -width % _SIZE_MULTIPLE
    return np.asarray(cv2.copyMakeBorder(small, 0, below, 0, right, cv2.BORDER_CONSTANT, value=0), np.uint8)
