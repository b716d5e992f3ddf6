"""What docker-compose.yml starts, as plain processes: the same configuration files and commands."""

import os
import re
import socket
import socketserver
import struct
import threading
from contextlib import contextmanager
from pathlib import Path

import httpx
import redis
import yaml

from tests.processes import RedisServer, Server, require

ROOT = Path(__file__).parents[1]
ADDRESSES = ("127.0.0.2", "127.0.0.3")


def service(name):
    """A compose service, with every variable at its default."""
    text = re.sub(r"\$\{\w+:(?:-([^}]*)|\+[^}]*)\}", r"\1", (ROOT / "docker-compose.yml").read_text())
    return yaml.safe_load(text)["services"][name]


def mounted(name):
    """The checkout's files, by where a service's container sees them."""
    mounts = [volume.split(":") for volume in service(name)["volumes"] if volume.startswith("./")]
    return {target: str(ROOT / source) for source, target, _ in mounts}


@contextmanager
def serving(server):
    with server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class NameServer(socketserver.UDPServer):
    """Stands in for Docker's: answers every question with `addresses`."""

    def __init__(self, addresses):
        super().__init__(("127.0.0.1", 0), None)
        self.addresses = addresses

    def finish_request(self, request, client):
        query, connection = request
        question = query[12 : query.index(0, 12) + 5]
        records = [
            b"\xc0\x0c" + struct.pack("!HHIH", 1, 1, 600, 4) + socket.inet_aton(a) for a in self.addresses
        ]
        header = query[:2] + struct.pack("!5H", 0x8180, 1, len(records), 0, 0)
        connection.sendto(header + question + b"".join(records), client)


class Proxy(Server):
    def __init__(self, names, replica_port, **variables):
        self._program = require("haproxy")
        super().__init__()
        self._variables = variables | {
            "PROXY_LISTEN": f"127.0.0.1:{self.port}",
            "PROXY_REPLICAS": f"api:{replica_port}",
            "PROXY_DNS": f"127.0.0.1:{names.server_address[1]}",
        }

    def command(self):
        return [self._program, "-db", "-f", f"{mounted('proxy')['/usr/local/etc/haproxy']}/haproxy.cfg"]

    def environment(self):
        return os.environ | service("proxy")["environment"] | self._variables


class Store(RedisServer):
    def command(self):
        _, configuration, *options = service("redis")["command"]
        place = ["--bind", "127.0.0.1", "--port", str(self.port)]
        return [self._program, mounted("redis")[configuration], *options, *place]

    def is_up(self):
        try:
            with self.client() as client:
                return client.ping()
        except redis.ConnectionError:
            return False

    def files(self):
        try:
            return b"".join(path.read_bytes() for path in self.folder.rglob("*.[ar][od][fb]"))
        except FileNotFoundError:
            return self.files()


class Replica(Server):
    def __init__(self, address, port, store):
        shared = {"redis_url": store.url, "storage_url": (store.folder / "storage").as_uri()}
        super().__init__("--host", address, port=port, model_dir=ROOT / "models", **shared)
        self.http.base_url = f"http://{address}:{port}"

    def environment(self):
        given = {name: value for name, value in service("api")["environment"].items() if value}
        return given | super().environment()

    def is_up(self):
        try:
            return self.http.get("/healthz").is_success
        except httpx.TransportError:
            return False

    def ensure_running(self):
        if self.process.poll() is not None:
            self.start()

    def open_streams(self):
        return self.metric("mien_open_streams")

    def has_seen(self, proxy):
        """Whether the proxy sends requests here, going by this replica's own log."""
        mark = os.urandom(8).hex()
        proxy.http.get("/v1/models", headers={"X-Request-ID": mark})
        return mark in self.log()
