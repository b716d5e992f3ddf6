"""Clients that are cheap enough to outrun a worker from one core."""

import asyncio
import json
import re
from collections import Counter
from dataclasses import dataclass, field
from time import perf_counter

import numpy as np
import psutil
from websockets.asyncio.client import ClientConnection, connect

from tests.processes import Server

_LENGTH = re.compile(rb"content-length: (\d+)")


@dataclass
class Replies:
    statuses: Counter[int] = field(default_factory=Counter)
    delays_ms: list[float] = field(default_factory=list)
    """Of the successes, from sending to the reply."""

    def add(self, status: int, sent_s: float) -> None:
        self.statuses[status] += 1
        if status < 300:
            self.delays_ms.append((perf_counter() - sent_s) * 1000)

    def __str__(self) -> str:
        counts = ", ".join(f"{count:,} × {status}" for status, count in sorted(self.statuses.items()))
        median, p99 = np.percentile(self.delays_ms or [np.nan], [50, 99])
        return f"{counts}; median {median:.0f} ms, p99 {p99:.0f} ms"


class Http:
    """Opens another connection whenever all are busy, so a slow server does not slow the sending."""

    def __init__(self, server: Server, *, keep_alive: bool = True, key: str = "") -> None:
        self._key = f"Authorization: Bearer {key}\r\n" if key else ""
        self._port, self._keep_alive = server.port, keep_alive
        self._idle: list[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = []

    async def call(self, replies: Replies, method: str, path: str, body: bytes = b"") -> bytes:
        """A connection that fails counts as status 999."""
        sent_s = perf_counter()
        try:
            status, content = await self._exchange(method, path, body)
        except OSError, asyncio.IncompleteReadError:
            status, content = 999, b""
        replies.add(status, sent_s)
        return content

    async def _exchange(self, method: str, path: str, body: bytes) -> tuple[int, bytes]:
        reader, writer = (
            self._idle.pop() if self._idle else await asyncio.open_connection("127.0.0.1", self._port)
        )
        kind = self._key + "Content-Type: application/json\r\n" * body.startswith(b"{")
        head = f"{method} {path} HTTP/1.1\r\nHost: localhost\r\n{kind}Content-Length: {len(body)}\r\n\r\n"
        writer.writelines([head.encode(), body])
        headers = await reader.readuntil(b"\r\n\r\n")
        length = _LENGTH.search(headers)
        content = await reader.readexactly(int(length[1])) if length else b""
        if b"chunked" in headers.lower():
            while size := int(await reader.readline(), 16):
                content += (await reader.readexactly(size + 2))[:-2]
            await reader.readline()
        if self._keep_alive:
            self._idle.append((reader, writer))
        else:
            writer.close()
        return int(headers[9:12]), content

    async def at_rate(self, rate: float, seconds: float, paths: list[str], body: bytes = b"") -> Replies:
        """Sends to each path in turn, whether or not the replies keep up."""
        replies, began = Replies(), perf_counter()
        async with asyncio.TaskGroup() as calls:
            for index in range(int(rate * seconds)):
                if (early_s := began + index / rate - perf_counter()) > 0:
                    await asyncio.sleep(early_s)
                calls.create_task(
                    self.call(replies, "POST" if body else "GET", paths[index % len(paths)], body)
                )
        return replies

    def close(self) -> None:
        while self._idle:
            self._idle.pop()[1].close()


def open_stream(server: Server, session: str, query: str = "") -> connect:
    return connect(f"ws://127.0.0.1:{server.port}/v1/sessions/{session}/stream{query}", compression=None)


async def camera(
    server: Server, session: str, image: bytes, seconds: float, replies: Replies, phase: float = 0
) -> Replies:
    """30 frames a second with `mode=latest`; `phase` delays them by that part of a frame."""
    count, sent_s = int(30 * seconds), []

    async def send(stream: ClientConnection) -> None:
        began = perf_counter()
        for seq in range(count):
            await asyncio.sleep(began + (seq + phase) / 30 - perf_counter())
            sent_s.append(perf_counter())
            await stream.send(f'{{"seq": {seq}}}')
            await stream.send(image)

    async with open_stream(server, session, "?mode=latest") as stream, asyncio.TaskGroup() as tasks:
        tasks.create_task(send(stream))
        seq = None
        while seq != count - 1:
            reply = json.loads(await stream.recv())
            seq = reply["seq"]
            replies.add(reply["error"]["status"] if "error" in reply else 200, sent_s[seq])
    return replies


def memory_mb(server: Server) -> float:
    return float(psutil.Process(server.process.pid).memory_info().rss / 1e6)
