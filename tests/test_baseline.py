"""How `default` finds a person's rest, reads them against it, and mends it."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mien.core.actions import ACTIONS
from mien.core.options import SessionOptions
from mien.core.pipeline.sequence import Sequence
from tests.faces import CALM, SMILING, face, scene
from tests.scripts import frame_times, look, part_at, show, typical, without_projection

MODEL = without_projection("default")
EXPRESSIONS = [label for label in MODEL.labels if label != "neutral"]


def towards(label, neutral):
    """A step from rest that leaves a face, taken by itself, this neutral."""
    way = typical(label) - MODEL.rest
    return next(
        part * way for part in np.linspace(0, 1, 400) if MODEL.neutrality(MODEL.rest + part * way) < neutral
    )


def play(*parts, fps=10, mouth=lambda time: 0.0, yaw=lambda time: 0.0, seed=0, **options):
    """Parts are (step from the average rest, seconds), seen with a little noise."""
    sequence, random, faces = Sequence(MODEL, SessionOptions(**options)), np.random.default_rng(seed), []
    for time in frame_times(parts, fps):
        actions = np.zeros(len(ACTIONS))
        actions[ACTIONS.index("lips_part")] = mouth(time)
        point = MODEL.rest + part_at(parts, time) + random.normal(0, 0.02, len(MODEL.rest))
        faces += show(sequence, [look(point, actions=actions, pose=(yaw(time), 0, 0))], 1000 * time).faces
    return faces


def labels(faces):
    return {each.label for each in faces}


@pytest.mark.parametrize("label", EXPRESSIONS)
def test_an_expression_too_mild_for_a_still_is_read_against_rest(label):
    parts = (0, 1), (towards(label, 0.7), 1.5)
    assert labels(play(*parts, baseline="off")) == {"neutral"}
    faces = play(*parts)
    assert (faces[9].baseline, faces[-1].label, faces[-1].verdict.label) == ("found", label, label)


@settings(max_examples=10)
@given(st.sampled_from(EXPRESSIONS), st.floats(0.3, 0.7), st.integers(0, 99))
def test_a_held_expression_never_fades_into_the_baseline(label, neutral, seed):
    faces = play((0, 2), (towards(label, neutral), 120), (0, 3), fps=2, seed=seed)
    assert labels(faces[10:244]) == {label}
    assert labels(faces[-4:]) == {"neutral"}


@pytest.mark.parametrize("label", EXPRESSIONS)
def test_a_baseline_that_began_with_a_faint_expression_heals(label):
    faint = towards(label, 0.65)
    faces = play((faint, 2), (0, 2), (faint, 2))
    assert labels(faces[:40]) == {"neutral"}
    assert faces[-1].label == label


@pytest.mark.parametrize("label", EXPRESSIONS)
def test_an_expression_held_from_the_start_is_no_baseline_though_stray_frames_look_neutral(label):
    faces = play(*[(towards(label, 0.25), 1), (towards(label, 0.6), 0.1)] * 10)
    assert {each.baseline for each in faces} == {"absent"}
    assert (faces[-2].label, faces[-1].verdict.label) == (label, label)


def test_a_stern_rest_is_nobodys_expression():
    stern = towards("anger", 0.6)
    assert (
        play((stern, 2))[-1].posterior["neutral"]
        > play((stern, 2), baseline="off")[-1].posterior["neutral"] + 0.2
    )


def test_a_change_is_not_amplified_while_the_mouth_flutters_or_the_head_is_turned():
    parts = (0, 3), (towards("joy", 0.7), 1.5)
    assert play(*parts)[-1].label == "joy"
    assert labels(play(*parts, mouth=lambda time: 0.4 + 0.4 * np.sin(25 * time))) == {"neutral"}
    assert labels(play(*parts, yaw=lambda time: 0 if time < 3 else 34)) == {"neutral"}


def test_a_slow_drift_such_as_the_lights_is_followed():
    drift = towards("sadness", 0.7)
    assert labels(play(*((part * drift, 2) for part in np.linspace(0, 1, 150)), fps=1)) == {"neutral"}


def test_a_baseline_survives_a_change_of_light(analyzer):
    session, picture = analyzer.session(fps=10), scene(face(CALM))
    lights = [1.0] * 10 + [0.5] * 10 + [np.linspace(0.3, 1.3, 640)[:, None]] * 10
    faces = [
        session.frame((picture * light).clip(0, 255).astype(np.uint8), color="rgb").faces[0]
        for light in lights
    ]
    assert {(each.id, each.label, each.baseline) for each in faces} == {(1, "neutral", "found")}


def test_intensity_grades_a_smile(analyzer):
    calm, smiling = scene(face(CALM)), scene(face(SMILING))
    blends = (cv2.addWeighted(calm, 1 - part, smiling, part, 0) for part in (0, 0.6, 1))
    rest, faint, ordinary = (analyzer.image(each, color="rgb").faces[0].intensity for each in blends)
    assert rest < 0.2 < faint < ordinary - 0.05 < 0.9
