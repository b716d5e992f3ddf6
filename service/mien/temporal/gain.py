"""How far a face's change from its rest may be amplified: fully while it holds still, not as it talks."""

import math
from dataclasses import dataclass

import numpy as np

from mien.actions import ACTIONS
from mien.arrays import Floats
from mien.results import Pose

_SPEECH = [ACTIONS.index(name) for name in ("lips_part", "jaw_drop", "pucker", "lip_press")]
_SMOOTHING_S = 0.15
_UNREST_MEMORY_S = 0.4
_MOUTH_UNREST = 0.07
"""The flutter of the mouth's actions that halves the extra gain. Speech is fast and expressions are slow."""
_FACE_UNREST = 1.0
"""The same for the face's place on the manifold, whose axes have a spread of one."""
_TURN_DEGREES = 20.0
"""A turn changes the picture of a resting face too, so gain fades this far from the head's usual pose."""
_POSE_MEMORY_S = 20.0


@dataclass(slots=True)
class Stillness:
    smoothed: list[float]
    pose: tuple[float, float]
    """The usual yaw and pitch."""
    unrest: float = 0.0
    seen_s: float = 0.0

    @classmethod
    def begin(cls, embedding: Floats, actions: Floats, pose: Pose) -> "Stillness":
        return cls(_watched(embedding, actions).tolist(), (pose.yaw, pose.pitch))

    def follow(self, embedding: Floats, actions: Floats, pose: Pose, duration_s: float) -> float:
        """From 1, for a face that is holding still in its usual pose, down to 0."""
        watched = _watched(embedding, actions)
        flutter = watched - self.smoothed
        self.smoothed = (watched - flutter * math.exp(-duration_s / _SMOOTHING_S)).round(3).tolist()
        self.unrest += (float(flutter @ flutter) - self.unrest) * -math.expm1(-duration_s / _UNREST_MEMORY_S)

        yaw, pitch = pose.yaw - self.pose[0], pose.pitch - self.pose[1]
        self.seen_s = min(self.seen_s + duration_s, _POSE_MEMORY_S)
        part = min(duration_s / self.seen_s, 1) if duration_s else 0.0
        self.pose = round(self.pose[0] + part * yaw, 3), round(self.pose[1] + part * pitch, 3)
        return math.exp(-(yaw**2 + pitch**2) / _TURN_DEGREES**2) / (1 + self.unrest)


def _watched(embedding: Floats, actions: Floats) -> Floats:
    return np.concatenate([embedding / _FACE_UNREST, actions[_SPEECH] / _MOUTH_UNREST])
