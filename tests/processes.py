"""Real servers on loopback, started and stopped by the tests."""

import contextlib
import copy
import itertools
import json
import os
import random
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import httpx
import pytest
import redis
from prometheus_client.parser import text_string_to_metric_families
from redis.crc import key_slot
from websockets.sync.client import connect

from tests.forks import Fork

PATIENCE_S = 90
"""Long, because other tests keep the cores busy."""
PATIENT_WITH_REDIS = f"from mien.serving.stores import redis_link; redis_link._ATTEMPT_S = {PATIENCE_S}"
"""Rigging, for a test that holds a reply back while it does something else."""


def require(program, *aliases):
    """The program's path. Without it the test is skipped, or under CI fails."""
    for name in (program, *aliases):
        if path := shutil.which(name):
            return path
    reason = f"{program} is not on PATH: install the package of that name from your system or conda-forge"
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def _own_ports():
    """Below the range that outgoing connections use, so that one is still free after a restart.

    Each test process has its own, since a port stays unbound for a while after it is chosen.
    """
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    ports = range(12_000 + worker, 32_000, int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1")))
    return itertools.cycle(random.SystemRandom().sample(ports, len(ports)))


_PORTS = _own_ports()


def free_port():
    while True:
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", next(_PORTS)))
            return probe.getsockname()[1]


def wait_until(condition, seconds=PATIENCE_S):
    began = time.monotonic()
    while not (value := condition()):
        waited_s = time.monotonic() - began
        assert waited_s < seconds, f"{condition} did not come true"
        # Asking often would take the cores from what is waited for.
        time.sleep(min(0.02 + waited_s / 10, 0.2))
    return value


def clean_environment(**settings):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("MIEN_")}
    return inherited | {f"MIEN_{name.upper()}": str(value) for name, value in settings.items()}


def run_mien(*arguments, cwd=None, **settings):
    command = [sys.executable, "-m", "mien", *map(str, arguments)]
    return subprocess.run(
        command, cwd=cwd, env=clean_environment(**settings), capture_output=True, text=True, timeout=120
    )


def write_certificate(folder, name):
    """A key and a certificate that signs itself, for a name such as `DNS:localhost` or `IP:127.0.0.1`."""
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    request = f"req -x509 -newkey rsa:2048 -nodes -subj /CN=redis -addext subjectAltName={name}"
    subprocess.run([require("openssl"), *request.split(), "-keyout", key, "-out", certificate], check=True)
    return key, certificate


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

    def launch(self):
        with (self.folder / "log").open("ab") as log:
            return subprocess.Popen(
                self.command(), cwd=self.folder, env=self.environment(), stdout=log, stderr=log
            )

    def start(self):
        self.process = self.launch()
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
                self.process.wait(30)
            except subprocess.TimeoutExpired:
                self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()

    @contextlib.contextmanager
    def paused(self):
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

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


class RedisCluster(contextlib.ExitStack):
    """`shards` holds each shard's nodes, the primary first."""

    def __init__(self, shards, replicas=0):
        super().__init__()
        self._size = shards, replicas

    def __enter__(self):
        shards, replicas = self._size
        with contextlib.ExitStack() as started:
            self.shards = [
                [started.enter_context(self._node()) for _ in range(1 + replicas)] for _ in range(shards)
            ]
            self.url, nodes = self.shards[0][0].url, [node for shard in self.shards for node in shard]
            for node in nodes:
                # Asked politely, a primary would wait ten seconds for its replica.
                started.callback(node.kill)
            self._join(nodes)
            self.push(started.pop_all())
        return self

    def shard_of(self, session):
        slot = key_slot(f"mien:session:{session}".encode())
        return next(shard for index, shard in enumerate(self.shards) if slot in self._slots(index))

    def _slots(self, index):
        return range(16_384 * index // len(self.shards), 16_384 * (index + 1) // len(self.shards))

    def _node(self):
        bus_port = str(free_port())
        node = RedisServer(
            *("--cluster-enabled", "yes", "--cluster-port", bus_port, "--cluster-node-timeout", "1500"),
            *("--repl-diskless-sync-delay", "0"),
        )
        node.bus_port = bus_port
        return node

    def _join(self, nodes):
        def ask(node, *words):
            with node.client() as client:
                return client.execute_command("CLUSTER", *words)

        for index, (primary, *_) in enumerate(self.shards):
            ask(primary, "ADDSLOTS", *self._slots(index))
        for epoch, node in enumerate(nodes, start=1):
            ask(node, "SET-CONFIG-EPOCH", epoch)
        for node, other in itertools.combinations(nodes, 2):
            ask(node, "MEET", "127.0.0.1", other.port, other.bus_port)
        wait_until(lambda: all(b"cluster_state:ok" in ask(node, "INFO") for node in nodes))
        for primary, *replicas in self.shards:
            for replica in replicas:
                ask(replica, "REPLICATE", ask(primary, "MYID"))
        copies = len(nodes) - len(self.shards)
        wait_until(lambda: all(ask(node, "NODES").count(b"slave") == copies for node in nodes))


class S3Server(Process):
    """SeaweedFS, with one bucket."""

    def __init__(self):
        self._program = require("weed")
        super().__init__()
        self._master, self._volume, self._filer = (free_port() for _ in range(3))
        self.variables = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.port}",
            "AWS_ALLOW_HTTP": "true",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "not-a-secret",
        }

    def command(self):
        ports = {
            "master.port": self._master,
            "volume.port": self._volume,
            "filer.port": self._filer,
            "s3.port": self.port,
        }
        return [
            *(self._program, "server", "-s3", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", f"-dir={self.folder}"),
            *(
                "-master.volumeSizeLimitMB=64",
                "-master.telemetry=false",
                # It would otherwise wait twenty seconds to elect itself.
                "-master.peers=none",
                "-volume.max=20",
                "-volume.minFreeSpace=0",
                "-s3.port.iceberg=0",
            ),
            *(f"-{name}={port}" for name, port in ports.items()),
            *(f"-{name}.grpc={free_port()}" for name in ports),
        ]

    def environment(self):
        return os.environ | self.variables

    def stop(self):
        """Asked politely, it would wait ten seconds for its volumes."""
        if self.process:
            self.kill()


class Server(Process):
    """`mien serve`; keyword arguments are its settings, as in `Server(max_streams=2)`.

    `rigging` is Python that runs in its process first.
    """

    is_forked = False
    """conftest.py turns it on. Benchmarks measure a server that was started as a user starts it."""

    def __init__(self, *arguments, port=None, variables=None, rigging=None, **settings):
        super().__init__(port)
        self._arguments, self._settings, self._variables = arguments, settings, variables or {}
        self._python_arguments = ["-c", f"{rigging}\nimport mien.__main__"] if rigging else ["-m", "mien"]
        # Several workers are started from the beginning in any case.
        self.is_forked &= "--workers" not in arguments
        self.url = f"http://127.0.0.1:{self.port}"
        self.http = self.client()

    def __exit__(self, *_):
        self.http.close()
        super().__exit__()

    def command(self):
        return [sys.executable, *self._python_arguments, "serve", "--port", str(self.port), *self._arguments]

    def environment(self):
        return clean_environment(**self._settings) | {"TMPDIR": str(self.folder)} | self._variables

    def launch(self):
        if not (self.is_forked and self.command()[0] == sys.executable):
            return super().launch()
        (log := self.folder / "log").touch()
        return Fork(self.command(), self.folder, self.environment(), log)

    def is_up(self):
        return super().is_up() and self.http.get("/healthz").is_success

    def client(self, **headers):
        # It speaks no TLS, and loading the certificates would cost more than most tests.
        return httpx.Client(base_url=self.url, timeout=PATIENCE_S, headers=headers, verify=False)

    def as_caller(self, secret):
        """The same server, called with a key or a token."""
        other = copy.copy(self)
        other.http = self.client(Authorization=f"Bearer {secret}")
        other.stream = partial(self.stream, subprotocols=[secret])
        return other

    def session(self, **options):
        response = self.http.post("/v1/sessions", json=options)
        assert response.status_code == 201, response.text
        return response.json()["id"]

    def frame(self, session, image, **stamp):
        return self.http.post(f"/v1/sessions/{session}/frames", content=image, params=stamp)

    def summary(self, session):
        return self.http.get(f"/v1/sessions/{session}").json()

    def connect(self, receive_buffer=None):
        connection = socket.socket()
        if receive_buffer:
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, receive_buffer)
        connection.settimeout(PATIENCE_S)
        connection.connect(("127.0.0.1", self.port))
        return connection

    def begin_post(self, route, *headers):
        """A socket on which the headers have been sent, and the body is up to the caller."""
        connection = self.connect()
        connection.sendall(
            "\r\n".join([f"POST {route} HTTP/1.1", "Host: localhost", *headers, "\r\n"]).encode()
        )
        return connection

    def open_files(self):
        """What it holds open in its temporary folder, by the names that Linux gives."""
        if not (descriptors := Path(f"/proc/{self.process.pid}/fd")).is_dir():
            pytest.skip("This test reads /proc, which only Linux has")
        names = []
        for descriptor in descriptors.iterdir():
            with contextlib.suppress(FileNotFoundError):
                names.append(descriptor.readlink())
        return [name.name for name in names if name.parent == self.folder and name.name != "log"]

    def peak_memory_mb(self):
        """Linux's own high-water mark, since the last call."""
        process = Path(f"/proc/{self.process.pid}")
        (peak_kib,) = re.findall(r"VmHWM:\s+(\d+)", (process / "status").read_text())
        (process / "clear_refs").write_text("5")
        return int(peak_kib) * 1024 / 1e6

    def metric(self, name, **labels):
        """The sum of the samples that have these labels."""
        lines = [line for line in self.http.get("/metrics").text.splitlines() if line.startswith(name)]
        return sum(
            sample.value
            for family in text_string_to_metric_families("\n".join(lines))
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        )

    def stream(self, session, query="", **options):
        address = f"ws://127.0.0.1:{self.port}/v1/sessions/{session}/stream{query}"
        return connect(address, **{"open_timeout": PATIENCE_S} | options)


def exchange(stream, image, **stamp):
    """Send one frame on a stream and read its reply."""
    if stamp:
        stream.send(json.dumps(stamp))
    stream.send(image)
    return json.loads(stream.recv(PATIENCE_S))
