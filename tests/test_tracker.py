import math

import cv2
import numpy as np
import pytest
import skimage.data
from matplotlib import cbook

from mien.core.face.finder import shared_finder
from mien.core.face.geometry import Region
from mien.core.face.tracker import Tracker
from mien.core.manifest import SHIPPED, read_folder


@pytest.fixture(scope="module")
def tracker():
    return Tracker(read_folder(SHIPPED / "face").files["tracker.onnx"])


@pytest.fixture(scope="module", params=["astronaut", "hopper"])
def portrait(request):
    """A picture, and the landmark network's fit of its face."""
    if request.param == "astronaut":
        image = cv2.cvtColor(skimage.data.astronaut(), cv2.COLOR_RGB2GRAY)
    else:
        image = cv2.imread(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False), cv2.IMREAD_GRAYSCALE)
    (face,), _ = shared_finder().search(image, 1)
    return image, face


def width(face):
    left, _, right, _ = face.bounds()
    return right - left


def anchor_error(face, expected):
    return np.linalg.norm(face.anchors - expected, axis=1).mean() / width(face)


@pytest.mark.parametrize("pixels", [60, 120, 250])
def test_agrees_with_the_landmark_network_at_any_size(tracker, portrait, pixels):
    image, face = portrait
    scale = pixels / width(face)
    image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    (expected,), _ = shared_finder().search(image, 1)
    fitted = tracker.fit(image, expected.region)
    assert anchor_error(fitted, expected.anchors) < 0.025
    assert fitted.pose() == pytest.approx(expected.pose(), abs=6)
    assert fitted.mesh is None


def test_follows_a_moving_face_on_its_own_output_without_drifting(tracker, portrait):
    image, face = portrait
    region = face.region
    for frame in range(121):
        swing = math.sin(frame * math.tau / 60)
        motion = cv2.getRotationMatrix2D(face.region[:2], 30 * swing, 1 + 0.25 * swing)
        motion[:, 2] += (0.4 * width(face) * swing, 0.2 * width(face) * swing)
        fitted = tracker.fit(cv2.warpAffine(image, motion, image.shape[::-1]), region)
        assert anchor_error(fitted, face.anchors @ motion[:, :2].T + motion[:, 2]) < 0.025
        region = fitted.region


def test_holds_still_under_sensor_noise(tracker, portrait):
    image, face = portrait
    random, region, anchors = np.random.default_rng(0), face.region, []
    for _ in range(30):
        noisy = np.clip(image + random.normal(0, 5, image.shape), 0, 255).astype(np.uint8)
        fitted = tracker.fit(noisy, region)
        region = fitted.region
        anchors.append(fitted.anchors)
    assert np.std(anchors, axis=0).max() < 0.005 * width(face)


@pytest.mark.parametrize(("shift", "zoom", "turn"), [(0.3, 1, 0), (0, 2, 0), (0, 0.5, 0), (0, 1, 0.8)])
def test_declines_a_face_that_has_jumped(tracker, portrait, shift, zoom, turn):
    image, face = portrait
    x, y, size, angle = face.region
    assert tracker.fit(image, Region(x + shift * size, y, zoom * size, angle + turn)) is None


def test_declines_a_face_that_is_mostly_covered(tracker, portrait):
    image, face = portrait
    covered = image.copy()
    covered[round(face.anchors[:2, 1].min()) :] = 120
    assert tracker.fit(covered, face.region) is None


@pytest.mark.parametrize("level", [0, 128, 255])
def test_declines_a_blank_frame(tracker, level):
    assert tracker.fit(np.full((480, 640), level, np.uint8), Region(320, 240, 150, 0)) is None


def test_declines_everywhere_in_and_around_a_picture_with_no_face(tracker):
    coffee = cv2.cvtColor(skimage.data.coffee(), cv2.COLOR_RGB2GRAY)
    regions = np.random.default_rng(0).uniform((-100, -100, 60, -0.5), (700, 500, 400, 0.5), (500, 4))
    assert not any(tracker.fit(coffee, Region(*region)) for region in regions.tolist())
