"""How sources are named and read, and which of their frames are looked at."""

import subprocess
import threading
import time
from contextlib import closing
from itertools import islice

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mien.commands.watch.feed import Feed
from mien.commands.watch.local import read_webcam
from mien.commands.watch.packets import Packet, SourceError
from mien.commands.watch.sources import parse_sources
from mien.commands.watch.stillness import EmptyScene
from mien.commands.watch.streams import read_stream
from mien.commands.watch.stuck import StuckPicture
from mien.commands.watch.timeline import CaptureClock, Timeline
from mien.errors import InvalidRequestError
from tests.faces import CALM, SMILING, face, jpeg, scene, write_video
from tests.processes import free_port, require
from tests.watching import LOGIN, MjpegCamera, RtspCamera, takes


@pytest.fixture(scope="module")
def mjpeg():
    with MjpegCamera(fps=100) as camera:
        yield camera


def read(url, count=3):
    """The times of the first pictures."""
    with closing(read_stream(url, Timeline(), threading.Event(), timeout_s=20)) as packets:
        pictures = ((packet.timestamp_ms, packet.decode()) for packet in packets if packet)
        shapes = ((time_ms, picture.grey().shape) for time_ms, picture in pictures if picture)
        return [time_ms for time_ms, shape in islice(shapes, count) if shape == (240, 320)]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("0", "0"),
        ("door=rtsp://admin:hunter2@cam/live", "door"),
        ("RTSP://admin:p@ss@cam:554/live#hunter2", "rtsp://cam:554/live"),
        ("rtsp://a:b@cam/realmonitor?channel=2&subtype=1", "rtsp://cam/realmonitor?channel=2&subtype=1"),
        ("http://cam/video.cgi?user=admin&pwd=hunter@2&channel=hunter2", "http://cam/video.cgi"),
        ("rtsp://cam/user=admin_password=hunter2_channel=1.sdp", "rtsp://cam/user"),
        ("https://hunter2@[::1]:8443/video;token", "https://[::1]:8443/video"),
    ],
)
def test_a_sources_name_holds_no_secret(text, name):
    assert [source.name for source in parse_sources([text, text])] == [name, f"{name}#2"]


@given(
    st.sampled_from(["rtsp://", "http://", "rtsp:/", "ftp://", "", "door=", "door=https://"]),
    st.lists(st.sampled_from([*"/?#@:=&[]% \n℀é", "8", "hunter2"]), max_size=5).map("".join),
    st.sampled_from(["admin:{}@cam/live", "cam/live?password={}", "admin:{0}@cam:554/?key={0}"]),
)
def test_however_a_password_is_typed_it_is_not_shown(scheme, password, form):
    try:
        shown = repr(parse_sources([scheme + form.format(f"hunter2{password}hunter2")]))
    except InvalidRequestError as error:
        shown = str(error)
    assert "hunter2" not in shown


@pytest.mark.parametrize(
    "part",
    [
        "--frame\r\nContent-Type: image/jpeg\r\n\r\n",
        "\r\n--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {}\r\nX-Timestamp: 1.5\r\n\r\n",
        "--frame\nContent-type: image/jpeg\nContent-length: {}\n\n",
        "frame\r\nContent-Type: image/jpeg\r\nContent-Length: {}\r\n\r\n",
        "--frame\r\nContent-Length: {}\r\n\r\n",
        "",
    ],
)
def test_motion_jpeg_is_read_as_cameras_write_it(mjpeg, part):
    mjpeg.order(part=part)
    assert len(read(mjpeg.url)) == 3


@pytest.mark.parametrize("suffix", ["mp4", "ts"])
def test_a_recording_on_a_web_server_is_played_once_at_its_own_pace(mjpeg, suffix):
    write_video(mjpeg.folder / f"clip.{suffix}", takes(CALM) * 2)
    began_s = time.monotonic()
    assert 12 <= len(read(f"{mjpeg.origin}/clip.{suffix}", count=100)) <= 14
    assert time.monotonic() - began_s > 0.4


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{}\n#EXT-X-ENDLIST\n"),
        ("list.ffconcat", "ffconcat version 1.0\nfile '{}'\n"),
        ("moved", None),
    ],
)
def test_a_stream_that_names_a_file_or_a_playlists_url_opens_neither(mjpeg, tmp_path, name, text):
    private = write_video(tmp_path / "private.ts", takes(SMILING))
    (mjpeg.folder / "other.ts").write_bytes(private.read_bytes())
    for target in [private.as_uri(), *(["other.ts", f"{mjpeg.origin}/other.ts"] if text else [])]:
        mjpeg.order(location=target)
        (mjpeg.folder / name).write_text((text or "").format(target))
        with pytest.raises(SourceError, match="no video stream"):
            read(f"{mjpeg.origin}/{name}")
    assert not any("other.ts" in request["path"] for request in mjpeg.requests())


def test_a_snapshot_is_no_stream(mjpeg):
    (mjpeg.folder / "snapshot.jpg").write_bytes(jpeg(CALM))
    with pytest.raises(SourceError, match="no video stream"):
        read(f"{mjpeg.origin}/snapshot.jpg")


def test_a_cameras_certificate_is_checked(tmp_path, monkeypatch):
    both, port = tmp_path / "camera.pem", free_port()
    request = [
        "req",
        "-x509",
        "-newkey",
        "ec",
        "-pkeyopt",
        "ec_paramgen_curve:P-256",
        "-nodes",
        "-subj",
        "/CN=localhost",
    ]
    subprocess.run([require("openssl"), *request, "-keyout", both, "-out", both], check=True)
    tls = {"rtspEncryption": "optional", "rtspsAddress": f"127.0.0.1:{port}"}
    with (
        MjpegCamera(certificate=str(both)) as https,
        RtspCamera(rtspServerKey=str(both), rtspServerCert=str(both), **tls),
    ):
        urls = f"https://{LOGIN}@localhost:{https.port}/video", f"rtsps://{LOGIN}@localhost:{port}/door"
        for url in urls:
            with pytest.raises(SourceError, match="SSL_CERT_FILE"):
                read(url)
        monkeypatch.setenv("SSL_CERT_FILE", str(both))
        assert [len(read(url)) for url in urls] == [3, 3]
        with pytest.raises(SourceError, match="TLS failed"):
            read(urls[0].replace("localhost", "127.0.0.1"))


def test_a_webcam_is_read_until_it_stops(tmp_path, monkeypatch):
    devices, capture = {2: write_video(tmp_path / "webcam.mp4", takes(CALM))}, cv2.VideoCapture
    monkeypatch.setattr(cv2, "VideoCapture", lambda number: capture(str(devices.get(number, tmp_path))))
    packets = read_webcam(2, Timeline())
    assert [packet.decode().grey().shape for packet in islice(packets, 7)] == [(240, 320)] * 7
    with pytest.raises(SourceError, match="stopped"):
        next(packets)
    with pytest.raises(SourceError, match="no such webcam"):
        next(read_webcam(3, Timeline()))


def backlog(keys, step_ms=100):
    """The numbers of the packets that a feed holds once all have arrived."""
    packets = (Packet(step_ms * index, index, key == "K") for index, key in enumerate(keys))
    feed = Feed(lambda _: packets, timeout_s=None, sample_fps=None)
    feed.wait_closed(30)
    return [packet.decode for packet in feed.take()]


def test_a_reader_that_is_behind_gets_the_newest_frame_and_what_that_needs():
    assert backlog("KKKKK") == [4]
    assert backlog("K......K......K..") == [14, 15, 16]
    assert backlog("K.K.") == [0, 1, 2, 3]


@pytest.mark.parametrize(("camera_fps", "taken"), [(10, 50), (30, 17)])
def test_sampling_keeps_its_rate_through_jitter(camera_fps, taken):
    times = 1000 * np.arange(50) / camera_fps + np.random.default_rng(0).uniform(0, 10, 50)
    feed = Feed(lambda _: (each for each in ()), timeout_s=None, sample_fps=10)
    feed.wait_closed(30)
    count = 0
    for time_ms in times:
        feed._add(Packet(time_ms, None))
        count += bool(feed.take())
    assert count == taken


@pytest.mark.parametrize("rate", [0.999, 1, 1.001])
def test_capture_times_are_even_and_do_not_drift(rate):
    clock, taken = CaptureClock(), 100.0 * np.arange(5000)
    arrived = np.maximum.accumulate(taken + np.random.default_rng(0).exponential(30, len(taken)))
    times = np.array(
        [clock.time_of(9e6 + rate * a, arrived_ms=b) for a, b in zip(taken, arrived, strict=True)]
    )
    assert np.abs(times - taken)[50:].max() < 40
    assert np.diff(times).std() < np.diff(arrived).std() / 5


@given(st.lists(st.tuples(st.none() | st.floats(-1e9, 1e9), st.integers(0, 5000))))
def test_whatever_a_camera_stamps_time_runs_forwards_and_keeps_up(frames):
    clock, arrived_ms, last_ms = CaptureClock(), 0, 0
    for stamp_ms, waited_ms in frames:
        arrived_ms += waited_ms
        time_ms = clock.time_of(stamp_ms, arrived_ms=arrived_ms)
        assert max(last_ms, arrived_ms - 2000) <= time_ms <= arrived_ms
        last_ms = time_ms


STILL = [pixels[..., 1].copy() for pixels in takes(CALM)]
MOVED = np.roll(STILL[0], 5, axis=1)


@pytest.mark.parametrize(
    ("picture_at", "is_stuck"),
    [
        pytest.param(lambda _: STILL[0], True, id="one picture"),
        pytest.param(lambda second: STILL[second % 4], True, id="refined after each key frame"),
        pytest.param(lambda second: STILL[second // 4 % 7], False, id="noise in key frames alone"),
        pytest.param(lambda second: MOVED if second % 4 == 2 else STILL[0], False, id="a loop"),
        pytest.param(lambda _: np.zeros_like(MOVED), False, id="darkness"),
    ],
)
def test_only_a_repeated_picture_is_stuck(picture_at, is_stuck):
    stuck, verdicts = StuckPicture(after_s=30), []
    for second in range(60):
        stuck.see(picture_at(second), 1000 * second, is_key=second % 4 == 0)
        verdicts.append(stuck.is_stuck)
    assert verdicts == [is_stuck and second >= 32 for second in range(60)]


def test_an_empty_room_is_searched_only_after_movement_and_now_and_then():
    room, empty = EmptyScene(), [pixels[..., 1].copy() for pixels in takes(None)]
    small_face = scene(face(CALM, 40, 40, width=12), size=(320, 240))[..., 1].copy()
    pictures = [empty[half % 7] if half < 70 else small_face for half in range(80)]
    looks = [half / 2 for half, grey in enumerate(pictures) if room.needs_a_look(grey, 500 * half)]
    assert looks == [0, 0.5, 1, 31.5, 32, 32.5, 35, 35.5, 36]
