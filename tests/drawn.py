"""The test portraits with eyes drawn shut, or with the head turned."""

import functools
import math

import cv2
import numpy as np

import mien
from tests.faces import face, scene

WIDTH = 170


@functools.cache
def portrait(who):
    return scene(face(who, width=WIDTH))


@functools.cache
def _eyes(who):
    """The two corners of each eye, by the side of the picture that it is on."""
    points = mien.Analyzer().image(portrait(who), color="rgb", points=True).faces[0].points
    corners = np.array(sorted(place for name, place in points.items() if "_eye_" in name))
    return {"picture's left": corners[:2], "picture's right": corners[2:]}


@functools.cache
def with_shut_eyes(who, *sides):
    """A lid in the colour of the skin under the eye, and a line of lashes."""
    picture = portrait(who).copy()
    for side in sides:
        corners = _eyes(who)[side]
        (x, y), width = corners.mean(axis=0), math.dist(*corners)
        skin = picture[round(y + 0.6 * width), round(x)]
        lid = cv2.ellipse(
            np.zeros(picture.shape[:2], np.float32), ((x, y - 1), (1.3 * width, 0.7 * width), 0), 1, -1
        )
        lid = cv2.GaussianBlur(lid, None, 1.5)
        picture = cv2.blendLinear(np.full_like(picture, 0.9 * skin), picture, lid, 1 - lid)
        axes = round(0.55 * width), round(0.14 * width)
        cv2.ellipse(picture, (round(x), round(y)), axes, 0, 0, 180, (0.3 * skin).tolist(), 2, cv2.LINE_AA)
    return picture


def turned(who, yaw=0.0, pitch=0.0):
    """By degrees, as if the face were painted on a dome: the nearer a part is, the further it moves."""
    picture = portrait(who)
    ys, xs = np.indices(picture.shape[:2], np.float32)
    depth = _dome(picture.shape[:2])
    return cv2.remap(
        picture, xs - math.radians(yaw) * depth, ys + math.radians(pitch) * depth, cv2.INTER_LINEAR
    )


@functools.cache
def _dome(shape):
    ys, xs = np.indices(shape, np.float32)
    distance = np.hypot(xs - shape[1] / 2, (ys - shape[0] / 2) / 1.2) / WIDTH
    return 0.6 * WIDTH * np.exp(-((distance / 0.42) ** 2))
