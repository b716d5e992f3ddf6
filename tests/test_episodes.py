"""Episodes, events and verdicts, from scripted points on the manifold."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mien.core.labels import LABELS
from tests.scripts import Script, typical, without_projection

MODEL = without_projection("default")
TYPICAL = {label: typical(label) for label in LABELS}


def between(first, second, is_wanted):
    steps = (TYPICAL[first] + part * (TYPICAL[second] - TYPICAL[first]) for part in np.linspace(0, 1, 2000))
    return next(point for point in steps if is_wanted(MODEL.by_label(MODEL.likelihood(point))))


@pytest.mark.parametrize("fps", [5, 15, 30, 60])
def test_an_expression_is_one_episode_at_any_frame_rate(fps):
    script = Script(("neutral", 1), ("joy", 1), ("neutral", 2), fps=fps)
    (face,) = script.summary.faces
    (episode,) = face.episodes
    assert episode.start_ms == pytest.approx(1000)
    assert episode.start_ms <= episode.peak_ms < episode.end_ms == pytest.approx(2000)
    assert [(event.type, event.timestamp_ms) for event in script.events] == [
        ("face_found", 0),
        ("expression_started", episode.start_ms),
        ("expression_ended", episode.end_ms),
    ]
    assert (face.verdict.label, face.verdict.share) == ("joy", pytest.approx(0.25, abs=0.03))
    assert face.time_ms["joy"] == pytest.approx(episode.end_ms - episode.start_ms, abs=0.01)


def test_a_short_episode_counts_only_while_it_is_under_way():
    script = Script(("neutral", 1), ("joy", 0.5), ("neutral", 1), min_episode_ms=1000)
    assert script.results[44].verdict.label == "joy"
    assert (script.summary.verdict.label, script.summary.faces[0].episodes) == ("neutral", [])
    assert [event.type for event in script.events] == ["face_found"]


def test_the_expression_that_dominated_wins_and_one_under_way_has_no_end():
    summary = Script(("surprise", 2), ("neutral", 5), ("joy", 0.6)).summary
    assert summary.verdict.label == "surprise"
    assert [(episode.label, episode.end_ms is None) for episode in summary.faces[0].episodes] == [
        ("surprise", False),
        ("joy", True),
    ]


@pytest.mark.parametrize("fps", [5, 10, 30, 60])
def test_a_narrow_lead_that_lasts_takes_over_and_is_dated_from_its_start(fps):
    close = between("neutral", "anger", lambda shares: 0.04 < shares["anger"] - shares["neutral"] < 0.12)
    script = Script(("neutral", 1), (close, 3), fps=fps)
    faces = [(result.timestamp_ms, result.faces[0]) for result in script.results]
    leads_ms = next(time for time, face in faces if face.posterior["anger"] > face.posterior["neutral"])
    assert all(face.label == "anger" for time, face in faces if time >= leads_ms + 400)
    assert [(episode.label, round(episode.start_ms)) for episode in script.episodes] == [("anger", 1000)]


def test_a_narrow_lead_that_does_not_last_changes_nothing():
    close = between("neutral", "anger", lambda shares: 0.04 < shares["anger"] - shares["neutral"] < 0.12)
    script = Script(*[("neutral", 0.1), (close, 0.25)] * 10)
    assert {result.faces[0].label for result in script.results} == {"neutral"}


def test_untimed_frames_sent_all_at_once_still_get_their_verdict():
    script = Script(("neutral", 0.5), ("joy", 0.5), ("neutral", 0.5), timed=False)
    assert (script.results[-1].timestamp_ms, script.summary.verdict.label) == (0, "joy")


def test_frames_with_no_face_count_for_nothing():
    summary = Script((None, 2), ("joy", 1), (None, 3)).summary
    assert (summary.verdict.label, summary.verdict.share, summary.faces[0].time_ms["neutral"]) == (
        "joy",
        1,
        0,
    )
    assert summary.faces[0].episodes[0].end_ms == pytest.approx(2967, abs=1)


@pytest.mark.parametrize("frames", [5, 6])
def test_an_episode_that_a_lost_face_ends_is_as_long_as_the_rule_asks(frames):
    episodes = Script(("joy", frames / 30), (None, 2)).episodes
    assert [each.end_ms - each.start_ms for each in episodes] == pytest.approx(
        [200] * (frames == 6), abs=0.01
    )


@pytest.mark.parametrize("max_faces", [1, 2])
def test_a_smile_after_an_absence_is_the_verdict(max_faces):
    verdict = Script(("neutral", 3), (None, 2), ("joy", 1), max_faces=max_faces).summary.verdict
    assert (verdict.label, verdict.face_id) == ("joy", 1)


def test_a_poor_frame_counts_for_less():
    good, poor = (
        Script(("neutral", 1), ("joy", 0.1), quality=flaws).results[-1].faces[0] for flaws in ([], ["dark"])
    )
    assert poor.posterior["joy"] < good.posterior["joy"]


def test_an_ambiguous_face_stays_ambiguous():
    steps = (
        TYPICAL["neutral"] + part * (TYPICAL["joy"] - TYPICAL["neutral"]) for part in np.linspace(0, 1, 50)
    )
    halfway = min(steps, key=lambda point: MODEL.likelihood(point).max())
    assert max(Script((halfway, 10)).results[-1].faces[0].posterior.values()) < 0.7


@given(
    st.lists(
        st.tuples(st.sampled_from([*LABELS, None]), st.sampled_from([0.2, 0.4, 1.2])),
        min_size=30,
        max_size=70,
    )
)
def test_a_session_whose_state_holds_nothing_that_has_ended_still_lists_it_all(parts):
    recording, session = (Script(*parts, fps=5, complete=whole) for whole in (True, False))
    assert session.results == recording.results
    assert session.summary.faces == [
        replace(face, stretches=None, blinks_ms=None) for face in recording.summary.faces
    ]
    assert (session.summary.faces_omitted, session.summary.episodes_omitted) == (0, 0)


def test_expression_events_carry_their_confidence():
    script = Script(("neutral", 1), ("joy", 2), ("neutral", 1))
    found, started, ended = script.events
    assert found.confidence is None
    assert 0.3 < started.confidence < ended.confidence == pytest.approx(script.verdict.confidence, abs=1e-3)


def test_valence_is_joy_less_the_likeliest_negative_expression():
    for label, sign in (("joy", 1), ("fear", -1)):
        face = Script((label, 1)).results[-1].faces[0]
        worst = max(face.posterior[each] for each in ("anger", "disgust", "fear", "sadness"))
        assert face.valence == pytest.approx(face.posterior["joy"] - worst)
        assert sign * face.valence > 0.5


def test_a_covered_face_begins_no_expression():
    script = Script(("joy", 1), ("neutral", 1), ("surprise", 1), quality=["covered"])
    assert {result.faces[0].label for result in script.results} == {"neutral"}


def test_finishing_ends_what_is_under_way():
    script = Script(("neutral", 1), ("joy", 1))
    assert [event.type for event in script.sequence.finish()] == ["expression_ended", "face_lost"]
    assert script.sequence.summary().verdict == script.verdict
