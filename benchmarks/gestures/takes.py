"""What is played: CK+ sequences with their FACS codes, and still faces, as a noisy camera would film them."""

import functools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import av
import cv2
import numpy as np

from benchmarks.accuracy.judges import pixels
from mien.commands.train.datasets.ckplus import read_ckplus

FPS = 30
NOISE = 4
"""The standard deviation of the sensor's noise, in grey levels."""
_REST_FRAMES, _FADE_FRAMES, _APEX_FRAMES, _AFTER_FRAMES = 15, 6, 21, 6
_NOISE_SIDE = 1024


@dataclass(frozen=True)
class Take:
    """One person going from rest to one expression."""

    person: str
    label: str
    units: frozenset[int]
    paths: tuple[Path, ...]
    held_out: bool

    @property
    def is_complete(self) -> bool:
        """Some copies of CK+ have only the first and last frame of a sequence."""
        return len(self.paths) > 2

    def frames(self) -> Iterator[np.ndarray]:
        """Rest, the onset, the apex held, the onset backwards, and rest. A missing onset is a cross-fade."""
        rest, *onset, apex = map(pixels, self.paths)
        shares = np.linspace(0, 1, _FADE_FRAMES + 2)[1:-1]
        onset = onset or [cv2.addWeighted(rest, 1 - share, apex, share, 0) for share in shares]
        return filmed(
            [rest] * _REST_FRAMES + onset + [apex] * _APEX_FRAMES + onset[::-1] + [rest] * _AFTER_FRAMES
        )


def read_takes(ckplus: Path) -> list[Take]:
    """People are held out as in `benchmarks.accuracy`."""
    clips = read_ckplus(ckplus).clips
    people = sorted({clip.subject for clip in clips})
    takes = []
    for clip in clips:
        (codes,) = ckplus.joinpath("FACS", *clip.name.split("/")[1:]).glob("*_facs.txt")
        units = frozenset(int(unit) for unit in np.loadtxt(codes, ndmin=2)[:, 0])
        paths = tuple(frame.path for frame in clip.source)
        takes.append(Take(clip.subject, clip.label, units, paths, people.index(clip.subject) % 2 == 1))
    return takes


def filmed(pictures: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    random, noise = np.random.default_rng(0), _noise()
    for picture in pictures:
        height, width = picture.shape
        top, left = random.integers(_NOISE_SIDE - height), random.integers(_NOISE_SIDE - width)
        yield cv2.add(picture, noise[top : top + height, left : left + width], dtype=cv2.CV_8U)


def video_frames(video: Path, pixel_format: str = "gray") -> Iterator[tuple[float, np.ndarray]]:
    """Each with its time in milliseconds."""
    with av.open(str(video)) as file:
        for frame in file.decode(video=0):
            yield 1000 * frame.time, frame.to_ndarray(format=pixel_format)


@functools.cache
def _noise() -> np.ndarray:
    # Drawing fresh noise for every frame would take longer than analysing it.
    return np.random.default_rng(0).normal(0, NOISE, (_NOISE_SIDE, _NOISE_SIDE)).round().astype(np.int16)
