"""Scripted action levels and poses, played through a sequence that watches for gestures."""

import numpy as np

from mien.core.actions import ACTIONS
from mien.core.gestures.presets import PRESETS
from mien.core.options import SessionOptions
from mien.core.pipeline.sequence import Sequence
from mien.serving.sessions.record import FORMAT_VERSION, Record
from tests.scripts import frame_times, look, part_at, show, without_projection

REST = {}
SMILE = {"smile": 0.9}
LEFT, RIGHT = {"left_eye_close": 0.9}, {"right_eye_close": 0.9}
SHUT = LEFT | RIGHT


def as_levels(what):
    return np.array([what.get(action, 0) for action in ACTIONS], np.float32)


def showing(what):
    """`what` holds action levels, and may hold `yaw`, `pitch`, `eyes` and `quality`."""
    pose = (what.get("yaw", 0), what.get("pitch", 0), 0)
    return look(
        "neutral",
        quality=what.get("quality", ()),
        actions=as_levels(what),
        pose=pose,
        eyes=what.get("eyes", (0, 0)),
    )


class Play:
    """Plays (what, seconds) parts. `what` is None for no face, and may be a function of the time."""

    def __init__(self, *parts, fps=30, stalls=(), stored=False, **options):
        chosen = SessionOptions(**{"gestures": list(PRESETS)} | options)
        self.sequence, self.results = Sequence(without_projection("default"), chosen), []
        for time in frame_times(parts, fps, stalls):
            what = part_at(parts, time)
            what = what(time) if callable(what) else what
            self.results.append(show(self.sequence, [] if what is None else [showing(what)], 1000 * time))
            if stored:
                record = Record.from_json(self.record())
                self.sequence = Sequence(self.sequence.model, record.options, record.state)
        self.events = [event for result in self.results for event in result.events]
        self.started = [event.label for event in self.events if event.type == "gesture_started"]

    def record(self):
        return Record(FORMAT_VERSION, self.sequence.options, "", self.sequence.state).to_json()

    def times(self, name):
        return [event.timestamp_ms for event in self.events if event.label == name]
