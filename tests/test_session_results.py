"""What a session keeps for a backend: events, summaries, recorded frames, lists and usage."""

import csv
import io
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

import mien
from mien.errors import NotRecordedError, SessionNotFoundError, TooLargeError
from mien.serving.sessions.logs import Log
from tests.backend import assert_paired
from tests.faces import CALM, SMILING, encode, jpeg, story
from tests.processes import PATIENCE_S, RedisCluster, Server, wait_until
from tests.test_sessions_api import refusal


@cache
def smiles(count=3):
    return [encode(frame) for frame in story(*[(CALM, 8), (SMILING, 8)] * count)]


@pytest.fixture(scope="module")
def clustered():
    with RedisCluster(shards=2) as cluster, Server(redis_url=cluster.url) as running:
        yield running


@pytest.fixture(params=["memory", "redis", "cluster"])
def pair(request):
    """The worker that is sent frames, and the one that is asked for results."""
    if request.param == "redis":
        return request.getfixturevalue("workers")
    return (request.getfixturevalue("server" if request.param == "memory" else "clustered"),) * 2


def test_a_backend_gets_all_that_the_streaming_client_saw(pair, analyzer):
    options, metadata = {"fps": 10, "gestures": ["smile"]}, {"viewer": "Zoë", "ids": [1, 2]}
    with (
        mien.Client(pair[0].url) as browser,
        mien.Client(pair[1].url) as backend,
        ThreadPoolExecutor() as pool,
        ExitStack() as ending,
    ):
        session = browser.session(**options, record=True, metadata=metadata)
        kept = backend.resume(session.id)
        followed_so_far = []
        followed = pool.submit(followed_so_far.extend, kept.follow())
        ending.callback(pair[1].http.delete, f"/v1/sessions/{session.id}")
        results = list(session.frames(smiles()))
        ends = kept.finish()
        events = [event for result in results for event in result.events] + ends

        assert {event.type for event in ends} == {"expression_ended", "gesture_ended", "face_lost"}
        assert_paired([event.to_dict() for event in events])
        assert (kept.events(), kept.events(after=3), kept.finish()) == (events, events[3:], [])
        assert kept.results() == results

        local = analyzer.session(**options)
        assert [local.frame(image) for image in smiles()] == results and local.finish() == ends
        summary = kept.summary()
        assert summary.faces == local.summary().faces and summary.metadata == metadata
        assert [len(each) for each in (summary.faces[0].episodes, summary.faces[0].gestures)] == [3, 3]
        listed = next(each for each in backend.sessions() if each.id == session.id)
        assert (listed.metadata, listed.frame_count) == (metadata, len(results))

        rows = list(csv.DictReader(io.StringIO(kept.table())))
        assert [row["label"] for row in rows] == [result.faces[0].label for result in results]
        assert list(rows[0]) == list(results[0].to_pandas().columns)

        wait_until(lambda: followed_so_far == events)
        kept.delete()
        followed.result(PATIENCE_S)
        assert followed_so_far == events
        with pytest.raises(SessionNotFoundError):
            kept.events()


def test_events_come_in_pages_and_live_from_the_last_event_id(server):
    session = server.session(fps=10)
    seen = [event for image in smiles() for event in server.frame(session, image).json()["events"]]
    route, paged, after = f"/v1/sessions/{session}/events", [], 0
    while (page := server.http.get(route, params={"after": after, "limit": 2}).json())["events"]:
        paged, after = paged + page["events"], page["next"]
    assert (paged, page["next"]) == (seen, len(seen))

    with server.http.stream(
        "GET", route, headers={"Accept": "text/event-stream", "Last-Event-ID": "4"}
    ) as live:
        lines = (line for line in live.iter_lines() if line.startswith(("id", "data")))
        assert next(lines) == "id: 5" and json.loads(next(lines).removeprefix("data: ")) == seen[4]


def test_a_follower_that_leaves_gives_its_place_back():
    with Server() as server:
        route = f"/v1/sessions/{server.session()}/events"
        with server.http.stream("GET", route, headers={"Accept": "text/event-stream"}):
            assert server.metric("mien_open_streams") == 1
        wait_until(lambda: server.metric("mien_open_streams") == 0)


def test_a_session_that_a_later_release_wrote_is_listed_and_a_damaged_one_is_not(redis_server):
    with Server(redis_url=redis_server.url) as server, redis_server.client() as redis:
        sessions = [server.session(metadata={"place": place}) for place in range(3)]
        later, damaged = (f"mien:session:{session}" for session in sessions[1:])
        record = json.loads(redis.hget(later, "record"))
        record["format_version"] += 1
        record["options"]["of_a_later_release"] = True
        redis.hset(later, "record", json.dumps(record))
        redis.hset(damaged, "record", "{")
        assert refusal(server.http.get(f"/v1/sessions/{sessions[1]}")) == (503, "overloaded")
        listed = server.http.get("/v1/sessions").json()["sessions"]
    assert [(each["id"], each["metadata"]["place"]) for each in listed] == [
        (sessions[0], 0),
        (sessions[1], 1),
    ]


def test_deleting_leaves_nothing_of_a_recorded_session_in_redis(workers, workers_redis):
    session = workers[0].session(record=True)
    workers[0].frame(session, jpeg(SMILING))
    workers[1].http.delete(f"/v1/sessions/{session}")
    with workers_redis.client() as redis:
        assert not redis.keys(f"*{session}*")
        assert not any(
            session.encode() in each
            for key in redis.keys("mien:sessions*")
            for each in redis.zrange(key, 0, -1)
        )


def test_frames_are_kept_only_if_asked_for_and_up_to_the_limit_and_usage_counts_each_once(tmp_path):
    with Server(max_recorded_frames=2, max_sessions=3) as server, mien.Client(server.url) as client:
        with pytest.raises(NotRecordedError, match="record"):
            client.session().results()
        session = client.session(record=True)
        results = [session.frame(jpeg(CALM)) for _ in range(2)]
        with pytest.raises(TooLargeError):
            session.frame(jpeg(CALM))
        server.frame(session.id, jpeg(CALM), seq=1)
        client.image(jpeg(CALM))
        assert session.results() == results
        assert client.usage().to_dict() == {"frames": 2, "stills": 1, "video_seconds": 0}

        brief = server.session(ttl_s=2)
        assert refusal(server.http.post("/v1/sessions")) == (503, "overloaded")
        first = server.http.get("/v1/sessions?limit=1").json()
        second = server.http.get("/v1/sessions", params={"limit": 1, "after": first["next"]}).json()
        assert second["sessions"][0]["id"] == session.id
        wait_until(lambda: server.http.post("/v1/sessions").status_code == 201)
        assert brief not in [each.id for each in client.sessions()]


@pytest.mark.parametrize("metadata", [[1], "text", {"long": "x" * 2048}])
def test_metadata_is_a_small_object(server, metadata):
    assert refusal(server.http.post("/v1/sessions", json={"metadata": metadata})) == (422, "invalid_request")


@given(st.integers(1, 6), st.integers(0, 20))
def test_a_log_holds_exactly_its_newest_entries(kept, count):
    log, fields, length = Log("e", kept), {}, 0
    for number in range(1, count + 1):
        length = log.append(fields, length, b"%d" % number)
    assert [int(entry) for entry in fields.values() if entry] == list(range(1, count + 1))[-kept:]
    assert log.forgotten(length) == max(count - kept, 0)
