"""Cameras, a webhook receiver and `mien watch` itself, as real processes on loopback."""

import base64
import contextlib
import functools
import hashlib
import itertools
import json
import re
import select
import signal
import socket
import socketserver
import sys
import threading
import time
from fractions import Fraction
from pathlib import Path
from urllib.parse import quote

import av
import cv2
import numpy as np
from skimage import data

from tests.commands import start_mien
from tests.faces import CALM, SMILING, encode, face, scene
from tests.processes import PATIENCE_S, Process, clean_environment, free_port, require, wait_until

PASSWORD = "hunter2@/x"
LOGIN = f"admin:{quote(PASSWORD, safe='')}"
CURTAIN, PANNING = "curtain", "panning"
"""Scenes with no face, but with movement: at one side, and of the whole of a cluttered picture."""
SMALL = (320, 240)
_AS_A_CAMERA = {"preset": "veryfast", "tune": "zerolatency", "sc_threshold": "0", "threads": "1"}
_ENDS = {"found": "lost", "started": "ended"}


@functools.cache
def takes(who, size=SMALL):
    """A few RGB frames of one scene, which differ as a sensor's do."""
    width, height = size
    faces = [face(who, width / 2, height / 2, width=0.35 * height)] if who in (CALM, SMILING) else []
    clean, noise = scene(*faces, size=size), np.random.default_rng(0).normal(0, 2, (7, height, width, 1))
    if who == CURTAIN:
        for index, added in enumerate(noise):
            added[:, : width * (index + 8) // 80] += 60
    if who == PANNING:
        table = cv2.resize(data.coffee(), size)
        clean = np.array([np.roll(table, width * index // 80, axis=1) for index in range(len(noise))])
    return list(np.clip(clean + noise, 0, 255).astype(np.uint8))


def lines_of(path):
    """Without a last one that is still being written."""
    return path.read_text().split("\n")[:-1] if path.exists() else []


def check_pairs(events):
    """Every start has one end, while its face is in view."""
    under_way = {}
    for event in (event for event in events if event.get("face_id")):
        subject, _, verb = event["type"].partition("_")
        who = event["source"], event["face_id"]
        key = (*who, subject, event["label"])
        if verb in _ENDS:
            assert key not in under_way, event
            assert subject == "face" or (*who, "face", None) in under_way, event
            under_way[key] = event
        else:
            assert under_way.pop(key)["timestamp_ms"] <= event["timestamp_ms"], event
            assert subject != "face" or not any(other[:2] == who for other in under_way), event
    assert not under_way


class _Program(Process):
    kind = ""

    def __init__(self, **orders):
        super().__init__()
        self._orders = {}
        self.order(**orders)

    def command(self):
        return [
            sys.executable,
            "-IS",
            Path(__file__).with_name("watch_programs.py"),
            self.kind,
            str(self.port),
        ]

    def order(self, **orders):
        self._orders |= orders
        (self.folder / "next.json").write_text(json.dumps(self._orders))
        (self.folder / "next.json").replace(self.folder / "orders.json")

    def requests(self):
        return [json.loads(line) for line in lines_of(self.folder / "requests.jsonl")]


class MjpegCamera(_Program):
    kind = "camera"

    def __init__(self, who=SMILING, *, size=SMALL, fps=10, **orders):
        super().__init__(**{"fps": fps, "login": f"admin:{PASSWORD}"} | orders)
        self._size = size
        self.show(who)
        self.origin = f"http://{LOGIN}@127.0.0.1:{self.port}"
        self.url = f"{self.origin}/video"

    def show(self, who):
        if not (self.folder / f"{who}-0.jpg").exists():
            for index, pixels in enumerate(takes(who, self._size)):
                (self.folder / f"{who}-{index}.jpg").write_bytes(encode(pixels, quality=80))
        self.order(scene=str(who))

    def stick(self, is_stuck):
        self.order(stuck=is_stuck)


class RtspCamera(Process):
    """MediaMTX, and a thread that sends it H.264 whenever it is up."""

    def __init__(self, who=SMILING, *, size=SMALL, fps=10, encoding=None, transports=("tcp",), **settings):
        self._program = require("mediamtx")
        super().__init__()
        self._who, self._size, self._fps, self._is_stuck = who, size, fps, False
        self._encoding = _AS_A_CAMERA | (encoding or {"g": "5", "qp": "24"})
        self._ended, self._publishing = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._publish, daemon=True)
        self.url = f"rtsp://{LOGIN}@127.0.0.1:{self.port}/door"
        users = [
            {"user": "any", "permissions": [{"action": "publish"}]},
            {"user": "admin", "pass": _hashed(PASSWORD), "permissions": [{"action": "read"}]},
        ]
        settings = dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False) | settings
        settings |= {"rtspAddress": f"127.0.0.1:{self.port}", "rtspTransports": transports}
        # RTP takes an even port, and its control the next.
        self._transport, rtp = transports[0], free_port() & ~1
        settings |= {"rtpAddress": f"127.0.0.1:{rtp}", "rtcpAddress": f"127.0.0.1:{rtp + 1}"}
        settings |= {"authInternalUsers": users, "paths": {"door": {}}}
        (self.folder / "mediamtx.yml").write_text(json.dumps(settings))

    def __enter__(self):
        super().__enter__()
        self._thread.start()
        wait_until(self._publishing.is_set)
        return self

    def __exit__(self, *_):
        self._ended.set()
        super().__exit__()
        if self._thread.is_alive():
            self._thread.join()

    def command(self):
        return [self._program, "mediamtx.yml"]

    def show(self, who):
        self._who = who

    def stick(self, is_stuck):
        self._is_stuck = is_stuck

    def _publish(self):
        address = f"rtsp://127.0.0.1:{self.port}/door"
        while not self._ended.wait(0.05):
            with (
                contextlib.suppress(av.FFmpegError),
                av.open(address, "w", format="rtsp", options={"rtsp_transport": self._transport}) as output,
            ):
                self._film(output)

    def _film(self, output):
        stream = output.add_stream("libx264", rate=self._fps, options=self._encoding)
        (stream.codec_context.width, stream.codec_context.height), began = self._size, time.monotonic()
        for count in itertools.count():
            if self._ended.wait(began + count / self._fps - time.monotonic()):
                return
            shown = takes(self._who, self._size)
            frame = av.VideoFrame.from_ndarray(shown[0 if self._is_stuck else count % len(shown)], "rgb24")
            frame.pts, frame.time_base = count, Fraction(1, self._fps)
            output.mux(stream.encode(frame.reformat(format="yuv420p", threads=1)))
            self._publishing.set()


@contextlib.contextmanager
def fussy(camera, refused, status, udp_to=None):
    """The URL of the same RTSP camera with a sound track, which answers `status` to a SETUP that matches.

    With `udp_to`, its UDP goes to that port and the next, and so never reaches the viewer.
    """
    sound = b"m=audio 0 RTP/AVP 0\r\na=control:sound\r\n"

    def with_sound(reply):
        if b"m=video" not in reply:
            return reply
        head, _, body = reply.partition(b"\r\n\r\n")
        body = body.replace(b"m=video", sound + b"m=video")
        return re.sub(rb"(?<=Content-Length: )\d+", b"%d" % len(body), head) + b"\r\n\r\n" + body

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", camera.port)) as behind, contextlib.suppress(OSError):
                while chunk := (ready := select.select([self.request, behind], [], [])[0][0]).recv(2**16):
                    if ready is behind:
                        self.request.sendall(with_sound(chunk))
                    elif chunk.startswith(b"SETUP") and re.search(refused, chunk):
                        number = re.search(rb"CSeq: \d+", chunk)[0]
                        self.request.sendall(b"RTSP/1.0 %d No\r\n%b\r\n\r\n" % (status, number))
                    elif udp_to:
                        behind.sendall(
                            re.sub(rb"(?<=client_port=)[\d-]+", b"%d-%d" % (udp_to, udp_to + 1), chunk)
                        )
                    else:
                        behind.sendall(chunk)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield camera.url.replace(str(camera.port), str(server.server_address[1]))
        finally:
            server.shutdown()


def _hashed(password):
    """MediaMTX allows few characters in a plain password."""
    return "sha256:" + base64.b64encode(hashlib.sha256(password.encode()).digest()).decode()


class Receiver(_Program):
    kind = "receiver"

    def __init__(self, **orders):
        super().__init__(**orders)
        self.url = f"http://{LOGIN}@127.0.0.1:{self.port}/hooks/hunter2?token=hunter2"

    def events(self):
        """Those that it accepted, each once."""
        accepted = (request for request in self.requests() if request["status"] < 300)
        return list({each["headers"]["webhook-id"]: json.loads(each["body"]) for each in accepted}.values())


class Watch(Process):
    """`mien watch --json`; keyword arguments are its MIEN_ variables."""

    program = None
    """What to run in place of `mien`."""

    def __init__(self, *arguments, **settings):
        super().__init__()
        self._arguments, self._settings, self._read = arguments, settings, {}

    def start(self):
        arguments, environment = ["watch", "--json", *self._arguments], clean_environment(**self._settings)
        files = {"stdout": self.folder / "events", "stderr": self.folder / "log"}
        self.process = start_mien(
            arguments, cwd=self.folder, environment=environment, program=self.program, **files
        )
        return self

    def events(self):
        return [json.loads(line) for line in lines_of(self.folder / "events")]

    def next(self, kind, source=None):
        """Waits for such an event, after the one that this last returned for that source."""

        def find():
            is_running = self.process.poll() is None
            for place, event in enumerate(self.events()):
                if (
                    place > self._read.get(source, -1)
                    and event["type"] == kind
                    and source in (None, event["source"])
                ):
                    self._read[source] = place
                    return event
            assert is_running, self.log()
            return None

        return wait_until(find)

    def end(self, how=signal.SIGTERM, status=0):
        """Stops it, or with None waits for it. Returns its events, once they have passed the usual checks."""
        if how:
            self.process.send_signal(how)
        assert self.process.wait(PATIENCE_S) == status, self.log()
        assert "Traceback" not in self.log()
        assert "hunter2" not in self.log() + json.dumps(self.events())
        check_pairs(self.events())
        return self.events()
