"""A worker's memory over 200,000 frames and 10,000 sessions: `python -m benchmarks.soak`."""

import asyncio
import json
from contextlib import AsyncExitStack
from time import perf_counter

import uvloop
from websockets.asyncio.client import ClientConnection

from benchmarks.load import Http, Replies, memory_mb, open_stream
from tests.faces import CALM, SMILING, encode, face, scene
from tests.processes import RedisServer, Server

ROUNDS, CLIENTS, SESSIONS_EACH = 10, 4, 250
"""Each round has 1,000 short sessions, and as many frames again on streams that last for the whole run."""
FRAMES = [encode(scene(face(who, 160, 120, 90), size=(320, 240))) for who in [CALM] * 5 + [SMILING] * 5]


async def send_all(stream: ClientConnection, frames: list[bytes], replies: Replies) -> None:
    for frame in frames:
        sent_s = perf_counter()
        await stream.send(frame)
        replies.add(json.loads(await stream.recv()).get("error", {}).get("status", 200), sent_s)


async def short_sessions(server: Server, http: Http, replies: Replies) -> None:
    """Over HTTP and streams by turns; half are deleted and half expire."""
    for index in range(SESSIONS_EACH):
        session = json.loads(await http.call(replies, "POST", "/v1/sessions", b'{"ttl_s": 5}'))["id"]
        if index % 2:
            for frame in FRAMES:
                await http.call(replies, "POST", f"/v1/sessions/{session}/frames", frame)
        else:
            async with open_stream(server, session) as stream:
                await send_all(stream, FRAMES, replies)
        if index % 4 < 2:
            await http.call(replies, "DELETE", f"/v1/sessions/{session}")


async def measure(server: Server) -> None:
    http, readings = Http(server), []
    async with AsyncExitStack() as held:
        lasting = [
            await held.enter_async_context(open_stream(server, server.session(fps=15)))
            for _ in range(CLIENTS)
        ]
        for _ in range(ROUNDS):
            short, long = Replies(), Replies()
            await asyncio.gather(*(short_sessions(server, http, short) for _ in range(CLIENTS)))
            await asyncio.gather(*(send_all(stream, FRAMES * SESSIONS_EACH, long) for stream in lasting))
            readings.append(memory_mb(server))
            frames = server.metric("mien_frames_total")
            print(
                f"{frames:7,.0f} frames  {readings[-1]:.1f} MB  short: {short}  lasting: {long}", flush=True
            )
    http.close()
    print(f"Growth after the first round: {max(readings) / readings[0] - 1:.1%}")


if __name__ == "__main__":
    with RedisServer() as redis, Server(redis_url=redis.url) as worker:
        uvloop.run(measure(worker))
