"""mien and the peers behind one interface. A missed face is the answer `NO_FACE`, which is always wrong."""

import functools
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

import mien
from benchmarks.peers import run_peer
from mien.core.labels import NEUTRAL
from mien.media.images import decode_image

NO_FACE = "none"


@functools.lru_cache(256)
def pixels(path: Path) -> np.ndarray:
    return decode_image(path.read_bytes())


def label_of(result: mien.FrameResult) -> str:
    return result.faces[0].label if result.faces else NO_FACE


class Mien:
    def __init__(self, analyzer: mien.Analyzer) -> None:
        self.name, self.analyzer = "mien", analyzer

    def stills(self, paths: Sequence[Path], *, cropped: bool = False) -> list[str]:
        return [label_of(self.analyzer.image(pixels(path), cropped=cropped)) for path in paths]

    def play(self, paths: Iterable[Path], fps: float = 30, **options) -> list[mien.FrameResult]:
        session = self.analyzer.session(fps=fps, **options)
        return [session.frame(pixels(path)) for path in paths]

    def labels(self, paths: Sequence[Path]) -> list[str]:
        return list(map(label_of, self.play(paths)))

    def verdict(self, paths: Sequence[Path], fps: float = 30) -> str:
        verdict = self.play(paths, fps)[-1].verdict
        return verdict.label if verdict else NO_FACE


class Peer:
    def __init__(self, name: str, cache: Path) -> None:
        self.name, self._cache = name, cache

    def stills(self, paths: Sequence[Path], *, cropped: bool = False) -> list[str]:
        return [
            reading.label or NO_FACE
            for reading in run_peer(self.name, paths, cropped=cropped, cache=self._cache)
        ]

    def labels(self, paths: Sequence[Path]) -> list[str]:
        return self.stills(paths)

    def verdict(self, paths: Sequence[Path]) -> str:
        """The commonest label other than neutral, which is how the first paper votes."""
        votes = Counter(label for label in self.stills(paths) if label not in (NEUTRAL, NO_FACE))
        return votes.most_common(1)[0][0] if votes else NEUTRAL
