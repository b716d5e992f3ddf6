"""A Motion JPEG camera and a webhook receiver, as programs that can be killed: watch_programs.py KIND PORT

Each does what `orders.json` in its folder says at the moment, and notes its requests in `requests.jsonl`.
"""

import base64
import contextlib
import functools
import hashlib
import itertools
import json
import re
import ssl
import sys
import time
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PART = "--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {}\r\n\r\n"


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
        if challenge := self.challenge(now["login"], now.get("digest")):
            return self.answer(401, {"WWW-Authenticate": challenge})
        if path == "/moved":
            return self.answer(302, {"Location": now["location"]})
        with contextlib.suppress(OSError):
            if (file := Path(path.strip("/"))).is_file():
                return self.send_file(file.read_bytes(), now.get("sending"))
            self.stream(PART if now.get("part") is None else now["part"])
        return None

    def challenge(self, login, digest):
        """None if the request has logged in."""
        given = self.headers["Authorization"] or ""
        if not digest:
            is_right = given == "Basic " + base64.b64encode(login.encode()).decode()
            return None if is_right else 'Basic realm="camera"'

        def hashed(*parts):
            return hashlib.new(digest.replace("-", ""), ":".join(parts).encode()).hexdigest()

        user, password = login.split(":")
        said = defaultdict(str, re.findall(r'(\w+)="?([^",]*)', given))
        secret, request = hashed(user, "camera", password), hashed("GET", self.path)
        is_right = said["response"] == hashed(secret, "once", said["nc"], said["cnonce"], "auth", request)
        return None if is_right else f'Digest realm="camera", nonce="once", qop="auth", algorithm={digest}'

    def send_file(self, data, how):
        """It ignores any Range. Sent `live`, the file comes over two seconds. A `cut` one breaks off."""
        if not how:
            return self.answer(200, body=data)
        self.protocol_version = "HTTP/1.1"
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for chunk in map(bytes, itertools.batched(data, len(data) // 40 + 1, strict=False)):
            self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
            time.sleep(0.05 * (how == "live"))
        return self.wfile.write(b"" if "cut" in self.path else b"0\r\n\r\n")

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
            if count % 4 == now.get("text_after"):
                self.wfile.write(
                    b"--frame\r\nContent-Type: text/plain\r\nContent-Length: 6\r\n\r\nmotion\r\n"
                )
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
