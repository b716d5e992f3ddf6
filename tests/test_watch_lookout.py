"""What a scene with no face costs, and how soon a face in it is found."""

import numpy as np
import pytest

from mien.commands.watch.lookout import Lookout
from mien.core.areas import read_area
from mien.core.face.detector import Detector
from tests.faces import CALM, face, scene

HD = (1280, 720)


def room(*faces, size=HD, light=0):
    """A change of `light` moves every part of the picture."""
    return np.minimum(scene(*faces, size=size)[..., 1], 235) + np.uint8(light)


@pytest.fixture
def searched(monkeypatch):
    """The pixels of each picture that the detector is given."""
    sizes, scan = [], Detector._scan
    monkeypatch.setattr(Detector, "_scan", lambda self, view: sizes.append(view.size) or scan(self, view))
    return sizes


def test_a_still_room_is_searched_only_now_and_then(searched):
    lookout, empty, seconds = Lookout(), room(size=(320, 240)), []
    for second in range(70):
        noisy = (empty + np.random.default_rng(second).normal(0, 2, empty.shape)).astype(np.uint8)
        assert not lookout.sees_a_face(noisy, 1000 * second)
        seconds += [second] * bool(searched)
        searched.clear()
    assert seconds == [0, 31, 62]


@pytest.mark.parametrize("fps", [10, 30])
def test_movement_everywhere_costs_no_more_for_a_faster_camera(searched, fps):
    lookout, rooms = Lookout(), [room(light=light) for light in (0, 20, 10)]
    lookout.sees_a_face(rooms[0], 0)
    searched.clear()
    assert not any(lookout.sees_a_face(rooms[index % 3], 1000 * index / fps) for index in range(1, 5 * fps))
    assert 100_000 < sum(searched) / 5 < 300_000


@pytest.mark.parametrize(("width", "within_ms"), [(400, 400), (90, 400), (44, 2400), (30, 5000)])
@pytest.mark.parametrize("moves", [False, True])
def test_a_newcomer_is_found_at_once_in_a_still_room_and_soon_in_a_busy_one(width, within_ms, moves):
    lookout, arrives_ms = Lookout(), 100 if moves else 6000
    assert not lookout.sees_a_face(room(), 0)
    rooms = [room(face(CALM, 900, 300, width), light=light * moves) for light in (20, 0, 10)]
    times = range(arrives_ms, arrives_ms + within_ms * moves + 1, 100)
    assert any(lookout.sees_a_face(rooms[index % 3], ms) for index, ms in enumerate(times))


def test_a_face_outside_the_area_wakes_no_session():
    picture = room(face(CALM, 100, 240), size=(640, 480))
    assert [Lookout(read_area(side)).sees_a_face(picture, 0) for side in ("left", "right")] == [True, False]


@pytest.mark.parametrize(("width", "within"), [(130, 1), (60, 5), (28, 30)])
def test_a_session_searches_an_empty_scene_sparingly_and_still_greets_a_newcomer(
    analyzer, searched, width, within
):
    session, empty = analyzer.session(fps=30), room(size=(640, 480))
    for _ in range(32):
        session.frame(empty)
    # A glance at every frame would read 1,400,000.
    assert sum(searched) < 700_000
    arrived = room(face(CALM, width=width), size=(640, 480))
    assert any(session.frame(arrived).faces for _ in range(within))
