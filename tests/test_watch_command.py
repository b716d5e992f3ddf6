"""`mien watch` against real cameras, receivers and servers, each of which fails in turn."""

import base64
import os
import re
import runpy
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import pytest
from standardwebhooks import Webhook

from mien.commands.watch.engines import on_server
from mien.commands.watch.options import WatchChoices
from mien.commands.watch.sources import parse_sources
from mien.commands.watch.watcher import Watcher
from tests.commands import fork_mien, start_mien
from tests.faces import CALM, SMILING, story, write_video
from tests.processes import PATIENCE_S, Server, clean_environment, free_port, wait_until
from tests.watching import MjpegCamera, Receiver, RtspCamera, Watch, check_pairs

SECRET = "whsec_" + base64.b64encode(bytes(range(32))).decode()
BOTH = ("rtsp", "mjpeg")


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """At 5 fps: nobody, calm from 0.6 s, and smiling from 1.2 s until the last frame, at 4 s."""
    frames = [frame[::2, ::2] for frame in story((None, 3), (CALM, 3), (SMILING, 15))]
    return write_video(tmp_path_factory.mktemp("watch") / "clip.mp4", frames, times_ms=range(0, 4001, 200))


def named(rtsp, mjpeg):
    return f"rtsp={rtsp.url}", f"mjpeg={mjpeg.url}?password=hunter2"


def test_cameras_and_the_receiver_are_killed_and_no_event_is_lost():
    with (
        RtspCamera() as rtsp,
        MjpegCamera() as mjpeg,
        Receiver() as receiver,
        Watch(*named(rtsp, mjpeg), "--webhook", receiver.url, webhook_secret=SECRET) as watch,
    ):
        assert [watch.next("expression_started", name)["label"] for name in BOTH] == ["joy", "joy"]
        wait_until(receiver.events)
        for process in (receiver, rtsp, mjpeg):
            process.kill()
        for name in BOTH:
            for kind in ("expression_ended", "face_lost", "source_lost"):
                watch.next(kind, name)
        wait_until(lambda: "is tried again" in watch.log())
        for process in (rtsp, mjpeg):
            process.start()
        for name in BOTH:
            watch.next("source_restored", name)
            assert watch.next("expression_started", name)["face_id"] == 2
        receiver.start()
        events = watch.end()

        assert receiver.events() == events
        for name in BOTH:
            own = [event["type"] for event in events if event["source"] == name]
            assert (own.count("source_lost"), own[-2:]) == (1, ["expression_ended", "face_lost"])
        for request in receiver.requests():
            assert Webhook(SECRET).verify(request["body"], request["headers"]) in events
            assert request["path"] == "/hooks/hunter2?token=hunter2"


def test_a_stuck_picture_is_lost_and_a_still_scene_is_not():
    with (
        RtspCamera() as rtsp,
        MjpegCamera() as mjpeg,
        Watch(*named(rtsp, mjpeg), "--timeout-s", PATIENCE_S, "--stuck-after-s", 1.5) as watch,
    ):
        for name in BOTH:
            watch.next("expression_started", name)
        time.sleep(2)
        assert "source_lost" not in [event["type"] for event in watch.events()]

        for camera in (rtsp, mjpeg):
            camera.stick(True)
        assert [watch.next("source_lost", name)["reason"] for name in BOTH] == ["the picture is stuck"] * 2
        for camera in (rtsp, mjpeg):
            camera.stick(False)
        for name in BOTH:
            watch.next("source_restored", name)
        watch.end(signal.SIGINT)


def test_a_silent_camera_is_lost():
    with RtspCamera() as rtsp, MjpegCamera() as mjpeg, Watch(*named(rtsp, mjpeg), "--timeout-s", 1) as watch:
        for name in BOTH:
            watch.next("face_found", name)
        with rtsp.paused(), mjpeg.paused():
            assert {watch.next("source_lost", name)["reason"] for name in BOTH} == {"no frame came for 1 s"}
        for name in BOTH:
            watch.next("source_restored", name)
        watch.end()


def test_the_server_is_killed_and_every_start_gets_its_end():
    with (
        Server(api_keys="hunter2-key-of-some-length") as server,
        MjpegCamera() as camera,
        Receiver() as receiver,
        Watch(
            *(camera.url, "--server", server.url, "--webhook", receiver.url),
            api_key="hunter2-key-of-some-length",
        ) as watch,
    ):
        first = watch.next("expression_started")
        assert first["source"] == f"http://127.0.0.1:{camera.port}/video"
        server.kill()
        assert watch.next("expression_ended")["face_id"] == 1
        assert watch.next("source_lost")["reason"] == "the server does not answer"
        server.start()
        watch.next("source_restored")
        second = watch.next("expression_started")
        assert second["face_id"] == 2 and second["timestamp_ms"] > first["timestamp_ms"]
        # Even a server that hangs does not keep the ends from being sent.
        with server.paused():
            assert watch.end() == receiver.events()


def test_a_server_that_has_lost_the_session_gets_a_new_one(server):
    options, events, sessions = WatchChoices(gestures=["smile"]), [], []
    new_session = on_server(server.url, "", "default", options.for_session())

    def noted_session():
        sessions.append(new_session())
        return sessions[-1]

    def smiles():
        return sum(event.type == "expression_started" for event in events)

    with MjpegCamera() as camera, ThreadPoolExecutor() as pool:
        watcher = Watcher(*parse_sources([camera.url]), options, noted_session, events.append)
        running = pool.submit(watcher.run)
        try:
            wait_until(smiles)
            server.http.delete(f"/v1/sessions/{sessions[0].id}")
            wait_until(lambda: smiles() == 2)
            assert sessions[1].summary().options.gestures == ["smile"]
        finally:
            watcher.stop()
        running.result()
    check_pairs([event.to_dict() for event in events])
    assert {event.face_id for event in events} == {1, 2}
    assert server.http.get(f"/v1/sessions/{sessions[1].id}").status_code == 404


def test_a_receiver_that_hangs_delays_no_frame_and_is_told_what_it_missed():
    with (
        MjpegCamera() as camera,
        Receiver(hold=True) as receiver,
        Watch(camera.url, "--webhook", receiver.url, "--webhook-queue", 2) as watch,
    ):
        watch.next("expression_started")
        wait_until(receiver.requests)
        camera.show(None)
        watch.next("face_lost")
        camera.show(SMILING)
        watch.next("expression_started")
        receiver.order(hold=False)
        wait_until(lambda: len(receiver.events()) >= 5)
        printed = watch.end(status=1)
        found, dropped, *rest = receiver.events()
        assert dropped["types"] == {"expression_started": 1, "expression_ended": 1}
        assert [found, *rest] == [printed[0], *printed[3:]]
        assert "missed 2 events" in watch.log()


def test_a_file_is_played_at_its_own_pace_and_its_events_carry_its_time(clip, server):
    began = datetime.now(UTC)
    with Watch(clip) as local, Watch("--server", server.url, watch_sources=clip) as remote:
        for events in (local.end(None), remote.end(None)):
            # On a busy machine frames are skipped, and a long gap would end the face and find it again.
            (found, *_, lost), started = events, next(each for each in events if each["label"])
            assert list(started) == [
                "type",
                "face_id",
                "label",
                "timestamp_ms",
                "confidence",
                "source",
                "time",
            ]
            assert (started["label"], started["source"]) == ("joy", str(clip))
            assert started["timestamp_ms"] in range(1200, 4001, 200)
            assert (lost["type"], lost["timestamp_ms"]) == ("face_lost", 4000)
            first, last = (datetime.fromisoformat(event["time"]) for event in (found, lost))
            assert began < first < last < datetime.now(UTC)
            played_ms = lost["timestamp_ms"] - found["timestamp_ms"]
            assert 1000 * (last - first).total_seconds() == pytest.approx(played_ms, abs=100)


def test_readable_lines_and_a_reader_that_leaves():
    with MjpegCamera() as camera:
        command = [sys.executable, "-m", "mien", "watch", f"door={camera.url}"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as watch:
            try:
                assert watch.stdout.readline().endswith("  door  face 1 found\n")
                assert "  door  face 1: joy started (" in watch.stdout.readline()
                watch.stdout.close()
                camera.show(None)
                assert watch.wait(PATIENCE_S) == 0
                assert watch.stderr.read() == "Watching door. Ctrl-C stops.\n"
            finally:
                watch.kill()


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="It needs a device that is always full")
def test_a_full_disk_is_named(tmp_path):
    files = {"stdout": Path("/dev/full"), "stderr": tmp_path / "log"}
    with MjpegCamera() as camera:
        watch = start_mien(
            ["watch", camera.url, "--json"], cwd=tmp_path, environment=clean_environment(), **files
        )
        try:
            assert watch.wait(PATIENCE_S) == 1
        finally:
            watch.kill()
    assert (
        files["stderr"].read_text().endswith("Standard output cannot be written: No space left on device.\n")
    )


def test_a_stalled_reader_holds_up_neither_the_webhook_nor_a_stop():
    unread, stalled = os.pipe()
    os.set_blocking(stalled, False)
    with suppress(BlockingIOError):
        while os.write(stalled, bytes(4096)):
            pass
    os.set_blocking(stalled, True)
    with MjpegCamera() as camera, Receiver() as receiver:
        command = [sys.executable, "-m", "mien", "watch", camera.url, "--webhook", receiver.url]
        with subprocess.Popen(command, stdout=stalled, stderr=stalled) as watch:
            try:
                wait_until(lambda: len(receiver.events()) >= 2)
                watch.terminate()
                assert watch.wait(PATIENCE_S) == 1
            finally:
                watch.kill()
                os.close(unread)
                os.close(stalled)
        assert [event["type"] for event in receiver.events()[-2:]] == ["expression_ended", "face_lost"]


def test_a_recording_on_a_web_server_is_not_played_again_whatever_befalls_it():
    with MjpegCamera(sending="chunked") as server:
        times_ms = [*range(0, 600, 100), *range(1000, 1600, 100)]
        frames = [story((SMILING, 1))[0]] * len(times_ms)
        whole = write_video(server.folder / "held.mkv", frames, "mjpeg", times_ms, pixel_format="yuvj420p")
        data = write_video(
            whole.with_name("cut.mp4"), story((SMILING, 30)), movflags="faststart"
        ).read_bytes()
        whole.with_name("cut.mp4").write_bytes(data[: len(data) * 3 // 4])
        sources = [f"{name[:-4]}={server.origin}/{name}" for name in ("held.mkv", "cut.mp4")]
        with Watch(*sources, "--timeout-s", 0.2, "--stuck-after-s", 0.2) as watch:
            events = [(event["source"], event["type"]) for event in watch.end(None, status=1)]
    assert [events.count((name, "face_found")) for name in ("held", "cut")] == [1, 1]
    assert [source for source, kind in events if kind == "source_lost"] == ["cut"]


def test_the_guides_receiver_gets_the_events(clip):
    guide, port = (Path(__file__).parent.parent / "docs/watch.md").read_text("utf-8"), free_port()
    code = re.search(r"```python\n(.*?)```", guide, re.DOTALL)[1].replace("9000", str(port))
    environment = clean_environment(webhook_secret=SECRET)
    with subprocess.Popen(
        [sys.executable, "-uc", code], env=environment, stdout=subprocess.PIPE, text=True
    ) as receiver:
        try:
            done = fork_mien(
                "watch", clip, "--webhook", f"http://127.0.0.1:{port}/events", webhook_secret=SECRET
            )
        finally:
            receiver.kill()
        assert (done.returncode, receiver.stdout.read().splitlines()[1]) == (0, "expression_started joy")


def test_when_no_source_can_work_the_command_says_why_and_ends(tmp_path):
    (notes := tmp_path / "notes.txt").write_text("Not a video.")
    with (
        RtspCamera() as rtsp,
        MjpegCamera() as mjpeg,
        Watch(*(each.replace("%2Fx", "") for each in named(rtsp, mjpeg)), f"notes={notes}") as watch,
    ):
        reasons = {event["source"]: event["reason"] for event in watch.end(None, status=1)}
        assert reasons["rtsp"] == reasons["mjpeg"] == "the camera refused the user name or password"
        assert "Cannot watch notes: This is not a video" in watch.log()


def test_a_wrong_server_is_refused_at_the_start(clip):
    done = fork_mien("watch", clip, "--server", address := f"http://127.0.0.1:{free_port()}")
    assert (done.returncode, done.stdout, done.stderr) == (
        1,
        "",
        f"mien: No mien server answers at {address}.\n",
    )


def test_the_webcam_example_gives_a_file_its_own_time(tmp_path, monkeypatch, capsys):
    slow = write_video(tmp_path / "slow.mp4", story((CALM, 8), (SMILING, 4)), times_ms=range(0, 12_000, 1000))
    monkeypatch.setattr(sys, "argv", ["webcam.py", str(slow)])
    runpy.run_path(str(Path(__file__).parent.parent / "examples/webcam.py"))
    assert "8.00 s: face 1 expression_started joy" in capsys.readouterr().out


def test_someone_who_comes_back_to_an_empty_room_keeps_their_number():
    with MjpegCamera(CALM) as camera, Watch(camera.url) as watch:
        watch.next("face_found")
        camera.show(None)
        watch.next("face_lost")
        time.sleep(1.5)
        camera.show(CALM)
        assert watch.next("face_found")["face_id"] == 1
        watch.end()
