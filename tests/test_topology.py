"""The proxy, replicas and Redis together under faults, and then the proxy alone."""

import json
import queue
import re
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import yaml
from websockets.exceptions import ConnectionClosed

import mien
from mien.serving.api.problems import Problem
from mien.serving.settings import Settings
from tests.faces import CALM, SMILING, jpeg, story, write_video
from tests.processes import PATIENCE_S, exchange, free_port, require, wait_until
from tests.topology import ADDRESSES, ROOT, NameServer, Proxy, Replica, Store, service, serving

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="replicas need several loopback addresses")


@pytest.fixture(scope="module")
def store():
    with Store() as running:
        yield running


@pytest.fixture(scope="module")
def started_replicas(store):
    port = free_port()
    with ExitStack() as stack, ThreadPoolExecutor() as pool:
        yield list(pool.map(stack.enter_context, [Replica(address, port, store) for address in ADDRESSES]))


@pytest.fixture(scope="module")
def started_proxy(started_replicas):
    with serving(NameServer(ADDRESSES)) as names, Proxy(names, started_replicas[0].port) as running:
        yield running


@pytest.fixture
def replicas(started_replicas, started_proxy):
    """Both running and in use, whatever the last test did to them."""
    for replica in started_replicas:
        replica.ensure_running()
        wait_until(lambda replica=replica: replica.has_seen(started_proxy))
    return started_replicas


@pytest.fixture
def proxy(started_proxy, replicas):
    return started_proxy


def assert_unavailable(response, code):
    assert response.status_code == 503
    assert response.headers["content-type"] == "application/problem+json"
    assert response.headers["retry-after"] == "1"
    problem = Problem.model_validate_json(response.content)
    assert (problem.status, problem.code) == (503, code)


def test_a_session_moves_between_replicas_and_transports(proxy, replicas):
    session, before = proxy.session(fps=30), [replica.metric("mien_frames_total") for replica in replicas]
    for _ in range(10):
        proxy.frame(session, jpeg(CALM)).raise_for_status()
    with proxy.stream(session, origin=proxy.url) as stream:
        last = [exchange(stream, jpeg(SMILING)) for _ in range(20)][-1]
    assert (last["seq"], last["verdict"]["label"]) == (29, "joy")
    assert all(each.metric("mien_frames_total") > count for each, count in zip(replicas, before, strict=True))


def test_events_come_through_while_their_answer_is_still_open(proxy):
    session = proxy.session(fps=30)
    route, live = f"/v1/sessions/{session}/events", {"Accept": "text/event-stream"}
    with proxy.http.stream("GET", route, headers=live) as answer:
        proxy.frame(session, jpeg(CALM)).raise_for_status()
        line = next(line for line in answer.iter_lines() if line.startswith("data:"))
    assert json.loads(line.removeprefix("data:"))["type"] == "face_found"


def test_each_stream_goes_to_the_replica_that_has_fewest(proxy, replicas):
    wait_until(lambda: not any(replica.open_streams() for replica in replicas))
    session = proxy.session()
    with ExitStack() as streams:
        for _ in range(8):
            streams.enter_context(proxy.stream(session))
            # If replicas only took turns, one would get every stream and the other every request.
            proxy.summary(session)
        assert min(replica.open_streams() for replica in replicas) >= 3


def test_without_keys_only_loopback_names_and_the_proxys_own_are_answered(proxy):
    assert proxy.http.get("/v1/models", headers={"Host": "proxy:8000"}).status_code == 200
    assert proxy.http.get("/v1/models", headers={"Origin": proxy.url}).status_code == 200
    assert proxy.http.get("/v1/models", headers={"Host": "example.org"}).json()["code"] == "forbidden"


def test_size_limits_are_the_services_own(proxy):
    padded = jpeg(SMILING) + bytes(20_000_000)
    assert len(proxy.http.post("/v1/images", content=padded).json()["faces"]) == 1
    with proxy.begin_post("/v1/images", "Content-Length: 100000000") as upload:
        read_until(upload, b'"too_large"')


@contextmanager
def restarted(store):
    store.stop()
    try:
        yield
    finally:
        store.start()


@contextmanager
def full(store):
    with store.client() as client:
        limit = client.config_get("maxmemory")["maxmemory"]
        client.config_set("maxmemory", 1)
        try:
            yield
        finally:
            client.config_set("maxmemory", limit)


@pytest.mark.parametrize("fault", [Store.paused, restarted, full])
def test_sessions_wait_for_redis_and_stills_do_not(proxy, store, fault):
    session = proxy.session(fps=30)
    proxy.frame(session, jpeg(SMILING), seq=0).raise_for_status()
    with fault(store):
        assert_unavailable(proxy.frame(session, jpeg(SMILING), seq=1), "store_unavailable")
        assert_unavailable(proxy.http.get("/readyz"), "store_unavailable")
        assert proxy.http.post("/v1/images", content=jpeg(CALM)).status_code == 200
    wait_until(lambda: proxy.frame(session, jpeg(SMILING), seq=1).is_success)
    assert proxy.summary(session)["frame_count"] == 2


def test_a_deleted_session_leaves_the_append_only_file_within_an_hour(proxy, store):
    program, *arguments = service("redis-rewrite")["command"]
    interval = arguments.index("-i") + 1
    # Half the hour is left for the rewrite itself, and for Redis to notice an expiry.
    assert float(arguments[interval]) <= 1800
    arguments[interval], arguments[arguments.index("-h") + 1] = "0.1", "127.0.0.1"
    command = [require(program, "valkey-cli"), "-p", str(store.port), *arguments]

    kept = proxy.session().encode()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as rewriter:
        try:
            # Twice, because one rewrite at the start would not be a bound.
            for _ in range(2):
                rewriter.send_signal(signal.SIGSTOP)
                deleted = proxy.session().encode()
                wait_until(lambda deleted=deleted: deleted in store.files())
                proxy.http.delete(f"/v1/sessions/{deleted.decode()}").raise_for_status()
                rewriter.send_signal(signal.SIGCONT)
                wait_until(lambda deleted=deleted: kept in (files := store.files()) and deleted not in files)
        finally:
            rewriter.kill()


# These two come last, so that the replicas that they end need not be started again.
def test_streams_lose_and_double_nothing_when_one_replica_is_killed_and_one_drained(proxy, replicas):
    finished = threading.Event()

    def picture(index):
        return jpeg(SMILING if index % 16 > 7 else CALM)

    def stream_until_finished(session):
        results = []
        while not finished.wait(0.1):
            results.append(session.frame(picture(len(results))).to_json())
        return results

    def wait_for_frames_at(replica):
        before = replica.metric("mien_frames_total", source="session")
        wait_until(lambda: replica.metric("mien_frames_total", source="session") > before + 2)

    first, second = replicas
    wait_until(lambda: not any(replica.open_streams() for replica in replicas))
    with mien.Client(proxy.url) as client, ThreadPoolExecutor() as pool:
        sessions = [client.session(fps=30) for _ in range(2)]
        # One at a time, so that the proxy gives each replica one.
        for session in sessions:
            session.frame(jpeg(CALM))
        streams = pool.map(stream_until_finished, sessions)
        try:
            wait_for_frames_at(first)
            first.kill()
            first.start()
            wait_until(lambda: first.has_seen(proxy))
            wait_until(lambda: second.open_streams() == 2)
            second.stop()
            wait_until(lambda: first.open_streams() == 2)
            wait_for_frames_at(first)
        finally:
            finished.set()
        streams, undisturbed = list(streams), client.session(fps=30)
        undisturbed.frame(jpeg(CALM))
        expected = [undisturbed.frame(picture(index)).to_json() for index in range(max(map(len, streams)))]
        for session, results in zip(sessions, streams, strict=True):
            assert results == expected[: len(results)]
            assert session.summary().frame_count == 1 + len(results)


def test_stopping_in_composes_order_gives_the_documented_drain(started_replicas, tmp_path):
    # Compose stops a service before those that it depends on.
    assert {"proxy", "redis"} <= service("api")["depends_on"].keys()
    for name, spare_s in (("api", 10), ("proxy", 2)):
        assert int(service(name)["stop_grace_period"].removesuffix("s")) >= Settings().drain_s + spare_s
    replica = started_replicas[0]
    replica.ensure_running()
    video = write_video(tmp_path / "clip.mp4", story((SMILING, 10))).read_bytes()
    with (
        serving(NameServer(ADDRESSES[:1])) as names,
        Proxy(names, replica.port) as proxy,
        proxy.stream(proxy.session()) as stream,
        proxy.begin_post("/v1/videos", f"Content-Length: {len(video)}") as upload,
    ):
        upload.sendall(video[:-1])
        wait_until(replica.open_files)
        replica.process.terminate()
        with pytest.raises(ConnectionClosed) as closed:
            stream.recv(PATIENCE_S)
        # HAProxy's image is stopped with this signal. What is in flight outlives it too.
        proxy.process.send_signal(signal.SIGUSR1)
        upload.sendall(video[-1:])
        assert (closed.value.rcvd.code, upload.recv(12)) == (1012, b"HTTP/1.1 200")
    replica.process.wait(PATIENCE_S)


def test_compose_passes_on_every_setting_and_publishes_one_loopback_port():
    passed_on = {name for name in service("api")["environment"] if name.startswith("MIEN_")}
    settings = {f"MIEN_{name.upper()}" for name in Settings.model_fields}
    assert passed_on == settings - {"MIEN_MODEL_DIR"}, "list each setting in docker-compose.yml"
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    assert [port for name in services for port in service(name).get("ports", [])] == ["127.0.0.1:8000:8000"]


class Puppet(BaseHTTPRequestHandler):
    """A replica that is healthy, and hands each POST to the test to answer."""

    def do_GET(self):
        self.send_response(200)
        self.send_header("X-Replica", self.server.server_address[0])
        self.send_header("Content-Length", "0")
        self.end_headers()

    def do_POST(self):
        self.done = threading.Event()
        self.server.posts.put(self)
        self.done.wait(PATIENCE_S)

    def log_message(self, *_):
        pass


class Stage:
    """The proxy in front of puppets, of which DNS lists those at `addresses`."""

    def __init__(self, stack, addresses):
        port, self.posts = free_port(), queue.Queue()
        self.puppets = [ThreadingHTTPServer((address, port), Puppet) for address in ADDRESSES]
        for puppet in self.puppets:
            puppet.posts = self.posts
            stack.enter_context(serving(puppet))
        self.names = stack.enter_context(serving(NameServer(addresses)))
        self.proxy = stack.enter_context(Proxy(self.names, port, PROXY_HEADER_TIMEOUT="1s"))

    def answering(self):
        return {self.proxy.http.get("/").headers.get("x-replica") for _ in range(8)}

    def scale(self, addresses):
        self.names.addresses = addresses
        wait_until(lambda: self.answering() == set(addresses))

    def send(self, request):
        caller = socket.create_connection(("127.0.0.1", self.proxy.port), timeout=PATIENCE_S)
        caller.sendall(request)
        return caller

    @contextmanager
    def next_post(self):
        """The replica's side of a request, which it hangs up at the end of the block."""
        post = self.posts.get(timeout=PATIENCE_S)
        post.connection.settimeout(PATIENCE_S)
        try:
            yield post
        finally:
            post.done.set()


@pytest.fixture
def stage(request):
    with ExitStack() as stack:
        yield Stage(stack, getattr(request, "param", ADDRESSES[:1]))


def read_until(connection, ending):
    received = b""
    while ending not in received:
        received += (chunk := connection.recv(4096))
        assert chunk, received
    return received


def test_the_proxy_follows_dns_as_replicas_come_and_go(stage):
    assert stage.answering() == {ADDRESSES[0]}
    stage.scale(ADDRESSES)
    stage.scale(ADDRESSES[1:])


@pytest.mark.parametrize("stage", [ADDRESSES], indirect=True)
def test_a_post_is_sent_on_only_if_no_replica_got_it(stage):
    wait_until(lambda: stage.answering() == set(ADDRESSES))
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(stage.proxy.http.post, "/v1/images", content=b"once")
        with stage.next_post() as post:
            assert post.rfile.read(4) == b"once"
        assert_unavailable(reply.result(), "store_unavailable")
    assert stage.posts.empty()

    stage.puppets[0].shutdown()
    stage.puppets[0].server_close()
    # Replicas that are equally busy take turns, so one of these is first sent to the one that has gone.
    for _ in range(2):
        with stage.send(b"POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 4\r\n\r\nonce") as caller:
            with stage.next_post() as post:
                assert post.rfile.read(4) == b"once"
                post.do_GET()
            assert b" 200 " in read_until(caller, b"\r\n")


def test_with_no_replica_the_proxy_says_to_retry(stage):
    stage.puppets[0].shutdown()
    stage.puppets[0].server_close()
    assert_unavailable(stage.proxy.http.post("/v1/images", content=b"face"), "overloaded")


def test_bodies_pass_in_both_directions_before_they_are_complete(stage):
    request = b"POST /v1/videos HTTP/1.1\r\nHost: localhost\r\nContent-Length: 10\r\n\r\nfirst"
    with stage.send(request) as caller, stage.next_post() as post:
        assert post.rfile.read(5) == b"first"
        caller.sendall(b"-last")
        assert post.rfile.read(5) == b"-last"
        post.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nline\r\n")
        assert read_until(caller, b"line").startswith(b"HTTP/1.1 200")


def test_a_replica_sees_the_callers_host_address_and_departure(stage):
    request = (
        b"POST / HTTP/1.1\r\nHost: localhost:81\r\nX-Forwarded-For: 127.0.0.9\r\nContent-Length: 0\r\n\r\n"
    )
    with stage.send(request) as caller, stage.next_post() as post:
        assert post.headers["host"] == "localhost:81"
        assert post.headers.get_all("x-forwarded-for") == ["127.0.0.1"]
        caller.close()
        with suppress(ConnectionResetError):
            assert post.rfile.read() == b""


def test_failures_are_logged_without_ids_queries_keys_or_tokens(stage):
    head = (
        b"POST /v1/sessions/SECRET/frames?seq=SECRET HTTP/1.1\r\nHost: localhost\r\nReferer: /SECRET\r\n"
        b"Authorization: Bearer SECRET\r\nSec-WebSocket-Protocol: SECRET\r\nContent-Length: 0\r\n"
    )
    with stage.send(head + b"\r\n") as dropped:
        with stage.next_post():
            pass
        read_until(dropped, b"store_unavailable")
    with stage.send(head + b"SECRET is no header\r\n\r\n") as malformed:
        read_until(malformed, b"HTTP/1.1 400")
    with stage.send(head) as stalled:
        read_until(stalled, b"HTTP/1.1 408")

    def logged():
        return {json.loads(line)["status"] for line in re.findall(r"^\{.*\}$", stage.proxy.log(), re.M)}

    wait_until(lambda: logged() >= {400, 408, 502})
    assert "SECRET" not in stage.proxy.log()
