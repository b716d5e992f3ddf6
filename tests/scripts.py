"""Scripted faces: points on the manifold that are played through a sequence, with no pixels."""

import functools
import itertools

import numpy as np

from mien.core.actions import ACTIONS
from mien.core.catalog import load_model
from mien.core.face.geometry import Face, Region
from mien.core.model import Model
from mien.core.options import SessionOptions
from mien.core.pipeline.clock import Timing
from mien.core.pipeline.observe import ObservedFace, ObservedFrame
from mien.core.pipeline.sequence import Sequence
from mien.core.results import Box, Pose

MIDDLE = Region(0.5, 0.4, 0.3, 0)


@functools.cache
def without_projection(name):
    """A shipped model whose features are places on its manifold."""
    model = load_model(name)
    dimensions = len(model.rest)
    arrays = dict(model.arrays) | {"projection": np.eye(dimensions), "offset": np.zeros(dimensions)}
    return Model(model.settings, arrays, version=model.version)


@functools.cache
def typical(label, name="default"):
    model = without_projection(name)
    if label == "neutral":
        return model.rest
    votes = model.gallery.votes / model.gallery.votes.sum(axis=1, keepdims=True)
    return np.average(model.gallery.points, axis=0, weights=votes[:, model.labels.index(label)] ** 4)


def look(label, region=MIDDLE, quality=(), actions=None, pose=(0, 0, 0), model="default", eyes=(0, 0)):
    """`label` may also be a point."""
    point = typical(label, model) if isinstance(label, str) else label
    fit = Face(np.zeros((14, 3)), region)
    levels = np.zeros(len(ACTIONS)) if actions is None else actions
    return ObservedFace(fit, region, Box(0, 0, 1, 1), Pose(*pose), list(quality), point, levels, eyes)


def show(sequence, faces, timestamp_ms=None):
    timing = Timing(timestamp_ms=timestamp_ms)
    return sequence.apply(ObservedFrame(640, 480, faces, None, sequence.plan(timing)), timing)


def part_at(parts, seconds):
    """What a script of (what, seconds) parts shows at this time."""
    ends = itertools.accumulate(length for _, length in parts)
    return next(what for (what, _), end in zip(parts, ends, strict=True) if seconds < end - 1e-9)


def frame_times(parts, fps, stalls=()):
    """In seconds, without those that fall in a (start, length) stall."""
    times = np.arange(0, sum(length for _, length in parts) - 1e-6, 1 / fps)
    return [float(time) for time in times if not any(start < time < start + lost for start, lost in stalls)]


class Script:
    """Plays (label, seconds) parts; a label of None is no face."""

    def __init__(self, *parts, fps=30, stalls=(), timed=True, complete=True, quality=(), **options):
        chosen = SessionOptions(**{"baseline": "off"} | options)
        self.sequence = Sequence(without_projection(chosen.model), chosen, complete=complete)
        self.results = []
        for time in frame_times(parts, fps, stalls):
            label = part_at(parts, time)
            faces = [] if label is None else [look(label, quality=quality, model=chosen.model)]
            self.results.append(show(self.sequence, faces, 1000 * time if timed else None))
        self.summary = self.sequence.summary()
        self.verdict = self.summary.verdict
        self.events = [event for result in self.results for event in result.events]
        self.episodes = [episode for face in self.summary.faces for episode in face.episodes]
