"""Proposes regions that may hold a face."""

import itertools
import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from mien.core.arrays import Floats, Grey
from mien.core.face.geometry import REGION_MARGIN, Face, Region
from mien.core.runtime import Network

SMALLEST_FACE = 14
"""Pixels of the view. The network finds few faces that are smaller, and underrates those near it."""

_STRIDE = 4
_SIZE_MULTIPLE = 32
_LONGEST_TILE = 352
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
        cells = self._scan(_shrink_and_pad(image, scale))
        log_odds = cells[-1]
        rows, columns = np.nonzero(log_odds > _MIN_LOG_ODDS)
        proposals: list[Proposal] = []
        for index in np.argsort(-log_odds[rows, columns], kind="stable")[:_MAX_CELLS]:
            row, column = int(rows[index]), int(columns[index])
            x, y, width, height, left_x, left_y, right_x, right_y = cells[:-1, row, column].tolist()
            region = Region(
                ((column + 0.5) * _STRIDE + x) * scale,
                ((row + 0.5) * _STRIDE + y) * scale,
                max(width, height, SMALLEST_FACE) * scale * _BOX_TO_MESH * REGION_MARGIN,
                math.atan2(right_y - left_y, right_x - left_x),
            )
            if is_new(region, proposals):
                proposals.append(Proposal(region, float(log_odds[row, column])))
        return proposals

    def _scan(self, view: Grey) -> Floats:
        """For each 4×4 cell: a box, two eyes and the log-odds of a face.

        A large view goes in tiles, which stay in the processor's cache and bound the memory taken.
        """
        cells = np.empty((9, *(side // _STRIDE for side in view.shape)), np.float32)
        for (rows, own_rows), (columns, own_columns) in itertools.product(*map(_tiles, view.shape)):
            boxes, scores = self._network(view[rows, columns])
            own = np.s_[:, own_rows, own_columns]
            from_corner = cells[:, rows.start // _STRIDE :, columns.start // _STRIDE :]
            from_corner[own] = np.concatenate([boxes[0, :8], scores[0, :1]])[own]
        return cells


def _tiles(length: int) -> Iterator[tuple[slice, slice]]:
    """Along one side: each tile's pixels, with a margin, and which of its cells are not that margin."""
    count = math.ceil(length / _LONGEST_TILE)
    cuts = [round(length * index / count / _SIZE_MULTIPLE) * _SIZE_MULTIPLE for index in range(count + 1)]
    for start, end in itertools.pairwise(cuts):
        first = max(start - _SIZE_MULTIPLE, 0)
        yield slice(first, end + _SIZE_MULTIPLE), slice((start - first) // _STRIDE, (end - first) // _STRIDE)


def is_new(region: Region, known: Iterable[Proposal | Face], apart: float = SAME_FACE) -> bool:
    return all(region.distance(other.region) > apart for other in known)


def _shrink_and_pad(image: Grey, scale: float) -> Grey:
    height, width = (max(1, round(side / scale)) for side in image.shape)
    # Two samples a side for each output pixel come close to an area filter at a tenth of its cost.
    doubled = cv2.resize(image, (2 * width, 2 * height), interpolation=cv2.INTER_LINEAR)
    small = cv2.resize(doubled, (width, height), interpolation=cv2.INTER_AREA)
    below, right = -height % _SIZE_MULTIPLE, -width % _SIZE_MULTIPLE
    return np.asarray(cv2.copyMakeBorder(small, 0, below, 0, right, cv2.BORDER_CONSTANT, value=0), np.uint8)
