"""Runs JavaScript in Node, and gives it servers to talk to."""

import contextlib
import json
import math
import os
import re
import select
import socket
import socketserver
import subprocess
from pathlib import Path

import pytest

from tests.backend import write_tenants
from tests.browser import site
from tests.processes import Server, require
from tests.relay import Switchboard

ROOT = Path(__file__).parents[1]
TOOLS = ROOT / "node_modules"
KEY = "open-sesame"


def run(program, *arguments, cwd, stdin=None):
    command = [require(str(program)), *map(str, arguments)]
    done = subprocess.run(command, cwd=cwd, input=stdin, capture_output=True, text=True, timeout=180)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install_package(folder):
    """Packs the client and installs it in `folder`, as a user would."""
    require("npm")
    if not TOOLS.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("node_modules is missing: run `npm ci`")
    run("npm", "pack", "--pack-destination", folder, cwd=ROOT)
    (folder / "package.json").write_text('{"type": "module"}')
    run("npm", "install", "--offline", "--no-audit", next(folder.glob("mien-*.tgz")), cwd=folder)
    return folder


def in_node(function, argument):
    """The result of `function(mien, argument)`. Inside the repository, "mien" names its own package."""
    program = f"""
        import * as mien from "mien";
        console.log(JSON.stringify(await ({function})(mien, {json.dumps(argument)})));
    """
    return json.loads(run("node", "--input-type=module", cwd=ROOT, stdin=program))


@contextlib.contextmanager
def keyed_server(folder, **other_tenants):
    """Its `http` has `KEY`, whose tenant's part of the storage is `storage`."""
    tenants = write_tenants(folder / "tenants.toml", own={"keys": [KEY]}, **other_tenants)
    with Server(tenants=tenants, storage_url=folder.as_uri()) as server:
        server.storage = folder / "own"
        server.http.headers["Authorization"] = f"Bearer {KEY}"
        yield server


def other_site(folder):
    """Another origin than the server's, with one page."""
    (folder / "index.html").write_text("<link rel=icon href=data:,><video autoplay muted></video>")
    return site(folder)


class LossyLink(Switchboard):
    """Relays to a server, but cuts the connection at every so many `marks`, of which a result has one.

    Of what a client sends on one connection, it reads no more than `most_bytes`.
    """

    def __init__(
        self, server, every=math.inf, marks=b'"frame_index"', most_cuts=math.inf, most_bytes=math.inf
    ):
        super().__init__([])
        self.RequestHandlerClass, self.port, self.most_bytes = _Connection, server.port, most_bytes
        self._every, self._marks, self._most_cuts = every, marks, most_cuts
        self._seen = self.cuts = 0

    def lead_to(self, server):
        """Cuts every connection. With None, there is no server at the other end."""
        self.port = server and server.port

    def cut_in(self, data):
        for mark in re.finditer(self._marks, data):
            self._seen += 1
            if self._seen % self._every == 0 and self.cuts < self._most_cuts:
                self.cuts += 1
                return mark.start()
        return None


class _Connection(socketserver.BaseRequestHandler):
    def handle(self):
        link, client = self.server, self.request
        if not (port := link.port):
            return
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)) as server:
            sources, sent = [client, server], 0
            while (source := select.select(sources, [], [])[0][0]) and link.port == port:
                if not (data := source.recv(2**16)):
                    return
                if source is client:
                    # Compression would hide the marks.
                    server.sendall(re.sub(rb"(?i)accept-encoding:", b"x-was-encoding:", data))
                    if (sent := sent + len(data)) >= link.most_bytes:
                        sources.remove(client)
                    continue
                client.sendall(data[: (cut := link.cut_in(data))])
                if cut is not None:
                    return
