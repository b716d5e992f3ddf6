"""Workers and Redis are killed, paused, restarted and filled."""

import asyncio
import json
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from websockets.exceptions import ConnectionClosed

from mien.serving.stores.redis_store import RedisStore
from mien.serving.stores.store import NOTHING
from tests.faces import CALM, SMILING, encode, jpeg, story, write_video
from tests.processes import (
    PATIENCE_S,
    PATIENT_WITH_REDIS,
    Process,
    RedisServer,
    Server,
    exchange,
    free_port,
    wait_until,
    write_certificate,
)
from tests.test_sessions_api import closing, refusal

UNAVAILABLE = (503, "store_unavailable")


@pytest.fixture(scope="module")
def redis(redis_server):
    return redis_server


@pytest.fixture(scope="module")
def worker(redis):
    with Server(redis_url=redis.url) as running:
        yield running
        assert "traceback" not in running.log()


def calls_that_need_the_store(server, session):
    """Each gives the status and code of its refusal."""
    route, image = f"/v1/sessions/{session}", jpeg(CALM)

    def new_stream():
        with server.stream(session) as stream:
            code, closed = closing(stream)
            return closed - 4000, code

    return [
        lambda: refusal(server.http.get("/readyz")),
        lambda: refusal(server.http.post("/v1/sessions")),
        lambda: refusal(server.http.get(route)),
        lambda: refusal(server.http.post(f"{route}/frames", content=image)),
        lambda: refusal(server.http.post(f"{route}/baseline", content=image)),
        lambda: refusal(server.http.delete(f"{route}/baseline")),
        lambda: refusal(server.http.delete(f"{route}0")),
        new_stream,
    ]


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM], ids=["killed", "rolled"])
def test_a_stream_carries_on_at_another_worker_and_loses_nothing(workers, workers_redis, stop):
    frames = [encode(frame) for frame in story((CALM, 10), (SMILING, 12), (CALM, 12))]
    undisturbed = workers[0].session(fps=30)
    expected = [workers[0].frame(undisturbed, frame).json() for frame in frames]
    session, results = workers[0].session(fps=30), []
    with Server(redis_url=workers_redis.url) as doomed, doomed.stream(session) as stream:
        results += [exchange(stream, frame) for frame in frames[:17]]
        with suppress(ConnectionClosed):
            stream.send(frames[17])
            doomed.process.send_signal(stop)
            results.append(json.loads(stream.recv(PATIENCE_S)))
        doomed.process.wait(PATIENCE_S)
    assert workers[1].summary(session)["frame_count"] >= len(results)
    with workers[1].stream(session) as stream:
        results += [exchange(stream, frames[seq], seq=seq) for seq in range(len(results), len(frames))]
    assert results == expected
    assert workers[1].summary(session)["frame_count"] == len(frames)


def test_sigterm_lets_requests_videos_and_stream_frames_finish(redis, tmp_path):
    video = write_video(tmp_path / "clip.mp4", story((CALM, 5))).read_bytes()
    with Server(redis_url=redis.url, rigging=PATIENT_WITH_REDIS) as server, ThreadPoolExecutor() as pool:

        def until_the_port_closes(body):
            yield body[:1000]
            begun.append(body)
            wait_until(lambda: not Process.is_up(server))
            yield body[1000:]

        begun, session, sessions = [], server.session(), [server.session(), server.session()]
        frame = pool.submit(server.frame, session, until_the_port_closes(jpeg(CALM)))
        upload = pool.submit(server.http.post, "/v1/videos", content=until_the_port_closes(video))
        with server.stream(sessions[0]) as each, server.stream(sessions[1], "?mode=latest") as latest:
            wait_until(lambda: len(begun) == 2 and server.open_files())
            for stream in (each, latest):
                exchange(stream, jpeg(CALM))
            with redis.paused():
                for stream in (each, latest):
                    stream.send(jpeg(CALM))
                server.http.get("/healthz")
                server.process.terminate()
                wait_until(lambda: not Process.is_up(server))
            for stream in (each, latest):
                assert json.loads(stream.recv(PATIENCE_S))["frame_index"] == 1
                with pytest.raises(ConnectionClosed) as closed:
                    stream.recv(PATIENCE_S)
                assert closed.value.rcvd.code == 1012
        assert frame.result().json()["seq"] == 0
        assert upload.result().json()["frame_count"] == 5
        server.process.wait(PATIENCE_S)
        assert "traceback" not in server.log()


def test_a_paused_redis_gives_503_everywhere_and_service_resumes(worker, redis):
    session = worker.session()
    with worker.stream(session) as stream, ThreadPoolExecutor(10) as pool:
        exchange(stream, jpeg(CALM))
        with redis.paused():
            calls = [pool.submit(call) for call in calls_that_need_the_store(worker, session)]
            assert worker.http.get("/healthz").is_success
            assert worker.http.post("/v1/images", content=jpeg(CALM)).is_success
            error = exchange(stream, jpeg(CALM), seq=1)["error"]
            assert {call.result() for call in calls} == {(error["status"], error["code"])} == {UNAVAILABLE}
        assert worker.http.get("/readyz").is_success
        assert exchange(stream, jpeg(CALM), seq=1)["seq"] == 1
    assert worker.summary(session)["frame_count"] == 2


def test_a_redis_that_restarts_empty_ends_sessions_openly(worker, redis):
    session = worker.session()
    with worker.stream(session) as stream:
        exchange(stream, jpeg(SMILING))
        redis.kill()
        assert {call() for call in calls_that_need_the_store(worker, session)} == {UNAVAILABLE}
        assert worker.frame(session, jpeg(CALM)).headers["retry-after"] == "1"
        redis.start()
        assert refusal(worker.frame(session, jpeg(CALM))) == (404, "session_not_found")
        assert closing(stream) == ("session_not_found", 4404)
    assert worker.frame(worker.session(), jpeg(CALM)).is_success


def test_a_redis_with_an_append_only_file_keeps_sessions_through_a_kill():
    redis = RedisServer("--appendonly", "yes", "--appendfsync", "always")
    with Server(redis_url=redis.url) as server:
        assert refusal(server.http.get("/readyz")) == UNAVAILABLE
        with redis, server.stream(session := server.session(fps=30)) as stream:
            for _ in range(10):
                exchange(stream, jpeg(SMILING))
            before = server.summary(session)
            redis.kill()
            redis.start()
            wait_until(lambda: not redis.client().info()["loading"])
            assert server.summary(session)["faces"] == before["faces"]
            assert exchange(stream, jpeg(SMILING))["seq"] == 10


def test_a_full_redis_refuses_writes_and_keeps_what_it_has(worker, redis):
    session, spare = worker.session(), worker.session()
    worker.frame(session, jpeg(CALM))
    redis.client().config_set("maxmemory", 1)
    try:
        for response in (
            worker.frame(session, jpeg(CALM)),
            worker.http.post("/v1/sessions"),
            worker.http.get("/readyz"),
        ):
            assert refusal(response) == UNAVAILABLE
            assert "is full" in response.json()["detail"]
        assert worker.summary(session)["frame_count"] == 1
        assert worker.http.delete(f"/v1/sessions/{spare}").status_code == 204
    finally:
        redis.client().config_set("maxmemory", 0)
    assert worker.frame(session, jpeg(CALM)).json()["seq"] == 1


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    """Redis's options for TLS, its port, and the certificate to trust."""
    (key, certificate), port = write_certificate(tmp_path_factory.mktemp("tls"), "IP:127.0.0.1"), free_port()
    files = ["--tls-cert-file", certificate, "--tls-key-file", key]
    return ["--tls-port", str(port), *files, "--tls-auth-clients", "no"], port, certificate


def test_a_burst_under_tls_is_served_over_a_few_connections(tls):
    options, port, certificate = tls

    async def burst():
        store = RedisStore(f"rediss://127.0.0.1:{port}?ssl_ca_certs={certificate}")
        await store.records.write("one", NOTHING, b"record", b"", 60_000)
        stored = await asyncio.gather(*(store.records.read("one") for _ in range(200)))
        await store.close()
        return [each.record for each in stored]

    with RedisServer(*options) as redis:
        assert asyncio.run(burst()) == [b"record"] * 200
        assert redis.client().info()["total_connections_received"] < 20


def test_tls_and_a_password_come_from_the_url_and_are_never_logged(tls):
    options, port, certificate = tls
    # No more rights than the documentation asks for.
    user = ["--user", "mien", "on", ">hush/hush@", "~mien:*", "+@all", "-@dangerous"]
    url = f"rediss://mien:hush%2Fhush%40@127.0.0.1:{port}"
    with RedisServer(*options, *user) as redis:
        with Server(redis_url=f"{url}?ssl_ca_certs={certificate}", log_level="debug") as server:
            session = server.session()
            assert server.frame(session, jpeg(CALM)).is_success
            with redis.paused():
                assert refusal(server.frame(session, jpeg(CALM))) == UNAVAILABLE
            assert server.frame(session, jpeg(CALM)).is_success
            redis.client().execute_command("ACL", "SETUSER", "mien", "resetpass", ">changed")
            redis.client().client_kill_filter(user="mien")
            response = server.http.get("/readyz")
            assert refusal(response) == UNAVAILABLE
            assert "AuthenticationError" in server.log()
            assert "hush" not in server.log() + response.text + server.http.get("/metrics").text
        redis.client().execute_command("ACL", "SETUSER", "mien", ">hush/hush@")
        with Server(redis_url=url) as doubting:
            assert refusal(doubting.http.get("/readyz")) == UNAVAILABLE
