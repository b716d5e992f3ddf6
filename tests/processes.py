"""Real servers on loopback, started and stopped by the tests."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx
import pytest
import redis
from websockets.sync.client import connect


def require(program, *aliases):
    """The program's path. Without it the test is skipped, or under CI fails."""
    for name in (program, *aliases):
        if path := shutil.which(name):
            return path
    reason = f"{program} is not on PATH: install the package of that name from your system or conda-forge"
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"{condition} did not come true"
        time.sleep(0.02)
    return value


def clean_environment(**settings):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("MIEN_")}
    return inherited | {f"MIEN_{name.upper()}": str(value) for name, value in settings.items()}


def run_mien(*arguments, cwd=None, **settings):
    command = [sys.executable, "-m", "mien", *map(str, arguments)]
    return subprocess.run(
        command, cwd=cwd, env=clean_environment(**settings), capture_output=True, text=True, timeout=120
    )


class Process:
    """A server that listens on `port`, with a scratch folder and a log."""

    def __init__(self, port=None):
        self.port = port or free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="mien-test-"))
        self.process = None

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def command(self):
        raise NotImplementedError

    def environment(self):
        return None

    def start(self):
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(
                self.command(), cwd=self.folder, env=self.environment(), stdout=log, stderr=log
            )
        wait_until(lambda: self.process.poll() is not None or self.is_up())
        assert self.process.poll() is None, self.log()
        return self

    def is_up(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self):
        if self.process and self.process.poll() is None:
            self.process.terminate()
            try:
                self.process.wait(10)
            except subprocess.TimeoutExpired:
                self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def log(self):
        return (self.folder / "log").read_text(errors="replace")


class RedisServer(Process):
    def __init__(self, *options, port=None):
        self._program, self._options = require("redis-server", "valkey-server"), options
        super().__init__(port)
        self.url = f"redis://127.0.0.1:{self.port}"

    def command(self):
        return [self._program, "--bind", "127.0.0.1", "--port", str(self.port), "--save", "", *self._options]

    def client(self):
        return redis.Redis.from_url(self.url)


class Server(Process):
    """`mien serve`; keyword arguments are its settings, as in `Server(max_streams=2)`."""

    def __init__(self, *arguments, port=None, **settings):
        super().__init__(port)
        self._arguments, self._settings = arguments, settings
        self.url = f"http://127.0.0.1:{self.port}"
        self.http = httpx.Client(base_url=self.url, timeout=60)

    def __exit__(self, *_):
        self.http.close()
        super().__exit__()

    def command(self):
        return [sys.executable, "-m", "mien", "serve", "--port", str(self.port), *self._arguments]

    def environment(self):
        return clean_environment(**self._settings)

    def is_up(self):
        return super().is_up() and self.http.get("/healthz").is_success

    def session(self, **options):
        response = self.http.post("/v1/sessions", json=options)
        assert response.status_code == 201, response.text
        return response.json()["id"]

    def frame(self, session, image, **stamp):
        return self.http.post(f"/v1/sessions/{session}/frames", content=image, params=stamp)

    def summary(self, session):
        return self.http.get(f"/v1/sessions/{session}").json()

    def stream(self, session, query="", **options):
        return connect(f"ws://127.0.0.1:{self.port}/v1/sessions/{session}/stream{query}", **options)


def exchange(stream, image, **stamp):
    """Send one frame on a stream and read its reply."""
    if stamp:
        stream.send(json.dumps(stamp))
    stream.send(image)
    return json.loads(stream.recv(30))
