"""Live cameras that began together do not search together, and none waits longer than it may."""

from collections import Counter

import cv2
import numpy as np
import pytest

from mien.core.options import SessionOptions
from mien.core.pipeline.clock import Timing
from mien.core.pipeline.observe import ObservedFrame, observe
from mien.core.pipeline.sequence import Sequence
from mien.serving.admission.searches import SearchSpacing
from tests.faces import CALM, face, scene

FRAME_S, WORK_S = 1 / 30, 0.001


@pytest.fixture
def play(analyzer):
    """The frames in which each camera searched, and those in which it refitted, after its first."""
    picture = cv2.cvtColor(scene(face(CALM)), cv2.COLOR_RGB2GRAY)

    def begin(**options):
        return Sequence(analyzer.model, SessionOptions(fps=30, **options))

    faces = observe(analyzer.model.extractor, picture, begin().plan(Timing())).faces

    def play(cameras, frames, since_last_frame_s=FRAME_S, **options):
        spacing, sequences = SearchSpacing(), [begin(**options) for _ in range(cameras)]
        searches, refits = [[] for _ in sequences], [[] for _ in sequences]
        for tick in range(frames):
            for index, sequence in enumerate(sequences):
                now_s = tick * FRAME_S + index * WORK_S
                spacing.note_waiting(cameras - index, now_s)
                plan = spacing.spaced(sequence.plan(Timing()), tick, since_last_frame_s, now_s)
                sequence.apply(ObservedFrame(640, 480, faces, None, plan), Timing())
                sequence.state.people.tracks[0].motion.show_life()
                searches[index] += [tick] * (plan.search and tick > 0)
                refits[index] += [tick] * (plan.refit and tick > 0)
        return searches, refits

    return play


def most_at_once(ticks):
    return max(Counter(tick for each in ticks for tick in each).values())


def test_a_few_cameras_only_count_faces_later_and_refit_as_each_would_alone(play):
    (alone,), _ = play(1, 65)
    searches, refits = play(6, 65)
    assert refits == [alone] * 6
    assert most_at_once(searches) == 1 and sum(each == alone for each in searches) == 1
    assert np.ptp(searches) <= 0.2 / FRAME_S and np.min(searches) == alone[0]


def test_in_a_rush_refits_and_searches_for_newcomers_are_spread_too(play):
    (alone,), _ = play(1, 25, max_faces=2)
    searches, _ = play(24, 25, max_faces=2)
    assert most_at_once(searches) <= 5
    assert all(each[0] - alone[0] <= 0.2 / FRAME_S + 1 for each in searches)
    _, refits = play(24, 115)
    assert most_at_once(refits) <= 2
    assert max(np.diff([0, *each, 115]).max() for each in refits) <= 2 / FRAME_S


@pytest.mark.parametrize(
    ("cameras", "since_last_frame_s"), [(6, FRAME_S), (24, 0.002)], ids=["a few", "not live"]
)
def test_otherwise_searches_for_newcomers_come_as_they_would_alone(play, cameras, since_last_frame_s):
    (alone,), _ = play(1, 20, max_faces=2)
    assert alone and play(cameras, 20, since_last_frame_s, max_faces=2)[0] == [alone] * cameras
