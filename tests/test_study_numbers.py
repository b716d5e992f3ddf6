"""A study's arithmetic, on scripted faces: window verdicts, bins, and intervals."""

import itertools
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from mien.columns import frame_columns
from mien.core.labels import LABELS
from mien.core.options import VideoOptions
from mien.reports.study.conditions import by_condition, estimate
from mien.reports.study.overview import OverviewBuilder
from mien.reports.study.recordings import Trial
from mien.reports.study.series import Binner, Series
from mien.reports.study.summary import Summariser
from mien.reports.study.tables import Tables
from mien.reports.study.windows import Extent, Window, WindowFinder
from tests.scripts import Script

TABLES = Tables(LABELS, frame_columns(LABELS))
PARTS = st.tuples(
    st.sampled_from(["neutral", "joy", "anger", "surprise", None]), st.sampled_from([0.1, 0.4, 1.3])
)


def summariser_for(script, windows, overview=None):
    return Summariser(TABLES, VideoOptions(**dict(script.sequence.options)), windows, overview)


def rows_of(script, *edges):
    """The summary's rows for each (start, end) window."""
    summariser = summariser_for(script, [Window(*pair) for pair in edges])
    for result in script.results:
        summariser.add(result)
    return list(summariser.finish(script.summary, None).faces.values())


@settings(max_examples=40)
@given(
    st.lists(PARTS, max_size=4),
    st.sampled_from([5, 15]),
    st.sampled_from(["default", "lbp", "daf"]),
    st.sampled_from([{}, {"max_faces": 2}, {"stalls": [(0.5, 0.9)]}]),
)
def test_a_window_over_everything_agrees_with_the_sequence_itself(parts, fps, model, options):
    script = Script(("neutral", 0.4), *parts, fps=fps, model=model, **options)
    whole, window = rows_of(script, (), (0,))
    for expected, row in zip(whole, window, strict=True):
        assert row.time_ms == pytest.approx(expected.time_ms, abs=0.01)
        if expected.verdict is None:
            assert row.verdict is None
            continue
        assert row.verdict.label == expected.verdict.label
        assert row.verdict.share == pytest.approx(expected.verdict.share, abs=2e-3)
        assert row.verdict.confidence == pytest.approx(expected.verdict.confidence, abs=2e-3)


def test_a_window_is_judged_by_its_own_frames():
    script = Script(("neutral", 2), ("anger", 4), ("neutral", 10), ("joy", 0.25), ("neutral", 10), fps=20)
    parts = rows_of(script, (0, 2000), (2000, 7000), (7000, np.inf), (15500, 17000), (3000, 4000))
    assert [row.verdict.label for (row,) in parts] == ["neutral", "anger", "neutral", "joy", "anger"]
    assert [row.onset_ms for (row,) in parts] == [None, 0, 9000, 500, 0]
    total = np.sum([row.time_ms for (row,) in parts[:3]], axis=0)
    assert total == pytest.approx(list(script.summary.faces[0].time_ms.values()), abs=0.01)


def test_someone_who_looks_away_is_one_row():
    parts = ("joy", 1), (None, 2), ("joy", 1)
    ((pooled,),) = rows_of(Script(*parts, fps=10), ())
    assert (pooled.tracked_share, pooled.episodes, pooled.verdict.label) == (0.5, 2, "joy")
    apart, (nobody,) = rows_of(Script(*parts, fps=10, max_faces=5), (), (1000, 3000))
    assert [row.tracked_share for row in apart] == [0.5]
    assert (nobody.face_id, nobody.verdict, nobody.tracked_share, set(nobody.means)) == (
        None,
        None,
        0,
        {None},
    )


def test_a_summariser_holds_no_more_after_a_longer_recording():
    script, windows = Script(("neutral", 0.1), fps=10), [Window(0)]
    summariser, (frame,) = (
        summariser_for(script, windows, OverviewBuilder(TABLES.columns, windows, None)),
        script.results,
    )
    frame.events, times, held = [], itertools.count(0, 40), []
    tracemalloc.start()
    for count in (400, 1200):
        for frame.timestamp_ms in itertools.islice(times, count):
            summariser.add(frame)
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[1] - held[0] < 8 * 1200


@given(st.lists(st.tuples(st.floats(0, 1e6), st.none() | st.floats(0, 1)), min_size=1))
def test_bins_keep_every_frame_however_often_they_widen(frames):
    bins, frames = Binner(125, 8, measures=1), sorted(frames, key=lambda frame: frame[0])
    for elapsed_ms, value in frames:
        bins.add(elapsed_ms, None if value is None else np.array([[value], [1]]))
    binned = bins.means([0])
    assert (len(binned.frames) <= 8, sum(binned.frames)) == (True, len(frames))
    for index, (mean,) in enumerate(binned.means):
        values = [value for ms, value in frames if ms // binned.width_ms == index and value is not None]
        assert mean == (pytest.approx(np.mean(values), abs=1e-4) if values else None)


@given(st.lists(st.tuples(st.integers(-2, 20), st.integers(1, 8))), st.lists(st.integers(0, 30)))
def test_each_frame_finds_the_windows_that_hold_it_in_the_designs_order(starts_and_lengths, times):
    windows = [Window(start, start + length) for start, length in starts_and_lengths]
    finder = WindowFinder(windows)
    for time in sorted(times):
        assert finder.at(time) == [
            at for at, each in enumerate(windows) if each.start_ms <= time < each.end_ms
        ]


@pytest.mark.parametrize("count", [2, 5, 6, 40])
def test_intervals_are_students(count):
    values = np.random.default_rng(count).normal(size=count)
    found = estimate(np.append(values, np.nan)[:, np.newaxis])
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert found.margin[0] == pytest.approx((expected.high - expected.low) / 2, rel=1e-3)


def test_a_participant_counts_once_however_many_rows_are_theirs():
    def trial(participant, width_ms, *means):
        ones = np.ones(len(means))
        series = Series(width_ms, ones, ones, ones, np.array(means, float)[:, np.newaxis])
        return Trial(
            participant, "fun", Extent(0, 500), True, "joy", series.means.mean(axis=0), series, ones[:1]
        )

    (fun,) = by_condition([trial("A", 125, 0, 0, 1, 1), trial("A", 125, 0, 1, 1, 0), trial("B", 250, 1, 1)])
    assert (fun.overall.mean[0], fun.width_ms) == (0.75, 250)
    assert fun.over_time.mean[:, 0].tolist() == [0.625, 0.875]
