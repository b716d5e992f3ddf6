"""A Motion JPEG camera and a webhook receiver, as programs that can be killed: watch_programs.py KIND PORT

Each does what `orders.json` in its folder says at the moment, and notes its requests in `requests.jsonl`.
"""

import base64
import contextlib
import functools
import itertools
import json
import ssl
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


def orders():
    return json.loads(Path("orders.json").read_text())


@functools.cache
def pictures(scene):
    return [path.read_bytes() for path in sorted(Path().glob(f"{scene}-*.jpg"))]


class Handler(BaseHTTPRequestHandler):
    def note(self, **more):
        request = {"path": self.path, "headers": dict(self.headers), "at": time.time(), **more}
        with Path("requests.jsonl").open("a") as file:
            file.write(json.dumps(request) + "\n")

    def answer(self, status, headers=None, body=b""):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Camera(Handler):
    def do_GET(self):
        self.note()
        now, path = orders(), self.path.partition("?")[0]
        login = now.get("login") and "Basic " + base64.b64encode(now["login"].encode()).decode()
        if login and self.headers["Authorization"] != login:
            return self.answer(401, {"WWW-Authenticate": 'Basic realm="camera"'})
        if path == "/moved":
            return self.answer(302, {"Location": now["location"]})
        with contextlib.suppress(OSError):
            if (file := Path(path.strip("/"))).is_file():
                return self.answer(200, body=file.read_bytes())
            self.stream(now.get("part", "--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {}\r\n\r\n"))
        return None

    def stream(self, part):
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        due = time.monotonic()
        for count in itertools.count():
            now = orders()
            if count == now.get("hang_up_after"):
                return
            shown = pictures(now["scene"])
            picture = shown[0 if now.get("stuck") else count % len(shown)]
            self.wfile.write(part.format(len(picture)).encode() + picture + b"\r\n")
            due = max(due + 1 / now["fps"], time.monotonic())
            time.sleep(max(due - time.monotonic(), 0))


class Receiver(Handler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body, now = self.rfile.read(int(self.headers["Content-Length"])).decode(), orders()
        status = now.get("statuses", {}).get(json.loads(body)["type"], now.get("status", 204))
        self.note(body=body, status=status)
        while orders().get("hold"):
            time.sleep(0.02)
        self.answer(status, now.get("headers"))


if __name__ == "__main__":
    kind, port = sys.argv[1:]
    server = ThreadingHTTPServer(("127.0.0.1", int(port)), {"camera": Camera, "receiver": Receiver}[kind])
    if certificate := orders().get("certificate"):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate)
        server.socket = context.wrap_socket(server.socket, server_side=True)
    server.serve_forever()
