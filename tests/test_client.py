"""The clients, against real servers."""

import asyncio
import contextlib
import socket
import threading
from concurrent.futures import CancelledError

import httpx
import pytest
import uvloop
from PIL import Image

import mien
from mien.errors import (
    InvalidImageError,
    ModelNotFoundError,
    NoFaceError,
    OutOfOrderError,
    SessionNotFoundError,
    TooLargeError,
    UnauthorizedError,
    UnreachableError,
)
from tests.faces import CALM, SMILING, encode, face, jpeg, scene, story
from tests.javascript import LossyLink
from tests.processes import PATIENCE_S, Server, free_port
from tests.studies import write_recording

FRAMES = [encode(frame) for frame in story((CALM, 8), (SMILING, 12))]


@contextlib.contextmanager
def losing_replies(port, lost):
    """A relay that cuts the connection in place of passing on each reply that holds one of `lost`."""

    def pump(source, target):
        with contextlib.suppress(OSError):
            while (data := source.recv(2**16)) and not any(
                mark in data and not lost.remove(mark) for mark in lost[:]
            ):
                target.sendall(data)
        for end in (source, target):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def serve():
        with contextlib.suppress(OSError):
            while True:
                near = sockets.enter_context(listener.accept()[0])
                far = sockets.enter_context(socket.create_connection(("127.0.0.1", port)))
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=pump, args=ends, daemon=True).start()

    with contextlib.ExitStack() as sockets, socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"


def test_the_client_and_the_analyzer_agree(analyzer, server, tmp_path):
    (tmp_path / "face.jpg").write_bytes(jpeg(SMILING))
    pixels, local = scene(face(SMILING)), analyzer.session(fps=25)
    with mien.Client(server.url, jpeg_quality=None) as client, client.session(fps=25) as remote:
        assert client.image(tmp_path / "face.jpg") == analyzer.image(str(tmp_path / "face.jpg"))
        assert client.image(pixels, color="rgb") == analyzer.image(pixels, color="rgb")
        assert remote.set_baseline(jpeg(CALM)) == local.set_baseline(jpeg(CALM))
        assert [remote.frame(frame) for frame in FRAMES] == [local.frame(frame) for frame in FRAMES]
        assert remote.summary().faces == local.summary().faces
        assert [model.name for model in client.models()] == ["default", "lbp", "daf"]


def test_a_lost_reply_neither_loses_nor_doubles_its_frame(analyzer, server):
    lost, local = [b'{"seq":3,', b'{"seq":11,'], analyzer.session(fps=25)
    with (
        losing_replies(server.port, lost) as url,
        mien.Client(url) as client,
        client.session(fps=25) as session,
    ):
        assert [session.frame(frame) for frame in FRAMES] == [local.frame(frame) for frame in FRAMES]
        assert (session.summary().frame_count, lost) == (len(FRAMES), [])


def test_a_video_and_its_baseline_give_the_same_on_a_server(analyzer, server, tmp_path):
    video = write_recording(tmp_path / "a.mp4", (CALM, 3), (SMILING, 5))
    rest, photo = write_recording(tmp_path / "rest.mp4", (CALM, 3)), Image.fromarray(scene(face(CALM)))
    with mien.Client(server.url, jpeg_quality=None) as client, video.open("rb") as file:
        for baseline in (rest, photo):
            result = client.video(file, baseline_from=baseline)
            assert result == analyzer.video(file, baseline_from=baseline)
            assert result.frames[0].faces[0].baseline == "given"
        assert client.image(photo, baseline_from=rest) == analyzer.image(photo, baseline_from=rest)
        for reader in (client, analyzer):
            with pytest.raises(NoFaceError):
                reader.video(video, baseline_from=jpeg())
            with pytest.raises(InvalidImageError):
                reader.image(None)


def test_a_videos_answer_that_breaks_off_goes_on_at_the_next_frame(analyzer, server, tmp_path):
    video, lost = write_recording(tmp_path / "a.mp4", (CALM, 10), (SMILING, 10)), [b'{"summary"']
    with losing_replies(server.port, lost) as url, mien.Client(url) as client:
        client.models()
        # The relay looks for the summary, which it would not see if that were compressed.
        client._inner._connection.http.headers["Accept-Encoding"] = "identity"
        with client.open_video(video) as analysis:
            assert list(analysis) == analyzer.video(video).frames
            assert (analysis.summary().frame_count, lost) == (20, [])


def test_a_videos_results_up_to_its_error_are_all_given(analyzer, tmp_path):
    frames = analyzer.video(write_recording(tmp_path / "a.mp4", (CALM, 3))).frames
    lines = [
        *(frame.to_json() for frame in frames),
        b'{"error":{"code":"too_large","detail":"Too long."}}',
        b"",
    ]
    given = []
    with mien.Client() as client:
        # All in one piece, as when the reader is behind.
        client._inner._connection.http = httpx.AsyncClient(
            base_url=client._inner.url,
            transport=httpx.MockTransport(lambda _: httpx.Response(200, content=b"\n".join(lines))),
        )
        with pytest.raises(TooLargeError), client.open_video(b"video") as analysis:
            given += analysis
    assert given == frames


def test_a_session_carries_on_through_a_restart_and_in_another_client(redis_server):
    with Server(redis_url=redis_server.url, api_keys="secret", max_image_bytes=100_000) as server:
        client = mien.Client(server.url, api_key="secret", patience_s=PATIENCE_S)
        with client, client.session() as session:
            session.frame(FRAMES[0])
            server.kill()
            restart = threading.Thread(target=server.start)
            restart.start()
            assert session.frame(FRAMES[1]).seq == 1
            restart.join()
            with pytest.raises(TooLargeError):
                session.frame(bytes(200_000))
        with mien.Client(server.url, api_key=session.token) as client:
            assert client.resume(session.id).frame(FRAMES[2]).seq == 2
            with pytest.raises(UnauthorizedError):
                client.session()


def test_refusals_are_typed_and_the_session_goes_on(server):
    with mien.Client(server.url) as client:
        session = client.session()
        session.frame(FRAMES[0], timestamp_ms=500)
        with pytest.raises(InvalidImageError):
            session.frame(b"hello")
        with pytest.raises(OutOfOrderError) as refused:
            session.frame(FRAMES[1], timestamp_ms=400)
        assert refused.value.last_timestamp_ms == 500
        assert session.frame(FRAMES[1]).timestamp_ms > 500
        session.delete()
        with pytest.raises(SessionNotFoundError):
            session.frame(FRAMES[2])
    with mien.Client(server.url, model="nothing") as client, pytest.raises(ModelNotFoundError):
        client.image(FRAMES[0])


def test_no_server_is_a_clear_error():
    with mien.Client(f"http://127.0.0.1:{free_port()}") as client, pytest.raises(UnreachableError):
        client.models()


@pytest.mark.parametrize("run", [asyncio.run, uvloop.run], ids=["asyncio", "uvloop"])
def test_the_async_client_keeps_concurrent_frames_in_order(server, run):
    async def send_all():
        async with mien.AsyncClient(server.url) as client, await client.session() as session:
            return await asyncio.gather(*map(session.frame, FRAMES))

    results = run(send_all())
    assert ([result.seq for result in results], results[-1].verdict.label) == (list(range(20)), "joy")


def test_a_slow_uplink_holds_back_no_result_and_closing_cancels_what_is_left(server):
    padded = jpeg(CALM) + bytes(2**20)
    with LossyLink(server, most_bytes=1.5 * len(padded)) as link:
        with mien.Client(link.url, patience_s=0) as client:
            session = client.session()
            first, *_, last = (session.submit(padded) for _ in range(24))
            assert first.result(PATIENCE_S).faces
        with pytest.raises(CancelledError):
            last.result(0)


def test_a_finish_or_a_frame_may_follow_frames_whose_results_have_not_been_asked_for(server):
    with mien.Client(server.url) as client:
        session = client.session(fps=25)
        submitted = [session.submit(frame) for frame in FRAMES]
        assert [event.type for event in session.finish()] == ["expression_ended", "face_lost"]
        assert all(each.done() for each in submitted)

        results = session.frames(FRAMES[:4])
        next(results)
        assert session.submit(FRAMES[4]).result(PATIENCE_S).faces
        assert len(list(results)) == 3


def test_sessions_that_are_dropped_unclosed_give_their_streams_back():
    with Server(max_streams=2) as server, mien.Client(server.url, patience_s=5) as client:
        for _ in range(5):
            assert client.session().frame(jpeg(CALM)).faces
