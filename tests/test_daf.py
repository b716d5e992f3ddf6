"""The second paper: AAM features, DFEPDM and nearest sequences."""

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from scipy.special import logsumexp

import mien
from mien.core.face.finder import shared_finder
from mien.core.temporal import dfepdm, sequences
from mien.core.temporal.baseline import FoundBaseline
from mien.core.temporal.sequences import SequenceGallery, Trail, phases
from tests.faces import CALM, OTHER, SMILING, face, jpeg, scene, story

RNG = np.random.default_rng(0)
DIRECTIONS = 3 * np.eye(3)
APEXES = np.repeat(DIRECTIONS, 10, axis=0) + RNG.normal(0, 0.3, (30, 3))
RISE = np.linspace(0, 1, 8)[:, None]
GALLERY = SequenceGallery(RISE * APEXES[:, None], np.repeat([1, 2, 3], 10), np.zeros(3), 4)


@pytest.fixture(scope="module")
def daf():
    return mien.Analyzer("daf")


def found_in(placed, light=1.0):
    image = (cv2.cvtColor(scene(placed), cv2.COLOR_RGB2GRAY) * light).astype(np.uint8)
    return image, shared_finder().search(image, 1)[0][0]


def trail_of(points):
    trail = Trail()
    for index, point in enumerate(points):
        trail.extend(np.asarray(point, float), index / 30)
    return trail


def test_the_shape_is_blind_to_place_size_and_turn(daf):
    mesh = found_in(face(SMILING))[1].mesh
    turned = 2.5 * Rotation.from_euler("xyz", (15, -25, 40), degrees=True).apply(mesh) + 100
    assert np.allclose(daf.model.aam.shape(turned), daf.model.aam.shape(mesh), atol=1e-4)


def test_the_texture_follows_the_face_and_not_its_place_or_lighting(daf):
    views = found_in(face(OTHER)), found_in(face(OTHER, 240, 260, 200, 15), 0.5), found_in(face(CALM))
    first, moved, other = (daf.model.aam.texture(image, found, found.mesh) for image, found in views)
    assert first @ moved > 0.85
    assert first @ other < 0.6


def test_a_baseline_gives_the_embedding_of_the_differential_features(daf):
    model = daf.model
    smile, rest = (model.aam(*found_in(face(who))) for who in (SMILING, CALM))
    relative = model.relative_to(model.project(smile), model.project(rest).tolist())
    assert np.allclose(relative - model.rest, (smile - rest) @ model.arrays["projection"], atol=1e-3)


def test_the_density_is_a_sum_of_gaussian_kernels():
    steps = RNG.normal(0, 2, (20, 3))
    bandwidth = dfepdm.BANDWIDTH * np.median(np.linalg.norm(APEXES, axis=1))
    expected = logsumexp(-((steps[:, None] - APEXES) ** 2).sum(axis=-1) / (2 * bandwidth**2), axis=1)
    assert np.allclose(dfepdm.Dfepdm(APEXES).log_density(steps), expected, atol=1e-3)


def test_a_live_search_improves_its_baseline_in_bounded_memory():
    finder, found, person = dfepdm.Dfepdm(APEXES), FoundBaseline(), np.array([5.0, -2, 1])
    for strength in np.abs(np.linspace(-1, 1, 201)):
        finder.observe(found, person + strength * DIRECTIONS[0], 1 - strength, 1 / 30)
        assert len(found.memory) <= dfepdm.MEMORY
        assert found.point is None or np.linalg.norm(found.point - person) < 1.51
    assert np.linalg.norm(found.point - person) < 0.2


def test_the_distance_is_the_directed_hausdorff_distance_with_a_time_term():
    points, times = RNG.normal(0, 2, (5, 3)), RNG.random(5)
    expected = [
        max(
            min(
                np.linalg.norm(x - y) + sequences.TIME_WEIGHT * abs(u - v)
                for y, v in zip(path, RISE[:, 0], strict=True)
            )
            for x, u in zip(points, times, strict=True)
        )
        for path in GALLERY.paths
    ]
    assert np.allclose(GALLERY.directed_hausdorff(points, times), expected, atol=1e-3)


def test_time_rises_to_the_apex_holds_and_falls_back():
    strengths = np.array([1, 2, 3, 2.9, 3, 2, 1])
    assert phases(np.arange(7.0), strengths).tolist() == [0.5, 0.75, 1, 1, 1, 0.75, 0.5]


@pytest.mark.parametrize("place", range(8))
def test_one_wild_frame_anywhere_leaves_the_vote_alone(place):
    points = RISE * DIRECTIONS[1]
    points[place] = 3 * DIRECTIONS[2]
    assert GALLERY.vote(trail_of(points)) == [0, 0, 1, 0]


def test_a_long_episode_that_falls_back_keeps_its_apex_in_bounded_space():
    trail = trail_of(np.sin(np.linspace(0.1, 3.1, 2000))[:, None] * DIRECTIONS[2])
    assert len(trail.points) == sequences.MAX_POINTS
    assert max(point[-1] for point in trail.points) > 2.5
    assert GALLERY.vote(trail) == [0, 0, 0, 1]


def test_the_shipped_model_finds_a_baseline_matches_a_smile_and_comes_back(daf):
    session = daf.session(fps=30)
    results = [session.frame(frame, color="rgb") for frame in story((CALM, 12), (SMILING, 15), (CALM, 10))]
    assert [results[index].faces[0].label for index in (11, 26, 36)] == ["neutral", "joy", "neutral"]
    assert (results[-1].faces[0].baseline, results[-1].verdict.label) == ("found", "joy")


def test_a_smile_held_from_the_start_never_becomes_the_baseline(daf):
    session = daf.session(fps=30)
    last = [session.frame(frame, color="rgb") for frame in story((SMILING, 30))][-1].faces[0]
    assert (last.label, last.baseline) == ("joy", "absent")


def test_a_given_baseline_makes_that_face_neutral(daf):
    session = daf.session(fps=30)
    session.set_baseline(jpeg(CALM))
    seen = session.frame(jpeg(CALM)).faces[0]
    assert (seen.label, seen.baseline) == ("neutral", "given")
