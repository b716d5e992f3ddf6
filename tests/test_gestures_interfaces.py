"""Gestures on real pixels: in Python, over HTTP and the stream, in videos and on the command line."""

import asyncio
import base64
import csv
import json
import math
from itertools import cycle
from pathlib import Path

import pytest

import mien
from mien.core.gestures.presets import PRESETS
from mien.errors import InvalidImageError, InvalidRequestError, NoFaceError
from tests.commands import fork_mien
from tests.drawn import portrait, turned, with_shut_eyes
from tests.faces import CALM, SMILING, encode, jpeg, pair, write_video
from tests.processes import exchange

FPS = 10
OPEN, WINK = portrait(CALM), with_shut_eyes(CALM, "picture's right")
SHUT = with_shut_eyes(CALM, "picture's left", "picture's right")
FRAMES = [OPEN] * 3 + [WINK] * 4 + [OPEN] * 2 + [SHUT] + [OPEN] * 2
OWN = {"name": "one eye", "actions": {"left_eye_close": 0.5}, "hold_ms": 300}
CHOSEN = ["wink_left", "blink", OWN]
EXPECTED = [
    ("gesture_started", "wink_left", 300),
    ("gesture_started", "one eye", 300),
    ("gesture_ended", "wink_left", 700),
    ("gesture_ended", "one eye", 700),
    ("gesture_started", "blink", 900),
    ("gesture_ended", "blink", 1000),
]


def gesture_events(results):
    """From frame results as JSON."""
    events = (event for result in results for event in result["events"])
    return [
        (event["type"], event["label"], round(event["timestamp_ms"]))
        for event in events
        if event["type"].startswith("gesture")
    ]


def play(source, frames, **options):
    with source.session(fps=FPS, **options) as session:
        return [session.frame(frame, color="rgb").to_dict() for frame in frames]


def started(results):
    return [label for kind, label, _ in gesture_events(results) if kind == "gesture_started"]


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    path = tmp_path_factory.mktemp("gestures") / "clip.mp4"
    return write_video(path, FRAMES, times_ms=[1000 * index // FPS for index in range(len(FRAMES))])


@pytest.mark.parametrize(
    "model", ["default", "lbp", "daf", Path(__file__).parent / "released/models/default"]
)
def test_every_model_has_gestures_without_actions_and_keeps_its_expression(model):
    analyzer = mien.Analyzer(model)
    watched, plain = (play(analyzer, FRAMES, actions=False, gestures=chosen) for chosen in (CHOSEN, []))
    assert gesture_events(watched) == EXPECTED
    assert [result["faces"][0] | {"gestures": {}} for result in watched] == [
        each["faces"][0] for each in plain
    ]


def test_a_mirror_swaps_the_wink(analyzer):
    mirrored = [frame[:, ::-1] for frame in FRAMES]
    assert started(play(analyzer, mirrored, gestures=list(PRESETS))) == ["wink_right", "blink"]


@pytest.mark.parametrize(("name", "axis"), [("nod", "pitch"), ("shake", "yaw")])
def test_the_head_nods_and_shakes(analyzer, name, axis):
    swings = [turned(CALM, **{axis: -12 * math.sin(math.tau * index / 6)}) for index in range(6)]
    frames = [OPEN] * 2 + swings * 2 + [OPEN] * 5
    events = gesture_events(play(analyzer, frames, gestures=["nod", "shake"]))
    assert [event[:2] for event in events] == [("gesture_started", name), ("gesture_ended", name)]


def test_a_gesture_goes_on_from_worker_to_worker(workers):
    session = workers[0].session(fps=FPS, gestures=CHOSEN)
    results = [worker.frame(session, encode(frame)).json() for worker, frame in zip(cycle(workers), FRAMES)]
    assert gesture_events(results) == EXPECTED
    assert workers[1].summary(session)["options"]["gestures"] == CHOSEN


def test_the_stream_has_gestures(server):
    with server.stream(server.session(fps=FPS, gestures=CHOSEN)) as stream:
        assert gesture_events([exchange(stream, encode(frame)) for frame in FRAMES]) == EXPECTED


def test_videos_have_gestures(analyzer, server, clip):
    query = [("gestures", "wink_left,blink"), ("gestures", json.dumps(OWN))]
    replies = [server.http.post("/v1/videos", params=query, content=clip.read_bytes()).json()]
    with mien.Client(server.url) as client:
        replies += [source.video(clip, gestures=CHOSEN).to_dict() for source in (analyzer, client)]
    for reply in replies:
        assert (gesture_events(reply["frames"]), reply["options"]["gestures"]) == (EXPECTED, CHOSEN)


def test_the_command_takes_names_and_files(clip, tmp_path):
    # As Windows PowerShell saves text.
    (tmp_path / "my gestures.json").write_text(json.dumps([OWN], indent=2), "utf-16")
    flags = [
        "--gestures",
        "wink_left",
        "--gestures",
        "blink,my gestures.json",
        "--json",
        "--csv",
        "frames.csv",
    ]
    done = fork_mien("analyze", clip, *flags, cwd=tmp_path)
    assert gesture_events(json.loads(done.stdout)["frames"]) == EXPECTED
    rows = csv.DictReader((tmp_path / "frames.csv").read_text("utf-8-sig").splitlines())
    assert [index for index, row in enumerate(rows) if float(row["gesture_one eye"]) >= 0.5] == [6]


def test_a_bad_gesture_is_refused_everywhere(analyzer, server, clip):
    with pytest.raises(InvalidRequestError, match="no preset 'wink'"):
        analyzer.session(gestures=["wink"])
    for reply in (
        server.http.post("/v1/sessions", json={"gestures": ["wink"]}),
        server.http.post("/v1/videos?gestures=wink", content=clip.read_bytes()),
    ):
        assert (reply.status_code, "no preset 'wink'" in reply.json()["detail"]) == (422, True)
    done = fork_mien("analyze", clip, "--gestures", "missing.json")
    assert done.returncode and "missing.json" in done.stderr and "Traceback" not in done.stderr


def test_the_listed_presets_can_be_used_as_definitions(server):
    presets = server.http.get("/v1/gestures").json()["presets"]
    assert [preset["name"] for preset in presets] == list(PRESETS)
    with mien.Client(server.url) as client:
        results = play(
            client, FRAMES, gestures=[preset["definition"] or preset["name"] for preset in presets]
        )
    assert started(results) == ["wink_left", "blink"]


def test_a_gesture_that_one_person_teaches_is_the_same_everywhere(analyzer, server):
    rest, examples, others = [encode(OPEN)], [encode(WINK)] * 2, [encode(SHUT)]
    gesture = analyzer.teach_gesture("wink", rest, examples, others)

    async def asynchronously():
        async with mien.AsyncClient(server.url) as client:
            return await client.teach_gesture("wink", rest, examples, others)

    with mien.Client(server.url) as client:
        assert (
            client.teach_gesture("wink", rest, examples, others) == asyncio.run(asynchronously()) == gesture
        )
    mirrored = WINK[:, ::-1]
    frames = [OPEN] * 2 + [SHUT] * 4 + [OPEN] + [portrait(SMILING)] * 4 + [mirrored] * 4 + [OPEN] + [WINK] * 4
    assert gesture_events(play(analyzer, frames, gestures=[gesture])) == [("gesture_started", "wink", 1600)]


@pytest.mark.parametrize(
    ("examples", "error", "status", "message"),
    [
        (lambda: [jpeg(CALM)], InvalidRequestError, 422, "examples: they cannot be told from rest"),
        (lambda: [jpeg(SMILING), jpeg()], NoFaceError, 422, "examples[1]: No face"),
        (lambda: [encode(pair())], InvalidRequestError, 422, "examples[0]: The picture holds several"),
        (lambda: [b"text"], InvalidImageError, 400, "examples[0]: This is not an image"),
        (list, InvalidRequestError, 422, "examples: List should have at least 1"),
        (lambda: [b"text"] * 21, InvalidRequestError, 422, "examples: List should have at most 20"),
    ],
)
def test_a_bad_lesson_is_refused_by_its_place(analyzer, server, examples, error, status, message):
    with pytest.raises(error) as refusal:
        analyzer.teach_gesture("grin", [jpeg(CALM)], examples())
    rest, *encoded = (base64.b64encode(picture).decode() for picture in [jpeg(CALM), *examples()])
    reply = server.http.post("/v1/gestures", json={"name": "grin", "rest": [rest], "examples": encoded})
    assert reply.status_code == status
    assert str(refusal.value).startswith(message) and reply.json()["detail"].startswith(message)
