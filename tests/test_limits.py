"""Each limit refuses promptly, changes nothing, and gives its room back."""

import base64
import json
import struct
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from fractions import Fraction

import av
import numpy as np
import psutil
import pytest
from PIL import Image
from websockets.frames import Frame, Opcode

from tests.faces import CALM, encode, face, jpeg, scene, story, write_video
from tests.processes import PATIENCE_S, PATIENT_WITH_REDIS, Server, exchange, wait_until
from tests.test_sessions_api import closing, refusal

MB, LONG_FRAMES = 1_000_000, 9000
NDJSON = "application/x-ndjson"
UPGRADE = (
    "Host: localhost\r\nConnection: upgrade\r\nUpgrade: websocket\r\n"
    f"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: {'A' * 22}=="
)
TOO_LARGE, OVERLOADED = (413, "too_large"), (503, "overloaded")


@pytest.fixture(scope="module")
def small():
    sizes = {"max_image_bytes": MB, "max_buffered_bytes": 2 * MB, "max_pixels": 7 * MB, "max_video_bytes": MB}
    counts = {"max_faces": 2, "max_streams": 3, "max_videos": 1, "max_queue": 4, "threads": 1}
    with Server(**sizes, **counts, max_video_seconds=5, max_video_frames=40, stall_timeout_s=60) as running:
        yield running
        assert "traceback" not in running.log()


@pytest.fixture(scope="module")
def impatient():
    with Server(stall_timeout_s=1, max_videos=1, max_sessions=1) as running:
        yield running
        assert "traceback" not in running.log()


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("clip") / "clip.mp4", story((CALM, 10))).read_bytes()


@pytest.fixture(scope="module")
def long_video(tmp_path_factory):
    """Made by repeating packets. At a low rate, few frames are read ahead before the first result."""
    folder = tmp_path_factory.mktemp("long")
    start = [scene(face(CALM, 80, 80, 70), size=(160, 160))] * 30
    with (
        av.open(write_video(folder / "start.mp4", start, x264="bframes=0")) as short,
        av.open(folder / "long.mp4", "w") as long,
    ):
        stream = long.add_stream_from_template(short.streams.video[0])
        frames = [bytes(packet) for packet in short.demux() if packet.size]
        for index in range(LONG_FRAMES):
            packet = av.Packet(frames[index % len(frames)])
            packet.stream, packet.time_base, packet.pts, packet.dts = stream, Fraction(1, 3), index, index
            long.mux(packet)
    return (folder / "long.mp4").read_bytes()


def reply_on(connection):
    return connection.makefile("rb").read()


def padded(size):
    return jpeg(CALM).ljust(size, b"\0")


def forms(image):
    return [
        {"content": image},
        {"content": (image[start : start + 50_000] for start in range(0, len(image), 50_000))},
        {"files": {"file": image}},
        {"json": {"image": base64.encodebytes(image).decode()}},
    ]


def test_the_byte_limit_is_on_the_image_itself_in_every_form(small):
    session = small.session()
    route = f"/v1/sessions/{session}/frames"
    assert {small.http.post(route, **form).status_code for form in forms(padded(MB))} == {200}
    for size in (MB + 1, 3 * MB):
        assert {refusal(small.http.post(route, **form)) for form in forms(padded(size))} == {TOO_LARGE}
    assert small.summary(session)["frame_count"] == 4


@pytest.mark.parametrize("route", ["/v1/images", "/v1/videos", "/v1/sessions"])
def test_a_body_is_refused_as_soon_as_it_is_known_to_be_too_long(small, route):
    with small.begin_post(route, f"Content-Length: {10**12}") as connection:
        assert connection.recv(12) == b"HTTP/1.1 413"
    with small.begin_post(route, "Transfer-Encoding: chunked") as connection:
        connection.sendall(b"%x\r\n" % 10**12 + bytes(MB + 1))
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_the_default_limits_let_a_50_megapixel_photo_through(server):
    photo = encode(Image.fromarray(scene(face(CALM))).convert("L").resize((8192, 6144), Image.NEAREST))
    assert len(server.http.post("/v1/images", content=photo.ljust(30 * MB, b"\0")).json()["faces"]) == 1


def test_a_small_file_that_declares_a_huge_picture_is_refused_by_its_header(small):
    png = bytearray(encode(np.zeros((1, 1), np.uint8), "PNG"))
    png[16:24] = struct.pack(">II", 3000, 3000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    assert refusal(small.http.post("/v1/images", content=bytes(png))) == TOO_LARGE


@pytest.mark.parametrize("mode", ["all", "latest"])
def test_an_oversized_stream_message_is_explained(small, mode):
    with small.stream(small.session(), f"?mode={mode}") as stream:
        assert exchange(stream, padded(MB + 1), seq=0)["error"]["code"] == "too_large"
        assert exchange(stream, padded(MB))["seq"] == 0
        # A small frame goes first, as a large one would take the room that the last needs to prove too long.
        for message in (jpeg(CALM), '{"seq": 5}', padded(20 * MB)):
            stream.send(message)
        assert json.loads(stream.recv(PATIENCE_S))["seq"] == 1
        assert closing(stream) == ("too_large", 4413)
    wait_until(lambda: small.metric("mien_open_streams") == 0)


def test_large_uploads_share_a_bounded_room_and_never_crowd_out_webcam_frames(small):
    session = small.session()
    with ExitStack() as held:
        for _ in range(2):
            held.enter_context(small.begin_post("/v1/images", f"Content-Length: {MB}")).sendall(bytes(MB - 1))
        # Each answer takes a turn of the event loop, and each turn reads on in those uploads.
        for _ in range(40):
            small.http.get("/healthz")
        assert refusal(small.frame(session, padded(MB))) == OVERLOADED
        with small.stream(session) as stream:
            assert exchange(stream, jpeg(CALM))["seq"] == 0
            stream.send(padded(MB))
            assert closing(stream) == ("overloaded", 4503)
        assert small.frame(session, jpeg(CALM)).json()["seq"] == 1
    wait_until(lambda: small.frame(session, padded(MB)).is_success)


def test_streams_past_the_limit_are_refused_until_one_closes(small):
    session = small.session()
    wait_until(lambda: small.metric("mien_open_streams") == 0)
    with (
        small.stream(session),
        small.stream(session),
        small.stream(session),
        small.stream(session) as surplus,
    ):
        assert closing(surplus) == ("overloaded", 4503)
    wait_until(lambda: small.metric("mien_open_streams") == 0)
    with small.stream(session) as stream:
        assert exchange(stream, jpeg(CALM))["faces"]


def test_sessions_past_the_limit_are_refused(impatient):
    session = impatient.session()
    assert refusal(impatient.http.post("/v1/sessions")) == OVERLOADED
    impatient.http.delete(f"/v1/sessions/{session}")


def test_faces_past_the_limit_are_counted_and_cannot_be_asked_for(small, clip):
    three = encode(scene(*(face(CALM, x, width=100) for x in (110, 320, 530))))
    still = small.http.post("/v1/images", content=three).json()
    assert (len(still["faces"]), still["faces_ignored"]) == (2, 1)
    assert refusal(small.http.post("/v1/sessions", json={"max_faces": 3})) == (422, "invalid_request")
    assert refusal(small.http.post("/v1/videos?max_faces=3", content=clip)) == (422, "invalid_request")


def test_a_greedy_session_fills_the_queue_at_its_own_expense(small):
    greedy, modest, photo = small.session(), small.session(), encode(scene(face(CALM), size=(3000, 2000)))
    with ThreadPoolExecutor(20) as pool:
        flood = [pool.submit(small.frame, greedy, photo) for _ in range(80)]
        assert [small.frame(modest, jpeg(CALM)).status_code for _ in range(5)] == [200] * 5
    replies = [future.result() for future in flood]
    refused = [reply for reply in replies if not reply.is_success]
    assert {(refusal(reply), reply.headers["retry-after"]) for reply in refused} == {(OVERLOADED, "1")}
    assert small.summary(greedy)["frame_count"] == len(replies) - len(refused)
    assert small.metric("mien_queue_depth") == 0


def test_a_busy_worker_refuses_a_frame_before_reading_it(redis_server):
    narrow = Server(redis_url=redis_server.url, threads=1, max_queue=1, rigging=PATIENT_WITH_REDIS)
    with narrow as server, ThreadPoolExecutor() as pool:
        session = server.session()

        def is_refused_unread():
            route = f"/v1/sessions/{session}/frames"
            with server.begin_post(route, "Content-Length: 100", "Expect: 100-continue") as connection:
                return connection.recv(12) == b"HTTP/1.1 503"

        assert not is_refused_unread()
        with redis_server.paused():
            for _ in range(2):
                pool.submit(server.frame, session, jpeg(CALM))
            wait_until(is_refused_unread)
        wait_until(lambda: not is_refused_unread())


@pytest.mark.parametrize("times_ms", [range(0, 410, 10), [0, 6000]], ids=["frames", "seconds"])
def test_an_overlong_video_is_refused(small, tmp_path, times_ms):
    video = write_video(tmp_path / "long.mp4", [scene(size=(64, 64))] * len(times_ms), times_ms=times_ms)
    assert refusal(small.http.post("/v1/videos", content=video.read_bytes())) == TOO_LARGE


@pytest.mark.parametrize(
    "form",
    [b"", b'--b\r\nContent-Disposition: form-data; name="f"; filename="f"\r\n\r\n'],
    ids=["raw", "multipart"],
)
def test_a_video_upload_holds_a_place_and_a_file_with_no_name_until_its_sender_goes(small, clip, form):
    wait_until(lambda: not small.open_files())
    headers = f"Content-Length: {MB}", "Content-Type: multipart/form-data; boundary=b"
    with small.begin_post("/v1/videos", *headers) as connection:
        connection.sendall(form + clip)
        assert wait_until(small.open_files)
        wait_until(lambda: [path.name for path in small.folder.iterdir()] == ["log"])
        assert refusal(small.http.post("/v1/videos", content=clip)) == OVERLOADED
    wait_until(lambda: not small.open_files())
    assert small.http.post("/v1/videos", content=clip).is_success


@pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="Only Linux can limit another process")
def test_with_no_disk_to_write_to_frames_go_on_and_videos_get_503(clip):
    with Server(log_level="error") as server:
        server.http.post("/v1/videos", content=clip)
        psutil.Process(server.process.pid).rlimit(psutil.RLIMIT_FSIZE, (0, 0))
        route = f"/v1/sessions/{server.session()}/frames"
        assert {server.http.post(route, **form).status_code for form in forms(padded(3 * MB))} == {200}
        assert {refusal(server.http.post("/v1/videos", **form)) for form in forms(clip)[:3]} == {OVERLOADED}


@pytest.mark.parametrize("route", ["/v1/images", "/v1/videos", "/v1/sessions"])
def test_a_sender_that_stalls_in_its_body_gets_408(impatient, route):
    with impatient.begin_post(route, "Content-Length: 1000") as connection:
        connection.sendall(b"some")
        assert b'"request_timeout"' in reply_on(connection)


@pytest.mark.parametrize(
    "start",
    [
        b"POST /v1/images HTTP/1.1\r\nHost: localhost\r\nContent-Length: 90000\r\n\r\n" + bytes(80_000),
        b"GET /healthz HTTP/1.1\r\nHost: localhost\r\nSlow: ",
        b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\nGET /healthz HTTP/1.1\r\nSlow: ",
    ],
    ids=["body", "headers", "second-headers"],
)
def test_a_sender_that_drips_is_cut_off(impatient, start):
    with impatient.connect() as connection, pytest.raises(ConnectionError):
        connection.sendall(start)
        for _ in range(400):
            connection.sendall(b"x")
            time.sleep(0.05)


def test_a_connection_that_says_nothing_or_stalls_in_a_refused_body_is_closed(impatient):
    with (
        impatient.connect() as silent,
        impatient.begin_post("/v1/images", f"Content-Length: {10**12}") as refused,
    ):
        assert refused.recv(12) == b"HTTP/1.1 413"
        refused.sendall(b"some")
        assert reply_on(silent) == b""
        assert b'"too_large"' in reply_on(refused)


def test_endless_headers_are_cut_off(small):
    with small.connect() as connection, pytest.raises(ConnectionError):
        connection.sendall(b"GET /healthz HTTP/1.1\r\nEndless: " + b"x" * 50 * MB)


@pytest.mark.parametrize("accept", ["application/json", NDJSON])
def test_live_frames_go_on_during_a_video_and_its_client_stops_it_by_leaving(server, long_video, accept):
    def analysed():
        return server.metric("mien_frames_total", source="video")

    before, logged = analysed(), len(server.log())
    with server.begin_post(
        "/v1/videos", f"Content-Length: {len(long_video)}", f"Accept: {accept}"
    ) as connection:
        connection.sendall(long_video)
        wait_until(lambda: analysed() > before)
        with server.stream(server.session()) as stream:
            assert [exchange(stream, jpeg(CALM))["seq"] for _ in range(10)] == list(range(10))
    wait_until(lambda: not server.open_files())
    assert analysed() - before < LONG_FRAMES / 2
    assert "raceback" not in server.log()[logged:]


def test_a_client_that_stops_reading_loses_its_stream(impatient):
    session = impatient.session()
    with impatient.connect(receive_buffer=1024) as connection:
        connection.sendall(f"GET /v1/sessions/{session}/stream HTTP/1.1\r\n{UPGRADE}\r\n\r\n".encode())
        assert connection.recv(12) == b"HTTP/1.1 101"
        with pytest.raises(ConnectionError):
            while True:
                connection.sendall(Frame(Opcode.TEXT, b"not json" * 30).serialize(mask=True) * 1000)
    wait_until(lambda: impatient.metric("mien_open_streams") == 0)
    impatient.http.delete(f"/v1/sessions/{session}")


def test_work_that_outlasts_the_drain_is_refused_and_the_server_ends(long_video):
    with Server(drain_s=1) as server, ThreadPoolExecutor() as pool:
        whole = pool.submit(server.http.post, "/v1/videos", content=long_video)
        lines = pool.submit(server.http.post, "/v1/videos", content=long_video, headers={"Accept": NDJSON})
        wait_until(lambda: len(server.open_files()) == 3 and server.metric("mien_frames_total"))
        server.process.terminate()
        assert refusal(whole.result()) == OVERLOADED
        assert json.loads(lines.result().text.splitlines()[-1])["error"]["code"] == "overloaded"
        server.process.wait(PATIENCE_S)
        assert "traceback" not in server.log()


def test_json_of_any_shape_within_the_limits_is_refused_in_little_memory():
    size = 80 * MB
    numbers, wide = b"0," * (size // 2) + b"0", "😀".encode() + b"A" * size
    bodies = [
        ("/v1/images", b'{"image":[%s]}' % numbers),
        ("/v1/images", b'{"image":"","regions":[%s{}]}' % (b"{}," * (size // 3))),
        ("/v1/images", b'{"image":%s' % (b"[" * size)),
        ("/v1/images", b'{"seq":%s}' % (b"1" * size)),
        ("/v1/images", b'{"%s":1}' % (b"k" * size)),
        ("/v1/images", b'{"x":"%s"}' % wide),
        ("/v1/gestures", b'{"name":"a","rest":[[%s]],"examples":["A"]}' % numbers),
        ("/v1/gestures", b'{"name":"a","rest":["\\ud83d\\ude00%s"],"examples":["A"]}' % (b"A" * size)),
    ]
    server = Server()
    # A fork's memory leaves out the libraries' pages that it has not touched.
    server.is_forked = False
    with server:
        for route, body in bodies:
            # In one piece, httpx would copy the rest of it after each packet.
            pieces = (body[start : start + MB] for start in range(0, len(body), MB))
            headers = {"Content-Type": "application/json", "Content-Length": str(len(body))}
            response = server.http.post(route, content=pieces, headers=headers)
            assert response.status_code in (400, 422) and len(response.content) < 1000
            assert server.peak_memory_mb() < 600, body[:30]
        with server.stream(server.session()) as stream:
            stream.send(bodies[0][1], text=True)
            assert json.loads(stream.recv(PATIENCE_S))["error"]["code"] == "invalid_request"
        assert server.peak_memory_mb() < 700


def test_a_low_limit_on_open_files_is_raised_and_reaching_the_hard_one_is_logged():
    class Limited(Server):
        def command(self):
            return ["sh", "-c", 'ulimit -Sn 100 && ulimit -Hn 200 && exec "$@"', "-", *super().command()]

    with Limited() as server, ExitStack() as connections:
        assert psutil.Process(server.process.pid).rlimit(psutil.RLIMIT_NOFILE) == (200, 200)
        for _ in range(200):
            connections.enter_context(server.connect())
        wait_until(lambda: "limit on open files" in server.log())
