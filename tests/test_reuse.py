"""A face that has not changed keeps its reading for a frame or two, and no change goes unseen for longer."""

import itertools
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mien
from mien.core.options import SessionOptions
from mien.core.pipeline.clock import Timing
from mien.core.pipeline.observe import observe
from mien.core.pipeline.sequence import Sequence
from mien.core.pipeline.still import resting_face
from tests.faces import CALM, OTHER, SMILING, face, jpeg, scene

SIZE = (320, 240)


def grey(who, x=160):
    return cv2.cvtColor(scene(face(who, x, 120, 100), size=SIZE), cv2.COLOR_RGB2GRAY)


def noisy(picture, count, seed=0):
    noise = np.random.default_rng(seed).normal(0, 3, (count, *picture.shape))
    return list((picture + noise).clip(0, 255).astype(np.uint8))


class Camera:
    def __init__(self, model, fps=30, reuses=True, **options):
        self.sequence = Sequence(model, SessionOptions(fps=fps, **options))
        self.reuses, self.seen = reuses, []

    def show(self, pictures):
        results = []
        for picture in pictures:
            plan = self.sequence.plan(Timing())
            plan = replace(plan, keeps_readings=plan.keeps_readings and self.reuses)
            frame = observe(self.sequence.model.extractor, picture, plan)
            self.seen += frame.faces
            results += self.sequence.apply(frame, Timing()).faces
        return results

    def readings(self):
        return "".join("-" if each.reused else "R" for each in self.seen)


@pytest.mark.parametrize(
    ("fps", "readings"),
    [(60, "RR-----R--"), (30, "RR--R--R--"), (25, "RR-R-R-R-R"), (15, "RRRRRRRRRR"), (5, "RRRRRRRRRR")],
)
def test_a_still_face_is_read_ten_times_a_second_or_more(analyzer, fps, readings):
    camera = Camera(analyzer.model, fps)
    camera.show(noisy(grey(CALM), 10))
    assert camera.readings() == readings


@pytest.mark.parametrize("model", ["lbp", "daf"])
def test_the_papers_models_read_every_frame(model):
    camera = Camera(mien.Analyzer(model).model)
    camera.show([grey(CALM)] * 5)
    assert camera.readings() == "RRRRR"


@pytest.mark.parametrize(
    "changed",
    [
        lambda: grey(SMILING),
        lambda: grey(OTHER),
        lambda: grey(CALM, x=166),
        lambda: grey(CALM) // 2,
        lambda: np.pad(grey(CALM), ((0, 0), (0, 16)), "edge"),
    ],
    ids=["a smile", "another person", "a move", "the light", "the picture's size"],
)
def test_a_change_is_read_in_its_own_frame(analyzer, changed):
    camera = Camera(analyzer.model)
    camera.show([grey(CALM)] * 5 + [changed()])
    assert camera.readings() == "RR--RR"


def test_the_eyes_are_read_in_a_frame_that_reuses_the_rest(analyzer):
    camera = Camera(analyzer.model)
    camera.show(noisy(grey(CALM), 4))
    read, *reused = camera.seen[1:]
    for each in reused:
        assert each.actions[:-2] == pytest.approx(read.actions[:-2], abs=1e-3)
    assert len({each.eyes for each in camera.seen[1:]}) == 3
    assert len({each.actions[-1] for each in camera.seen[1:]}) == 3


def test_a_baseline_that_is_given_or_forgotten_counts_from_the_next_frame(analyzer):
    camera, calm = Camera(analyzer.model, baseline="off"), grey(CALM)
    smile = Camera(analyzer.model)
    smile.show([grey(SMILING)])
    camera.show([calm] * 2)
    places = []
    for rest in (camera.seen[0], smile.seen[0]):
        camera.sequence.give_baseline(resting_face(analyzer.model, rest))
        (result,) = camera.show([calm])
        assert result.baseline == "given"
        places.append(result.embedding)
    assert np.linalg.norm(np.subtract(*places)) > 1
    camera.sequence.forget_baselines()
    assert camera.show([calm])[0].baseline == "absent"


def test_the_frames_that_reuse_a_reading_count_as_time_at_rest(analyzer):
    cameras = [Camera(analyzer.model, reuses=reuses) for reuses in (True, False)]
    for camera in cameras:
        camera.show(noisy(grey(CALM), 14))
    (sparing,), (every,) = (camera.sequence.state.people.tracks for camera in cameras)
    assert every.actions.rest_s > 0.3
    assert sparing.actions.rest_s == pytest.approx(every.actions.rest_s, abs=0.07)


@settings(max_examples=4)
@given(st.lists(st.integers(14, 22), min_size=3, max_size=3), st.integers(0, 99))
def test_labels_change_within_a_frame_of_where_reading_every_frame_changes_them(analyzer, lengths, seed):
    parts = zip((CALM, SMILING, CALM), lengths, strict=True)
    pictures = [picture for who, count in parts for picture in noisy(grey(who), count, seed)]

    def changes(reuses):
        labels = [result.label for result in Camera(analyzer.model, reuses=reuses).show(pictures)]
        return [index for index, (one, other) in enumerate(itertools.pairwise(labels)) if one != other]

    assert len(sparing := changes(True)) == 2
    assert sparing == pytest.approx(changes(False), abs=1)


def test_workers_that_take_turns_reuse_the_same_frames_as_one_process(analyzer, workers):
    pictures = [jpeg(CALM)] * 6 + [jpeg(SMILING)] * 6
    session = workers[0].session(fps=30, points=True)
    served = [workers[seq % 2].frame(session, image).content for seq, image in enumerate(pictures)]
    alone = analyzer.session(fps=30, points=True).frames(pictures)
    assert list(map(mien.FrameResult.from_json, served)) == list(alone)
