"""How sources are named and read, and which of their frames are looked at."""

import ssl
import subprocess
import threading
from contextlib import closing
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mien.commands.watch import feed as feeds
from mien.commands.watch import local
from mien.commands.watch.certificates import trusted_file
from mien.commands.watch.clocks import CaptureClock, SourceClock
from mien.commands.watch.feed import Feed
from mien.commands.watch.local import read_webcam
from mien.commands.watch.options import WatchChoices
from mien.commands.watch.output import Output
from mien.commands.watch.packets import Packet, SourceError
from mien.commands.watch.run import WatchRequest, run
from mien.commands.watch.sources import parse_sources
from mien.commands.watch.streams import Stream
from mien.commands.watch.stuck import StuckPicture
from mien.errors import InvalidRequestError
from tests.faces import CALM, SMILING, jpeg, write_video
from tests.processes import PATIENCE_S, free_port, require
from tests.watching import LOGIN, MjpegCamera, RtspCamera, fussy, takes


@pytest.fixture(scope="module")
def web_camera():
    with MjpegCamera(fps=100) as camera:
        yield camera


@pytest.fixture
def mjpeg(web_camera):
    web_camera.order(part=None, text_after=None, digest=None, sending=None)
    return web_camera


@pytest.fixture(scope="module")
def rtsp():
    with RtspCamera(fps=30, transports=["tcp", "udp"]) as camera:
        yield camera


def read(url, count=3):
    """The times of the first pictures."""
    with closing(Stream(url, SourceClock(), timeout_s=PATIENCE_S).read(threading.Event())) as packets:
        pictures = (
            (packet.timestamp_ms, packet.decode()) for packet in packets if isinstance(packet, Packet)
        )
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


@pytest.mark.parametrize("text_after", [0, 3])
def test_text_between_the_pictures_of_motion_jpeg_is_passed_over(mjpeg, text_after):
    mjpeg.order(text_after=text_after)
    assert len(read(mjpeg.url, count=12)) == 12


@pytest.mark.parametrize("digest", ["MD5", "SHA-256"])
def test_a_camera_may_ask_for_a_digest_of_the_password(mjpeg, digest):
    mjpeg.order(digest=digest)
    assert len(read(mjpeg.url)) == 3
    with pytest.raises(SourceError, match="password"):
        read(mjpeg.url.replace("hunter2", "hunter3"))


@pytest.mark.parametrize(
    ("refused", "status"), [(rb"sound", 404), (rb"sound", 461), (rb"/TCP", 461), (rb"/TCP", 400)]
)
def test_an_rtsp_camera_may_refuse_its_sound_or_tcp(rtsp, refused, status):
    with fussy(rtsp, refused, status) as url:
        assert len(read(url)) == 3


def test_a_server_that_offers_only_udp_is_read():
    with RtspCamera(fps=30, transports=["udp"]) as camera:
        assert len(read(camera.url)) == 3


def test_udp_that_does_not_get_through_is_named(rtsp, monkeypatch):
    monkeypatch.setattr(feeds, "CONNECTING_S", 0)
    with fussy(rtsp, rb"/TCP", 461, udp_to=free_port() & ~1) as url:
        feed = Feed(Stream(url, SourceClock(), timeout_s=2.5).read, timeout_s=2, sample_fps=None)
        with pytest.raises(SourceError, match="only UDP"):
            feed.take()


def test_a_camera_that_refuses_every_transport_is_said_to(rtsp):
    with fussy(rtsp, rb"", 461) as url, pytest.raises(SourceError, match="over TCP or UDP"):
        read(url)


@pytest.mark.parametrize("sending", [None, "chunked"])
@pytest.mark.parametrize(
    ("name", "muxing"),
    [
        ("index-last.mp4", {}),
        ("index-first.mp4", {"movflags": "faststart"}),
        ("fragments.mp4", {"movflags": "frag_keyframe+empty_moov"}),
        ("clip.ts", {}),
        ("clip.mkv", {}),
    ],
)
def test_a_recording_on_a_web_server_is_played_once_at_its_own_pace(mjpeg, name, muxing, sending):
    # Noise makes it larger than the megabyte that FFmpeg keeps of a stream that cannot seek.
    noise = np.random.default_rng(0).integers(0, 256, (10, 240, 320, 3), np.uint8)
    video = write_video(mjpeg.folder / name, noise, x264="qp=1", **muxing)
    assert video.stat().st_size > 1_300_000
    mjpeg.order(sending=sending)
    times = read(f"{mjpeg.origin}/{name}", count=100)
    # The decoder holds the last two pictures back.
    assert len(times) >= 8 and times[-1] - times[0] > 150


def test_a_live_stream_that_states_no_length_is_not_taken_for_a_recording(mjpeg):
    write_video(
        mjpeg.folder / "live.mp4", takes(CALM) * 9, x264="keyint=3", movflags="frag_keyframe+empty_moov"
    )
    stream = Stream(f"{mjpeg.origin}/live.mp4", SourceClock(), timeout_s=PATIENCE_S)
    for sending in ("live", "chunked"):
        mjpeg.order(sending=sending)
        with pytest.raises(SourceError, match="the stream ended"):
            list(stream.read(threading.Event()))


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
    both, der, port = tmp_path / "camera.pem", tmp_path / "camera.cer", free_port()
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"
    subprocess.run([require("openssl"), *request.split(), "-keyout", both, "-out", both], check=True)
    subprocess.run(["openssl", "x509", "-in", both, "-outform", "der", "-out", der], check=True)
    tls = {"rtspEncryption": "optional", "rtspsAddress": f"127.0.0.1:{port}"}
    with (
        MjpegCamera(certificate=str(both), fps=100) as https,
        RtspCamera(rtspServerKey=str(both), rtspServerCert=str(both), fps=30, **tls),
    ):
        urls = f"https://{LOGIN}@localhost:{https.port}/video", f"rtsps://{LOGIN}@localhost:{port}/door"
        for url in urls:
            with pytest.raises(SourceError, match=r"not trusted.*MIEN_CAMERA_CA_FILE"):
                read(url)
        for url, file in zip(urls, (both, der), strict=True):
            monkeypatch.setenv("MIEN_CAMERA_CA_FILE", str(file))
            assert len(read(url)) == 3
            with pytest.raises(SourceError, match="for another name"):
                read(url.replace("localhost", "127.0.0.1"))
    if system := ssl.get_default_verify_paths().cafile:
        assert Path(system).read_bytes() in Path(trusted_file()).read_bytes()


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "No such file"), ("", "no certificate"), ("Hi", "no cert")]
)
def test_a_file_of_certificates_that_cannot_be_used_is_named(tmp_path, monkeypatch, content, cause):
    monkeypatch.setenv("MIEN_CAMERA_CA_FILE", str(file := tmp_path / "camera.pem"))
    if content is not None:
        file.write_text(content)
    with pytest.raises(InvalidRequestError, match=f"MIEN_CAMERA_CA_FILE.*camera.pem.*{cause}"):
        trusted_file()


def test_a_webcam_waits_for_the_permission_that_only_the_main_thread_can_ask_for(
    tmp_path, monkeypatch, capfd
):
    """As on a Mac, whose user agrees after the third attempt."""
    device, capture, asked = write_video(tmp_path / "webcam.mp4", takes(CALM)), cv2.VideoCapture, []

    def on_a_mac(_):
        if len(asked) >= 3:
            return capture(str(device))
        if threading.current_thread() is threading.main_thread():
            asked.append(True)
        return capture()

    monkeypatch.setattr(cv2, "VideoCapture", on_a_mac)
    monkeypatch.setattr(local, "_PERMISSION_WAITS_S", 60)
    monkeypatch.setattr(local, "_ASK_EVERY_S", 0)
    # The command ends once the reader of its output has what it wanted.
    monkeypatch.setattr(Output, "is_closed", property(lambda _: "face_found" in "".join(said)))
    monkeypatch.setattr(Output, "emit", lambda _, event: said.append(event.type))
    said = []
    run(
        WatchRequest(
            sources=["0"], options=WatchChoices(), model="default", server=None, webhook=None, json=True
        )
    )
    assert said[0] == "face_found"
    assert "for permission to use webcam 0" in capfd.readouterr().err


def test_a_webcam_is_read_until_it_stops(tmp_path, monkeypatch):
    devices, capture = {2: write_video(tmp_path / "webcam.mp4", takes(CALM))}, cv2.VideoCapture
    monkeypatch.setattr(cv2, "VideoCapture", lambda number: capture(str(devices.get(number, tmp_path))))
    packets = read_webcam(2, SourceClock())
    assert [packet.decode().grey().shape for packet in islice(packets, 7)] == [(240, 320)] * 7
    with pytest.raises(SourceError, match="stopped"):
        next(packets)
    with pytest.raises(SourceError, match="no such webcam"):
        next(read_webcam(3, SourceClock()))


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
