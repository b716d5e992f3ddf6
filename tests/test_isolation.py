"""No caller holds up the others, or takes the worker's memory. Speed is left to the benchmarks."""

import asyncio
import base64
import http.client
import io
import json
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import psutil
import pytest

from mien.core.options import VideoOptions
from mien.media.analysis import VideoAnalysis
from mien.media.webcam_jpeg import decode_webcam_jpeg
from mien.serving.admission import playback
from mien.serving.settings import Settings
from mien.serving.worker import Worker
from tests import heavy
from tests.faces import CALM, encode, face, jpeg, scene
from tests.processes import Server, exchange, wait_until
from tests.test_sessions_api import refusal

MB = 1_000_000
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="It reads or limits a process's memory")


@pytest.fixture(scope="module")
def narrow():
    with Server(threads=3, max_decoding_bytes=120 * MB) as running:
        yield running
        assert "traceback" not in running.log()


@pytest.mark.parametrize("as_frames", [False, True], ids=["stills", "frames"])
def test_live_frames_pass_heavy_pictures_and_those_are_dropped_when_their_clients_leave(narrow, as_frames):
    def analysed():
        return narrow.metric("mien_stage_seconds_count", stage="observe")

    crowd, frames = heavy.crowd(rows=20, columns=24), [jpeg(CALM), encode(scene(face(CALM)), "PNG")] * 10
    routes = [
        f"/v1/sessions/{narrow.session(max_faces=50)}/frames" if as_frames else "/v1/images"
        for _ in range(30)
    ]
    before = analysed()
    with narrow.stream(narrow.session()) as stream, ExitStack() as uploads:
        for route in routes:
            uploads.enter_context(narrow.begin_post(route, f"Content-Length: {len(crowd)}")).sendall(crowd)
        assert all(exchange(stream, frame)["faces"] for frame in frames)
    assert narrow.http.post("/v1/images", content=crowd, params={"max_faces": 1}).is_success
    wait_until(lambda: narrow.metric("mien_queue_depth") == 0)
    assert analysed() - before - len(frames) < 15


def test_regions_that_hold_a_long_search_are_not_worked_on_the_event_loop():
    picture = encode(scene(size=(1008, 567)))
    assert decode_webcam_jpeg(picture, 10 * MB).shape == (567, 1008)
    assert decode_webcam_jpeg(picture, 10 * MB, is_sheet=True) is None


def test_what_a_header_shows_to_be_too_costly_is_refused(server):
    for image in (heavy.plain_webp(12_000, 10_000), heavy.thin_png(1_000_000)):
        assert refusal(server.http.post("/v1/images", content=image)) == (413, "too_large")


@linux_only
def test_large_pictures_and_videos_wait_for_one_budget(narrow):
    video = heavy.still_video((1920, 1080), 17, references=8)
    uploads = [("/v1/images", heavy.plain_webp(4000, 3200)), ("/v1/videos", video)] * 3
    for route, body in uploads[:2]:
        narrow.http.post(route, content=body)
    narrow.peak_memory_mb()
    before = narrow.peak_memory_mb()
    with ThreadPoolExecutor(len(uploads)) as pool:
        replies = list(pool.map(lambda upload: narrow.http.post(upload[0], content=upload[1]), uploads))
    assert {reply.status_code for reply in replies} == {200}
    # Beside the budget, the allocator keeps up to 16 MB in each of two arenas.
    assert narrow.peak_memory_mb() - before < 120 + 40
    too_large = heavy.still_video((4096, 3072), 1)
    assert refusal(narrow.http.post("/v1/videos", content=too_large)) == (413, "too_large")


def test_the_default_budget_takes_4k_video(server):
    reply = server.http.post(
        "/v1/videos?sample_fps=1", content=heavy.still_video((3840, 2160), 18, references=16)
    )
    assert len(reply.json()["faces"]) == 1


@linux_only
def test_a_lack_of_memory_is_not_blamed_on_the_file():
    uploads = [
        ("/v1/images", heavy.photo((6000, 4000), progressive=True)),
        ("/v1/images", heavy.plain_webp(6000, 6000)),
        ("/v1/images", encode(scene(size=(5000, 4000)), "PNG", compress_level=1)),
        ("/v1/videos", heavy.still_video((3840, 2160), 8, references=8)),
    ]
    with Server() as server:
        server.http.post("/v1/videos", content=heavy.still_video((64, 64), 1))
        server.http.post("/v1/images", content=heavy.plain_webp(64, 64))
        process = psutil.Process(server.process.pid)
        process.rlimit(psutil.RLIMIT_AS, (process.memory_info().vms + 20 * MB, psutil.RLIM_INFINITY))
        for route, body in uploads:
            assert refusal(server.http.post(route, content=body)) == (503, "overloaded")
        assert server.log().count("Out of memory") == len(uploads)
        process.rlimit(psutil.RLIMIT_AS, (psutil.RLIM_INFINITY, psutil.RLIM_INFINITY))
        assert server.frame(server.session(), jpeg(CALM)).json()["faces"]


def test_a_videos_turn_ends_on_time_though_sampling_skips_every_frame(analyzer, monkeypatch):
    monkeypatch.setattr(playback, "_TURN_S", 0)
    video, options = io.BytesIO(heavy.still_video((64, 64), 20)), VideoOptions(sample_fps=0.1)

    async def results_of_each_turn():
        player = Worker(Settings()).player
        playing = playback.Playback(
            player, video, lambda opened: VideoAnalysis(analyzer.model, opened, options)
        )
        with closing(player), closing(playing):
            await playing.open()
            return [len(await playing.next_turn()) for _ in range(21)]

    # The one result waits for the frames ahead of it.
    assert asyncio.run(results_of_each_turn()) == [0] * 20 + [1]


def test_a_long_base64_picture_is_read_over_http_and_on_the_stream(server):
    message = json.dumps({"image": base64.encodebytes(jpeg(CALM).ljust(4 * MB, b"\0")).decode()})
    assert server.http.post("/v1/images", content=message).json()["faces"]
    with server.stream(server.session()) as stream:
        assert exchange(stream, message)["faces"]


@pytest.mark.parametrize(
    "framing", ["Content-Length: 10\r\n\r\n{}", "Transfer-Encoding: chunked\r\n\r\na\r\n{}\r\n0\r\n\r\n"]
)
def test_an_offer_of_http2_is_ignored_and_the_body_is_read(server, framing):
    offer = (
        "Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAMAAABkAAQCAAAAAAIAAAAA\r\n"
    )
    request = f"POST /v1/sessions HTTP/1.1\r\nHost: localhost\r\n{offer}" + framing.format('{"fps": 7}')
    with server.connect() as connection:
        for _ in range(2):
            connection.sendall(request.encode())
            reply = http.client.HTTPResponse(connection)
            reply.begin()
            assert (reply.status, json.load(reply)["fps"]) == (201, 7)


def test_pipelined_requests_are_answered_in_order(server):
    ask = "GET /healthz HTTP/1.1\r\nHost: localhost\r\nX-Request-ID: n{}\r\n{}\r\n".format
    with server.connect() as connection:
        connection.sendall("".join(ask(n, "Connection: close\r\n" * (n == 49)) for n in range(50)).encode())
        answered = re.findall(rb"x-request-id: n(\d+)", connection.makefile("rb").read())
    assert list(map(int, answered)) == list(range(50))


@pytest.mark.parametrize(
    "request_text",
    [
        b"GET /openapi.json HTTP/1.1\r\nHost: localhost\r\n\r\n",
        b"POST /v1/images HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1\r\n\r\nx",
    ],
    ids=["get", "post"],
)
def test_requests_that_are_sent_ahead_and_never_read_do_not_pile_up(narrow, request_text):
    narrow.http.get("/openapi.json")
    process = psutil.Process(narrow.process.pid)
    before = process.memory_info().rss
    with narrow.connect(receive_buffer=1024) as connection:
        connection.settimeout(1)
        with pytest.raises((TimeoutError, ConnectionError)):
            connection.sendall(request_text * (100 * MB // len(request_text)))
        # The server holds 4 MiB at most, but copies of that as it grows can leave 20 MB with the allocator.
        assert process.memory_info().rss - before < 40 * MB


def test_a_crowd_that_is_applied_on_a_thread_gets_the_same_results(any_server, analyzer):
    places = [(80 + 160 * column, 60 + 120 * row) for column in range(4) for row in range(4)]
    image = encode(scene(*(face(CALM, x, y, width=56) for x, y in places)))
    session, local = any_server.session(max_faces=16, fps=30), analyzer.session(max_faces=16, fps=30)
    for _ in range(3):
        served = any_server.frame(session, image).json()
        assert len(served["faces"]) == 16
        assert served == local.frame(image).to_dict()
