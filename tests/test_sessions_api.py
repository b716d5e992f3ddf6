"""The session routes, against both stores."""

import base64
import json
import time
from datetime import datetime

import pytest
from websockets.exceptions import ConnectionClosed

from tests.faces import CALM, SMILING, encode, face, jpeg, scene, story
from tests.processes import PATIENCE_S, exchange, wait_until

SEVEN = ["neutral", "anger", "disgust", "fear", "joy", "sadness", "surprise"]


def refusal(response):
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["detail"]
    return response.status_code, response.json()["code"]


def closing(stream):
    """The error that a stream sends last, and its close code."""
    error = json.loads(stream.recv(PATIENCE_S))["error"]
    with pytest.raises(ConnectionClosed) as closed:
        stream.recv(PATIENCE_S)
    return error["code"], closed.value.rcvd.code


def test_a_new_session_states_the_options_in_force(any_server):
    created = any_server.http.post("/v1/sessions").json()
    assert (created["model"], created["max_faces"], created["baseline"]) == ("default", 1, "auto")
    assert datetime.fromisoformat(created["expires_at"]).timestamp() == pytest.approx(
        time.time() + 3600, abs=60
    )
    assert "token" not in created
    summary = any_server.summary(created["id"])
    assert (summary["frame_count"], summary["verdict"], summary["last_seq"]) == (0, None, None)


@pytest.mark.parametrize("model", ["default", "lbp", "daf"])
def test_a_smile_moves_the_posterior_to_joy_and_back(workers, model):
    worker = workers[0]
    session = worker.session(model=model, fps=30)
    worker.http.post(f"/v1/sessions/{session}/baseline", content=jpeg(CALM))
    frames = story((CALM, 15), (SMILING, 15), (CALM, 20))
    results = [worker.frame(session, encode(frame)).json() for frame in frames]
    assert [results[index]["faces"][0]["label"] for index in (14, 29, 49)] == ["neutral", "joy", "neutral"]
    assert (results[14]["verdict"]["label"], results[-1]["verdict"]["label"]) == ("neutral", "joy")
    assert list(results[0]["faces"][0]["posterior"]) == SEVEN
    assert all(
        sum(result["faces"][0]["posterior"].values()) == pytest.approx(1, abs=1e-6) for result in results
    )
    assert worker.summary(session)["verdict"] == results[-1]["verdict"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"model": "nothing"}, (404, "model_not_found")),
        ({"max_faces": 0}, (422, "invalid_request")),
        ({"max_faces": 10_000}, (422, "invalid_request")),
        ({"fps": -1}, (422, "invalid_request")),
        ({"maxfaces": 2}, (422, "invalid_request")),
        ([], (422, "invalid_request")),
    ],
)
def test_bad_options_are_refused(server, options, expected):
    assert refusal(server.http.post("/v1/sessions", json=options)) == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (b"", (400, "invalid_image")),
        (jpeg(CALM)[:5000], (400, "invalid_image")),
        (b"hello", (400, "invalid_image")),
        (b'{"image": "/etc/hostname"}', (400, "invalid_image")),
        (b'{"image": 7}', (422, "invalid_request")),
        (b'{"seq": 7}', (422, "invalid_request")),
        (b"{", (422, "invalid_request")),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_a_bad_frame_leaves_the_session_as_it_was(any_server, body, expected):
    session = any_server.session()
    any_server.frame(session, jpeg(SMILING))
    before = any_server.summary(session) | {"expires_at": None}
    assert refusal(any_server.frame(session, body)) == expected
    assert any_server.summary(session) | {"expires_at": None} == before


def test_repeating_the_last_seq_replays_and_an_older_one_is_refused(any_server):
    session = any_server.session()
    first = any_server.frame(session, jpeg(SMILING), seq=4, timestamp_ms=100)
    assert any_server.frame(session, jpeg(CALM), seq=4, timestamp_ms=100).content == first.content
    for stamp in ({"seq": 3}, {"seq": 5, "timestamp_ms": 99}):
        response = any_server.frame(session, jpeg(CALM), **stamp)
        assert refusal(response) == (409, "out_of_order")
        assert (response.json()["last_seq"], response.json()["last_timestamp_ms"]) == (4, 100)
    assert any_server.frame(session, jpeg(CALM)).json()["seq"] == 5
    assert any_server.summary(session)["frame_count"] == 2


@pytest.mark.parametrize(
    "stamp", [{"seq": -1}, {"seq": "x"}, {"timestamp_ms": "nan"}, {"timestamp_ms": "inf"}]
)
def test_impossible_stamps_are_refused(server, stamp):
    assert refusal(server.frame(server.session(), jpeg(CALM), **stamp)) == (422, "invalid_request")


def test_time_comes_from_fps_or_else_from_arrival(any_server):
    timed, untimed = any_server.session(fps=10), any_server.session()
    assert [any_server.frame(timed, jpeg()).json()["timestamp_ms"] for _ in range(3)] == [0, 100, 200]
    assert any_server.frame(untimed, jpeg()).json()["timestamp_ms"] == 0
    time.sleep(0.1)
    assert any_server.frame(untimed, jpeg()).json()["timestamp_ms"] >= 95


def test_a_deleted_session_is_gone_and_its_silent_stream_is_closed(any_server):
    session = any_server.session()
    with any_server.stream(session) as stream:
        exchange(stream, jpeg(CALM))
        assert any_server.http.delete(f"/v1/sessions/{session}").status_code == 204
        assert closing(stream) == ("session_not_found", 4404)
    assert refusal(any_server.frame(session, jpeg(CALM))) == (404, "session_not_found")
    assert refusal(any_server.http.delete(f"/v1/sessions/{session}")) == (404, "session_not_found")


def test_a_frame_renews_the_expiry_and_reading_does_not(any_server):
    session, brief = any_server.session(), any_server.session(ttl_s=0.5)
    first = any_server.summary(session)["expires_at"]
    time.sleep(0.05)
    any_server.frame(session, jpeg())
    renewed = datetime.fromisoformat(any_server.summary(session)["expires_at"]) - datetime.fromisoformat(
        first
    )
    assert renewed.total_seconds() > 0.04
    wait_until(lambda: any_server.http.get(f"/v1/sessions/{brief}").status_code == 404)


def test_an_unknown_session_is_explained_on_the_stream(any_server):
    with any_server.stream("nothing") as stream:
        assert closing(stream) == ("session_not_found", 4404)


def test_the_stream_outlives_bad_messages_and_names_their_seq(any_server):
    with any_server.stream(any_server.session()) as stream:
        reply = exchange(stream, b"hello", seq=3)
        assert (reply["error"]["code"], reply["seq"]) == ("invalid_image", 3)
        assert exchange(stream, "not json")["error"]["code"] == "invalid_request"
        as_json = json.dumps(
            {"image": base64.b64encode(jpeg(SMILING)).decode(), "seq": 7, "timestamp_ms": 50}
        )
        result = exchange(stream, as_json)
        assert (result["seq"], result["timestamp_ms"], len(result["faces"])) == (7, 50, 1)
        assert exchange(stream, as_json) == result
        assert exchange(stream, jpeg(SMILING), seq=6)["error"]["last_seq"] == 7
        assert exchange(stream, jpeg(SMILING))["seq"] == 8


def test_latest_mode_accounts_for_every_frame(any_server):
    with any_server.stream(any_server.session(fps=10), "?mode=latest") as stream:
        large = encode(scene(face(CALM), size=(3000, 2000)))
        for _ in range(30):
            stream.send(large)
        results = []
        while len(results) + sum(result["dropped"] for result in results) < 30:
            results.append(json.loads(stream.recv(PATIENCE_S)))
    assert len(results) < 30
    assert results[-1]["timestamp_ms"] == pytest.approx(2900)


def test_a_given_baseline_is_not_a_frame_and_can_be_forgotten(any_server):
    session = any_server.session(baseline="off")
    route = f"/v1/sessions/{session}/baseline"
    assert refusal(any_server.http.post(route, content=jpeg())) == (422, "no_face")
    pair = encode(scene(face(CALM, 160), face(SMILING, 480)))
    assert refusal(any_server.http.post(route, content=pair)) == (422, "invalid_request")
    grinning = any_server.http.post(route, content=jpeg(SMILING))
    assert (refusal(grinning), "smiling" in grinning.json()["detail"]) == ((422, "invalid_request"), True)
    assert any_server.http.post(route, content=jpeg(CALM)).json() == {"baseline": "given", "face_id": None}
    assert any_server.summary(session)["frame_count"] == 0
    resting = any_server.frame(session, jpeg(CALM)).json()["faces"][0]
    assert (resting["baseline"], resting["label"]) == ("given", "neutral")
    assert any_server.http.delete(route).status_code == 204
    assert any_server.frame(session, jpeg(SMILING)).json()["faces"][0]["baseline"] == "absent"


@pytest.mark.parametrize("model", ["default", "daf"])
def test_every_way_in_gives_the_same_results(workers, server, model):
    frames = [encode(frame) for frame in story((CALM, 10), (SMILING, 12), (None, 3), (CALM, 10))]
    stamps = [{"seq": index, "timestamp_ms": index * 37.5} for index in range(len(frames))]

    def through(server, *senders):
        session = server.session(model=model)
        with server.stream(session) as stream:
            ways = [
                sender or (lambda _, image, **stamp: exchange(stream, image, **stamp)) for sender in senders
            ]
            return [
                ways[index % len(ways)](session, frames[index], **stamps[index])
                for index in range(len(frames))
            ]

    def http(server):
        return lambda *arguments, **stamp: server.frame(*arguments, **stamp).json()

    first, second = workers
    expected = through(server, http(server))
    assert through(first, None) == expected
    assert through(first, http(first), http(second)) == expected
    assert through(first, None, None, http(second)) == expected


def test_a_query_parameter_that_a_route_does_not_take_is_refused_by_name(server):
    route = f"/v1/sessions/{(session := server.session())}"
    for method, path in (
        ("POST", "/v1/sessions"),
        *(("GET", route), ("DELETE", route)),
        *(("POST", f"{route}/baseline"), ("DELETE", f"{route}/baseline")),
    ):
        response = server.http.request(method, path, params={"fps": 5})
        assert (refusal(response), response.json()["detail"][:4]) == ((422, "invalid_request"), "fps:")
    with server.stream(session, "?fps=5") as stream:
        assert closing(stream) == ("invalid_request", 4422)
