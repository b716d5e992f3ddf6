"""TCP relays that lose, delay or redirect what a test tells them to."""

import contextlib
import re
import select
import socket
import socketserver
import threading

_WRITE = re.compile(rb"(?s)\$7\r\nEVALSHA.{40,70}mien:session:[^\r]+\r\n(.{9,120}\r\n)?\$8\r\n")
"""The script on a session, with the id of a write, where a read has none."""


class InBackground:
    """For a `socketserver`, which then serves on a thread for as long as a `with` block lasts."""

    daemon_threads = True

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        super().__exit__()


class Switchboard(InBackground, socketserver.ThreadingTCPServer):
    """A proxy that gives each connection to the next of its `ports`."""

    def __init__(self, ports):
        super().__init__(("127.0.0.1", 0), _Line)
        self.url, self.ports = f"http://127.0.0.1:{self.server_address[1]}", ports
        self.reached, self.lines = [], []

    def cut(self):
        for line in self.lines:
            with contextlib.suppress(OSError):
                line.shutdown(socket.SHUT_RDWR)


class _Line(socketserver.BaseRequestHandler):
    def handle(self):
        board, near = self.server, self.request
        port, board.ports = board.ports[0], board.ports[1:] + board.ports[:1]
        board.reached.append(port)
        board.lines.append(near)
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)) as far:
            while data := (source := select.select([near, far], [], [])[0][0]).recv(2**16):
                (far if source is near else near).sendall(data)


class Relay(InBackground, socketserver.ThreadingTCPServer):
    """Between a worker and its Redis."""

    request_queue_size = 128

    def __init__(self, redis_server):
        super().__init__(("127.0.0.1", 0), _Link)
        self.url, self.target = f"redis://127.0.0.1:{self.server_address[1]}", redis_server
        self.plans, self.era, self.gate, self.carried = [], 0, threading.Lock(), []

    def lose_reply(self, meanwhile=lambda: None):
        """The next write reaches Redis; then `meanwhile` runs, and the connection is cut."""
        self.plans.append((meanwhile, True))

    def delay_write(self, meanwhile):
        """`meanwhile` runs just before the next write reaches Redis."""
        self.plans.append((meanwhile, False))

    def go_silent(self):
        """The connections that are open now lead nowhere, as after a firewall has forgotten them."""
        self.era += 1


class _Link(socketserver.BaseRequestHandler):
    def handle(self):
        relay, worker, era = self.server, self.request, self.server.era
        with (
            contextlib.suppress(OSError),
            socket.create_connection(("127.0.0.1", relay.target.port)) as redis,
        ):
            while data := (source := select.select([worker, redis], [], [])[0][0]).recv(2**16):
                if era != relay.era:
                    continue
                if source is redis:
                    worker.sendall(data)
                elif not self._forward(data, redis):
                    return

    def _forward(self, data, redis):
        """Whether the connection goes on. The gate keeps a retry from overtaking `meanwhile`."""
        with self.server.gate:
            self.server.carried.append(data)
            planned = self.server.plans and _WRITE.search(data)
            meanwhile, loses_reply = self.server.plans.pop(0) if planned else (lambda: None, False)
            if loses_reply:
                redis.sendall(data)
                redis.recv(2**16)
            meanwhile()
            if not loses_reply:
                redis.sendall(data)
            return not loses_reply
