"""Runs JavaScript in Node, and gives it servers to talk to."""

import contextlib
import json
import os
import select
import socket
import socketserver
import subprocess
import threading
from pathlib import Path

import pytest

from tests.processes import require

ROOT = Path(__file__).parents[1]
TOOLS = ROOT / "node_modules"
_IN_A_RESULT = b'"frame_index"'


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


def in_node(project, function, argument):
    """The result of `function(mien, argument)`, where `project` has the package."""
    program = f"""
        import * as mien from "mien";
        console.log(JSON.stringify(await ({function})(mien, {json.dumps(argument)})));
    """
    return json.loads(run("node", "--input-type=module", cwd=project, stdin=program))


class LossyLink(socketserver.ThreadingTCPServer):
    """Relays to a server, but cuts the connection in place of every so many frame results."""

    daemon_threads = True

    def __init__(self, server, every):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.url, self.port = f"http://127.0.0.1:{self.server_address[1]}", server.port
        self.every, self.results = every, 0

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        super().__exit__()

    def loses(self, data):
        self.results += _IN_A_RESULT in data
        return _IN_A_RESULT in data and self.results % self.every == 0


class _Connection(socketserver.BaseRequestHandler):
    def handle(self):
        link, client = self.server, self.request
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", link.port)) as server:
            while data := (source := select.select([client, server], [], [])[0][0]).recv(2**16):
                if source is server and link.loses(data):
                    return
                (client if source is server else server).sendall(data)
