"""Episodes, events and verdicts, from scripted points on the manifold."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mien.catalog import load_model
from mien.face.geometry import Region
from mien.labels import LABELS
from mien.options import SessionOptions, Stamp
from mien.pipeline.observe import Observation, Sighting
from mien.results import Box, Pose
from mien.sessions.record import Arrival, Record

MODEL = load_model("default")
TYPICAL = {
    label: np.average(MODEL.gallery.points, axis=0, weights=MODEL.gallery.votes[:, index] ** 4)
    for index, label in enumerate(LABELS)
}


class Script:
    """Plays (label, seconds) parts; a label of None is no face."""

    def __init__(self, *parts, fps=30, timed=True, trim=False, quality=(), **options):
        self.record = Record(
            SessionOptions(**{"baseline": "off"} | options, fps=fps if timed else None), MODEL.version
        )
        self.results = []
        for label, seconds in parts:
            point = TYPICAL.get(label) if label is None or isinstance(label, str) else label
            seen = Observation(Region(0.5, 0.4, 0.3, 0), Box(0, 0, 1, 1), Pose(0, 0, 0), list(quality), point)
            for _ in range(round(seconds * fps)):
                arrival = Arrival(Stamp())
                sighting = Sighting(
                    640, 480, [] if point is None else [seen], None, self.record.plan(arrival)
                )
                self.results.append(self.record.apply(MODEL, sighting, arrival))
                if trim:
                    self.record.trim()
        self.summary = self.record.summarize(MODEL)
        self.events = [event for result in self.results for event in result.events]


@pytest.mark.parametrize("fps", [5, 15, 30, 60])
def test_an_expression_is_one_episode_at_any_frame_rate(fps):
    script = Script(("neutral", 1), ("joy", 1), ("neutral", 2), fps=fps)
    (face,) = script.summary.faces
    (episode,) = face.episodes
    assert 999 <= episode.start_ms <= 1201
    assert episode.start_ms <= episode.peak_ms < 2000 <= episode.end_ms <= 2201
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


def test_the_vote_overrules_a_label_that_held_on_in_a_close_race():
    steps = (
        TYPICAL["anger"] + part * (TYPICAL["disgust"] - TYPICAL["anger"]) for part in np.linspace(0, 1, 200)
    )
    close = next(point for point in steps if 0.05 < MODEL.likelihood(point) @ [0, -1, 1, 0, 0, 0, 0] < 0.12)
    last = Script(("anger", 0.1), (close, 10)).results[-1]
    assert (last.faces[0].label, last.verdict.label) == ("anger", "disgust")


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


@pytest.mark.parametrize(("max_faces", "expected"), [(1, "joy"), (2, "neutral")])
def test_one_face_sessions_pool_their_tracks_and_others_follow_the_longest_seen(max_faces, expected):
    verdict = Script(("neutral", 3), (None, 2), ("joy", 1), max_faces=max_faces).summary.verdict
    assert (verdict.label, verdict.face_id) == (expected, 1)


def test_a_poor_frame_counts_for_less():
    good, poor = (
        Script(("neutral", 1), ("joy", 0.1), quality=flaws).results[-1].faces[0] for flaws in ([], ["dark"])
    )
    assert poor.posterior["joy"] < good.posterior["joy"]


def test_an_ambiguous_face_stays_ambiguous():
    steps = (
        TYPICAL["neutral"] + part * (TYPICAL["joy"] - TYPICAL["neutral"]) for part in np.linspace(0, 1, 50)
    )
    between = min(steps, key=lambda point: MODEL.likelihood(point).max())
    assert max(Script((between, 10)).results[-1].faces[0].posterior.values()) < 0.7


@given(
    st.lists(
        st.tuples(st.sampled_from([*LABELS, None]), st.sampled_from([0.2, 0.4, 1.2])),
        min_size=30,
        max_size=70,
    )
)
def test_trimming_loses_no_count_and_changes_no_verdict(parts):
    complete, trimmed = (Script(*parts, fps=5, trim=trim) for trim in (False, True))
    assert trimmed.results == complete.results
    assert len(trimmed.summary.faces) + trimmed.summary.faces_omitted == len(complete.summary.faces)
    kept, every = (sum(len(face.episodes) for face in script.summary.faces) for script in (trimmed, complete))
    assert kept + trimmed.summary.episodes_omitted == every
    assert kept <= 21
