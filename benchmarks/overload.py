"""One worker with Redis at three times its capacity: `python -m benchmarks.overload`. About 80 s."""

import asyncio
import tempfile
from collections.abc import Awaitable
from pathlib import Path
from time import perf_counter

import uvloop

from benchmarks.load import Http, Replies, camera, memory_mb
from tests.faces import CALM, face, jpeg, scene, write_video
from tests.processes import RedisServer, Server

SECONDS, OVERLOAD, SESSIONS = 10, 3, 200


async def capacity(http: Http, routes: list[str]) -> float:
    """Frames a second, from clients that each wait for their reply."""
    replies, until = Replies(), perf_counter() + SECONDS / 2

    async def client(route: str) -> None:
        while perf_counter() < until:
            await http.call(replies, "POST", route, jpeg(CALM))

    await asyncio.gather(*map(client, routes))
    return replies.statuses[200] / (SECONDS / 2)


async def watch(server: Server, title: str, load: Awaitable[object]) -> None:
    """What three light clients see while the load runs."""
    http, modest, live = Http(server), server.session(), server.session()
    results = await asyncio.gather(
        load,
        http.at_rate(10, SECONDS, [f"/v1/sessions/{modest}/frames"], jpeg(CALM)),
        camera(server, live, jpeg(CALM), SECONDS, Replies()),
        Http(server, keep_alive=False).at_rate(10, SECONDS, ["/healthz"]),
    )
    http.close()
    print(f"\n{title}")
    for name, result in zip(["the load", "HTTP, 10 fps", "mode=latest", "/healthz"], results, strict=True):
        print(f"  {name:14}{result}")
    print(f"  {'memory after':14}{memory_mb(server):.0f} MB")


async def cameras(server: Server, sessions: list[str]) -> Replies:
    replies = Replies()
    await asyncio.gather(
        *(
            camera(server, session, jpeg(CALM), SECONDS, replies, index / len(sessions))
            for index, session in enumerate(sessions)
        )
    )
    return replies


async def videos(server: Server, video: bytes) -> str:
    frames, began = 0, perf_counter()
    while perf_counter() < began + SECONDS:
        reply = await asyncio.to_thread(server.http.post, "/v1/videos", content=video)
        frames += reply.json()["frame_count"]
    return f"{frames / (perf_counter() - began):.0f} frames a second"


async def measure(server: Server) -> None:
    http, sessions = Http(server), [server.session() for _ in range(SESSIONS)]
    routes = [f"/v1/sessions/{session}/frames" for session in sessions]
    with tempfile.TemporaryDirectory() as folder:
        clip = write_video(
            Path(folder) / "clip.mp4", [scene(face(CALM), size=(1280, 720))] * 150
        ).read_bytes()
    limit = await capacity(http, routes[:16])
    rate = OVERLOAD * limit
    print(f"Capacity over HTTP: {limit:.0f} frames a second, in {memory_mb(server):.0f} MB")
    for title, sender, paths in (
        ("one greedy session", http, routes[:1]),
        (f"{SESSIONS} sessions", http, routes),
        ("a connection for each", Http(server, keep_alive=False), routes),
    ):
        load = sender.at_rate(rate, SECONDS, paths, jpeg(CALM))
        await watch(server, f"{rate:.0f} frames a second, {title}", load)
    http.close()
    streams = [server.session() for _ in range(round(rate / 30))]
    await watch(server, f"{len(streams)} streams at 30 fps with mode=latest", cameras(server, streams))
    await watch(server, "720p videos, one after another", videos(server, clip))


if __name__ == "__main__":
    with RedisServer() as redis, Server(redis_url=redis.url) as worker:
        uvloop.run(measure(worker))
