"""A tenant's backend: its file of tenants, and the receiver of its webhooks."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standardwebhooks import Webhook

from tests.relay import InBackground

SECRET = "whsec_" + "c2VjcmV0" * 4


def write_tenants(path, **tenants):
    """Each tenant's key is its name with `-key`."""
    tables = (
        f"[{name}]\n"
        + "".join(
            f"{key} = {json.dumps(value)}\n" for key, value in ({"keys": [f"{name}-key"]} | table).items()
        )
        for name, table in tenants.items()
    )
    path.write_text("\n".join(tables))
    return path


class Receiver(InBackground, ThreadingHTTPServer):
    """It checks each signature with the specification's own library, and answers with `status`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.settings = {"webhook_url": f"http://127.0.0.1:{self.server_port}/hook", "webhook_secret": SECRET}
        self.status, self.attempts, self.taken = 204, 0, {}
        self.answering = threading.Event()
        self.answering.set()

    def __exit__(self, *_):
        self.answering.set()
        super().__exit__()

    def handle_error(self, *_):
        """A worker that is killed leaves its connections broken."""

    def bodies(self, **having):
        """In the order in which they were first taken."""
        return [body for body in list(self.taken.values()) if having.items() <= body.items()]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = Webhook(SECRET).verify(
            self.rfile.read(int(self.headers["Content-Length"])), dict(self.headers)
        )
        self.server.attempts += 1
        self.server.answering.wait()
        if (status := self.server.status) < 300:
            self.server.taken.setdefault(self.headers["webhook-id"], body)
        self.send_response(status)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


def assert_paired(events):
    """Every start has exactly one end, after it."""
    under_way = set()
    for event in events:
        kind, _, edge = event["type"].partition("_")
        key = kind, event["face_id"], event["label"]
        assert (key in under_way) == (edge in ("ended", "lost")), event
        under_way ^= {key}
    assert events and not under_way
