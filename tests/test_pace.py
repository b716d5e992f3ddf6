"""A verdict and its episodes are the same at any frame rate, through stalls, and at any length."""

import functools
import json

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import mien
from mien.commands.train.corpus import Viewing, record_all
from mien.commands.train.datasets.dataset import Clip
from mien.commands.train.replay import replay
from mien.errors import InvalidRequestError
from mien.serving.sessions.record import FORMAT_VERSION, Record
from tests.faces import CALM, SMILING, encode, face, jpeg, scene, write_video
from tests.processes import exchange, run_mien
from tests.scripts import Script, frame_times, look, part_at, show

RATES = st.sampled_from([0.2, 0.5, 1, 2, 5, 10, 15, 24, 30, 60])


@st.composite
def plays(draw, calm, expressions):
    """A rate, a script whose every part that rate can see, and stalls that hide no change."""
    fps = draw(RATES)
    unit = max(3 / fps, 0.6)
    shown = draw(st.lists(st.sampled_from(expressions), min_size=1, max_size=3, unique=True))
    parts = []
    for rank, label in enumerate(shown):
        # The first expression is much the longest, so that the verdict is beyond doubt.
        parts += [
            (calm, unit * draw(st.floats(1.5, 2))),
            (label, unit * draw(st.floats(1, 1.2)) * (1 if rank else 3)),
        ]
    parts.append((calm, unit))
    stalls, start = [], 0.0
    for _, length in parts:
        room = min(length - 2.5 / fps - 0.5, 2.9 - 2 / fps)
        if room > 0 and draw(st.booleans()):
            stalls.append((start + 1.2 / fps + 0.3, room * draw(st.floats(0.3, 1))))
        start += length
    return fps, parts, stalls


def assert_tells(parts, fps, episodes, verdict, names=None):
    """`episodes` are (label, start_ms, end_ms)."""
    names = names or {}
    ends = np.cumsum([length for _, length in parts]) * 1000
    expected = [
        (names.get(label, label), end - 1000 * length, end)
        for (label, length), end in list(zip(parts, ends, strict=True))[1::2]
    ]
    assert verdict == expected[0][0]
    assert [label for label, *_ in episodes] == [label for label, *_ in expected]
    late_ms = np.array([times for _, *times in episodes]) - [times for _, *times in expected]
    assert np.abs(late_ms).max() <= 1000 / fps + 1


@pytest.mark.parametrize("model", ["default", "lbp", "daf"])
@settings(max_examples=30)
@given(plays("neutral", ["joy", "surprise", "anger"]))
def test_a_script_is_told_to_within_a_frame_at_any_rate_and_through_stalls(model, play):
    fps, parts, stalls = play
    script = Script(*parts, fps=fps, stalls=stalls, model=model)
    assert len(script.summary.faces) == 1
    episodes = [(episode.label, episode.start_ms, episode.end_ms) for episode in script.episodes]
    assert_tells(parts, fps, episodes, script.verdict.label)


@functools.cache
def small(who):
    return scene(face(who, 96, 96, 80), size=(192, 192))


@pytest.mark.parametrize("fps", [0.2, 1, 12, 60])
def test_every_way_in_tells_a_script_alike(analyzer, server, tmp_path, fps):
    random, unit = np.random.default_rng(round(10 * fps)), max(3 / fps, 0.5)
    parts = [(who, unit * random.uniform(1.5, 2)) for who in (CALM, SMILING, CALM)]
    stalls = [(parts[0][1] + 1.2 / fps + 0.2, random.uniform(0.2, 0.3))]
    times_ms = [round(1000 * time) for time in frame_times(parts, fps, stalls)]
    cast = [part_at(parts, time / 1000) for time in times_ms]
    frames = [(encode(small(who)), time) for who, time in zip(cast, times_ms, strict=True)]
    clip = write_video(tmp_path / "clip.mkv", list(map(small, cast)), times_ms=times_ms)

    local, posted, streamed = analyzer.session(), server.session(), server.session()
    with server.stream(streamed) as stream, mien.Client(server.url) as client, client.session() as remote:
        for image, time in frames:
            local.frame(image, timestamp_ms=time)
            remote.frame(image, timestamp_ms=time)
            server.frame(posted, image, timestamp_ms=time)
            exchange(stream, image, timestamp_ms=time)
        summaries = [
            local.summary().to_dict(),
            remote.summary().to_dict(),
            *map(server.summary, (posted, streamed)),
        ]
        summaries += [client.video(clip).to_dict(), analyzer.video(clip).to_dict()]
    summaries.append(json.loads(run_mien("analyze", clip, "--json").stdout))
    for summary in summaries:
        (only,) = summary["faces"]
        episodes = [(each["label"], each["start_ms"], each["end_ms"]) for each in only["episodes"]]
        assert_tells(parts, fps, episodes, summary["verdict"]["label"], {SMILING: "joy"})

    (recording,) = record_all([Clip("clip", "joy", clip)], analyzer.model.extractor, Viewing())
    evaluated = replay(analyzer.model, recording.frames)
    assert [(each.type, each.label, each.timestamp_ms) for result in evaluated for each in result.events] == [
        (each.type, each.label, each.timestamp_ms)
        for result in analyzer.video(clip).frames
        for each in result.events
    ]


@pytest.mark.parametrize("fps", [5, 10, 30])
@pytest.mark.parametrize("stall_s", [1.5, 2.5])
def test_a_lone_frame_cannot_claim_the_stall_before_or_after_it(fps, stall_s):
    before = Script(("neutral", 2 + stall_s), ("joy", 0.99 / fps), fps=fps, stalls=[(2, stall_s - 0.01)])
    after = Script(("neutral", 2), ("joy", stall_s), ("neutral", 9), fps=fps, stalls=[(2.001, stall_s)])
    assert before.results[-1].faces[0].label == "joy"
    assert (before.verdict.label, after.verdict.label) == ("neutral", "neutral")
    assert all(episode.end_ms < 2050 for episode in after.episodes)


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ([("neutral", 30), ("joy", 0.25), ("neutral", 30)], "neutral"),
        ([("neutral", 60), ("joy", 5 / 30)], "neutral"),
        ([("neutral", 30), ("joy", 1.5), ("neutral", 30)], "joy"),
        ([("neutral", 0.4), ("joy", 5 / 30)], "joy"),
    ],
)
def test_an_expression_must_fill_its_share_of_the_time(parts, expected):
    assert Script(*parts).verdict.label == expected


@pytest.mark.parametrize(
    ("smile_s", "smiles", "expected"), [(2, 60, "joy"), (2, 1, "neutral"), (0.5, 60, "neutral")]
)
def test_an_hour_gets_the_verdict_of_its_usual_minute(smile_s, smiles, expected):
    minutes = [("neutral", 60 - smile_s), ("joy", smile_s)] * smiles + [("neutral", 3601 - 60 * smiles)]
    assert Script(*minutes, fps=2).verdict.label == expected


@given(st.lists(st.tuples(st.sampled_from(["joy", "anger", "surprise"]), st.floats(0.01, 20)), min_size=1))
def test_no_face_is_called_neutral_that_never_looked_it(looks):
    sequence, time_s = Script().sequence, 0.0
    for label, wait_s in looks:
        show(sequence, [look(label)], 1000 * time_s)
        time_s += wait_s
    assume(not any(face.time_ms["neutral"] for face in sequence.summary().faces))
    for verdict in (sequence.summary().verdict, *(each.verdict for each in sequence.summary().faces)):
        assert verdict.label != "neutral"
        assert verdict.confidence > 0


def test_two_smiles_sent_by_hand_are_one_smiling_face(analyzer):
    session = analyzer.session()
    for time in (0, 5000):
        session.frame(jpeg(SMILING), timestamp_ms=time)
    assert [(face.verdict.label, face.verdict.share) for face in session.summary().faces] == [("joy", 1)]


def test_a_long_pause_in_a_quick_stream_ends_what_was_under_way_but_a_slower_pace_is_soon_learned():
    assert len(Script(("joy", 9), stalls=[(2, 5)]).episodes) == 2
    slowed = Script(("joy", 60), stalls=[(start + 0.01, 4.98) for start in range(5, 60, 5)])
    assert not any(result.events for result in slowed.results[-7:])


@pytest.mark.parametrize("max_faces", [1, 2])
def test_a_window_covers_only_its_last_seconds(max_faces):
    parts = ("anger", 20), ("neutral", 2), ("joy", 2), ("neutral", 8), (None, 6)
    results = Script(*parts, fps=5, window_s=5, max_faces=max_faces).results
    verdicts = [results[5 * second].verdict for second in (21, 25, 31, 37)]
    assert [verdict and verdict.label for verdict in verdicts] == ["anger", "joy", "neutral", None]
    assert verdicts[1].share == pytest.approx(0.4, abs=0.01)
    assert results[5 * 25].faces[0].verdict.share == pytest.approx(0.4, abs=0.01)


def test_a_long_window_is_kept_in_bounded_space():
    parts = [("anger", 1), ("neutral", 1)] * 150 + [("joy", 1), ("neutral", 3), (None, 2)] * 60
    script = Script(*parts, fps=3, window_s=300, complete=False)
    assert (script.verdict.label, script.verdict.share) == ("joy", pytest.approx(0.25, abs=0.02))
    assert len(Record(FORMAT_VERSION, script.sequence.options, "", script.sequence.state).to_json()) < 10_000


def test_frames_in_a_folder_are_sampled_as_a_video_is(analyzer, tmp_path):
    (tmp_path / "frames").mkdir()
    for index in range(30):
        (tmp_path / f"frames/{index}.jpg").write_bytes(encode(small(CALM)))
    folder = json.loads(
        run_mien("analyze", tmp_path / "frames", "--sequence", "--sample-fps", 21, "--json").stdout
    )
    video = analyzer.video(write_video(tmp_path / "clip.mp4", [small(CALM)] * 30), sample_fps=21)
    indices = [frame["frame_index"] for frame in folder["frames"]]
    assert (len(indices), indices[-1]) == (21, 29)
    assert indices == [frame.frame_index for frame in video.frames]


def test_a_resumed_session_keeps_its_rate(server):
    with mien.Client(server.url) as client:
        with client.session(fps=5, window_s=10) as session:
            session.frame(jpeg(CALM))
        resumed = client.resume(session.id)
        assert [resumed.frame(jpeg(CALM)).timestamp_ms for _ in range(2)] == [200, 400]
        assert (resumed.summary().options.fps, resumed.summary().options.window_s) == (5, 10)


def test_an_unknown_or_impossible_option_is_refused_by_name(analyzer, server):
    for name, call in {
        "model": lambda: analyzer.session(model="nonsense"),
        "sample_rate": lambda: analyzer.video(b"", sample_rate=1),
        "max_faces": lambda: analyzer.image(jpeg(CALM), max_faces=-1),
    }.items():
        with pytest.raises(InvalidRequestError, match=name):
            call()
    for path in (f"/v1/sessions/{server.session()}/frames", "/v1/images", "/v1/videos"):
        refusal = server.http.post(path, params={"timestamp": 5000}, content=jpeg(CALM))
        assert (refusal.status_code, refusal.json()["detail"][:10]) == (422, "timestamp:")
