"""Real and drawn faces as plain labelled pictures, for recipes that need no teacher and no PyTorch."""

from collections.abc import Iterator

import numpy as np

from mien.commands.train.datasets.dataset import Clip, Dataset
from mien.commands.train.recording import RecordedClip
from mien.core.arrays import Floats, Grey
from mien.core.face.alignment import warp_smoothly
from mien.core.face.geometry import REGION_MARGIN
from mien.core.features.extractor import Extractor
from mien.core.labels import LABELS
from recipes.network.bank import Bank
from recipes.network.faces import RealFace
from recipes.network.synthesis import Synthesiser

_DRAWN_PEOPLE = 7000
"""FER has few of the closed-mouth angry, sad and fearful faces that people pose, and hardly any disgust."""
_CLEAR = 0.8
"""The least share of its own label in a pose that is strong enough to be known without the resting face."""
_CROP_SIDE, _CROP_MARGIN = 96, 1.1
_MOST_DEGREES = 38
"""Both papers align faces as if seen from the front, which fails once the nose hides an eye."""


def with_drawn_poses(faces: list[RealFace], seed: int = 0) -> Dataset:
    """These faces, and poses that are drawn on the calm ones. Speech is among the poses of neutral."""
    real = ((_cropped(each), each.votes) for each in faces if each.sure)
    pictures = [*real, *_drawn_stills(faces, seed)]
    return Dataset(
        [
            Clip(str(index), LABELS[votes.argmax()], image, votes=dict(zip(LABELS, votes, strict=True)))
            for index, (image, votes) in enumerate(pictures)
        ]
    )


def shows_both_eyes(recording: RecordedClip) -> bool:
    return max(map(abs, recording.frames[0].observed.faces[0].turn)) < _MOST_DEGREES


def _cropped(real: RealFace) -> Grey:
    """A picture that is given as pixels is taken to be filled by its face, as FER's are."""
    if real.source == "web":
        return real.image
    square = real.face.region._replace(size=real.face.region.size / REGION_MARGIN * _CROP_MARGIN, angle=0.0)
    return warp_smoothly(real.image, square.to_image(_CROP_SIDE), (_CROP_SIDE, _CROP_SIDE))


def _drawn_stills(faces: list[RealFace], seed: int) -> Iterator[tuple[Grey, Floats]]:
    shipped = Extractor()

    def shipped_levels(real: RealFace) -> tuple[Floats, Floats]:
        levels = shipped.describe(real.image, real.face).actions
        return levels, np.ones_like(levels)

    drawn = Synthesiser(Bank.of(faces, shipped_levels)).people(_DRAWN_PEOPLE, seed)
    canvases, labels = drawn.canvas[:, 1:], drawn.label[:, 1:]
    clear = labels.max(axis=-1) > _CLEAR
    return zip(canvases[clear], labels[clear], strict=True)
