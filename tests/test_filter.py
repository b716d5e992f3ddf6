"""The filter against a sum over paths, and the equations that feed it."""

import itertools

import numpy as np
import pytest

from mien.commands.train.dynamics import count_transitions, transitions_from
from mien.core.manifold.gallery import reserve_for_absent
from mien.core.temporal.filter import (
    FRAME_S,
    BayesFilter,
    FilterSettings,
    dwell_transitions,
    transitions_over,
)

NEUTRAL, JOY = 0, 4


def likely(label):
    return reserve_for_absent(np.eye(7)[label], 0.05)


def frames_until(bayes, posterior, label):
    count = 0
    while posterior.argmax() != label and count < 100:
        posterior, count = bayes.step(posterior, likely(label), FRAME_S), count + 1
    return count


def held(bayes, likelihood, fps=30):
    posterior = bayes.start(likelihood)
    for _ in range(3 * fps):
        posterior = bayes.step(posterior, likelihood, 1 / fps)
    return posterior


@pytest.mark.parametrize("seed", range(5))
def test_the_posterior_equals_a_brute_force_sum_over_paths(seed):
    rng = np.random.default_rng(seed)
    prior, transitions, likelihoods = (rng.dirichlet(np.ones(4), size) for size in (None, 4, 6))
    bayes = BayesFilter(prior, transitions, FilterSettings())
    posterior = bayes.start(likelihoods[0])
    for likelihood in likelihoods[1:]:
        posterior = bayes.step(posterior, likelihood, FRAME_S)

    totals = np.zeros(4)
    for path in itertools.product(range(4), repeat=6):
        moves = transitions[path[:-1], path[1:]].prod()
        totals[path[-1]] += prior[path[0]] * moves * likelihoods[range(6), path].prod()
    assert np.allclose(posterior, totals / totals.sum())


@pytest.mark.parametrize("frames", [0, 0.3, 1, 2, 7.5, 1e6])
def test_transitions_over_any_time_are_probabilities(frames):
    matrix = transitions_over(np.random.default_rng(0).dirichlet(np.ones(5), 5), frames * FRAME_S)
    assert (matrix >= 0).all()
    assert np.allclose(matrix.sum(axis=1), 1)


def test_with_a_memory_an_ambiguous_face_stays_ambiguous_at_any_frame_rate():
    bayes = BayesFilter(np.ones(3) / 3, dwell_transitions(3, 2), FilterSettings(memory_s=0.15, sharpness=1.3))
    settled = [held(bayes, np.array([0.5, 0.4, 0.1]), fps)[0] for fps in (5, 30, 60)]
    assert settled == pytest.approx([0.53] * 3, abs=0.02)


def test_absent_classes_get_tau_and_the_others_share_the_rest():
    assert reserve_for_absent(np.array([6.0, 3, 0, 0]), 0.05) == pytest.approx([0.6, 0.3, 0.05, 0.05])


def test_transitions_are_counts_with_epsilon_for_the_unseen():
    counts = count_transitions([list(zip(np.arange(6) * FRAME_S, [0, 0, 0, 0, 1, 1], strict=True))], 3)
    assert counts.tolist() == [[3, 1, 0], [0, 1, 0], [0, 0, 0]]
    expected = [[0.735, 0.245, 0.02], [0.02, 0.96, 0.02], dwell_transitions(3, 2)[2]]
    assert np.allclose(transitions_from(counts), expected)


def test_counts_do_not_depend_on_the_frame_rate():
    slow, quick = ([(frame / fps, int(frame >= fps)) for frame in range(2 * fps + 1)] for fps in (10, 60))
    assert np.allclose(count_transitions([slow], 2), count_transitions([quick], 2))


def test_sequences_that_never_return_to_neutral_still_let_a_stream_come_back():
    onsets = [[(frame * FRAME_S, label * (frame >= 7)) for frame in range(20)] for label in range(1, 7)]
    bayes = BayesFilter(np.ones(7) / 7, transitions_from(count_transitions(onsets, 7)), FilterSettings())
    leaving = frames_until(bayes, held(bayes, likely(NEUTRAL)), JOY)
    assert frames_until(bayes, held(bayes, likely(JOY)), NEUTRAL) == leaving == 2
