"""A live stream beside heavy uploads, and the worker's peak memory: `python -m benchmarks.isolation`.

About two minutes. The worker has its default settings and a Redis. Linux only, for the memory.
"""

import asyncio
import base64
import json
from time import perf_counter

import numpy as np
import uvloop

from benchmarks.load import Http, Replies, camera
from mien.serving.settings import Settings
from tests import heavy
from tests.faces import CALM, jpeg
from tests.processes import RedisServer, Server

SECONDS = 10
IMAGES, VIDEOS = "/v1/images", "/v1/videos"

Upload = tuple[str, bytes]


def mixes(server: Server) -> dict[str, list[Upload]]:
    """Each upload stands for one client, which sends it again as soon as it is answered."""
    png, crowd = heavy.photo((4000, 3000), "PNG", compress_level=1), heavy.crowd()
    phone = (IMAGES, heavy.photo((8192, 6144)))
    stills = [(IMAGES, png), (IMAGES, crowd)]
    extremes = [
        (IMAGES, heavy.plain_webp(12_000, 10_000)),
        (IMAGES, heavy.plain_webp(8192, 6144)),
        (IMAGES, heavy.thin_png(120_000_000)),
        (VIDEOS, heavy.still_video((8192, 4352), 25, references=16)),
    ]
    videos = [
        (VIDEOS, heavy.still_video((3840, 2160), 25, references=16)),
        (VIDEOS, heavy.still_video((3840, 2160), 25, codec="libx265", pixel_format="yuv420p10le")),
        (VIDEOS, heavy.still_video((1920, 1080), 50)),
    ]
    frames = [(f"/v1/sessions/{server.session(max_faces=100)}/frames", image) for image in (png, crowd) * 2]
    largest = phone[1].ljust(Settings().max_image_bytes, b"\0")
    in_json = (IMAGES, json.dumps({"image": base64.encodebytes(largest).decode()}).encode())
    return {
        "Nothing": [],
        "12 MP PNGs and photos of 300 faces": stills * 4,
        "The same, as frames of other sessions": frames,
        "Webcam-sized stills with no face": [(IMAGES, jpeg())] * 16,
        "50 MP JPEGs, one of 64 MiB in JSON": [phone, phone, phone, in_json],
        "4K and 1080p videos": videos,
        "Huge WebPs, a thin PNG and 8K video": extremes * 3,
        "All of these": [*stills * 4, *frames, phone, in_json, *videos, *extremes * 3],
    }


async def beside(server: Server, uploads: list[Upload], frame: bytes) -> str:
    http, replies, until = Http(server), Replies(), perf_counter() + SECONDS

    async def client(route: str, body: bytes) -> None:
        while perf_counter() < until:
            began = perf_counter()
            if b'"code"' in await http.call(replies, "POST", route, body):
                # As Retry-After asks.
                await asyncio.sleep(began + 1 - perf_counter())

    async with asyncio.TaskGroup() as clients:
        for upload in uploads:
            clients.create_task(client(*upload))
        live = await camera(server, server.session(), frame, SECONDS, Replies())
    http.close()
    median, p99 = np.percentile(live.delays_ms, [50, 99])
    answers = ", ".join(f"{count} × {status}" for status, count in sorted(replies.statuses.items()))
    return (
        f"{live.statuses[200] / SECONDS:4.1f} fps, median {median:3.0f} ms, p99 {p99:3.0f} ms, "
        f"peak {server.peak_memory_mb():3.0f} MB; uploads: {answers or 'none'}"
    )


async def measure(server: Server) -> None:
    loads = mixes(server)
    for title, uploads in loads.items():
        print(f"{title:40}{await beside(server, uploads, jpeg(CALM))}", flush=True)
    large = await beside(server, loads["All of these"], heavy.photo((1920, 1080)))
    print(f"{'All of these, beside a 1080p stream':40}{large}")


if __name__ == "__main__":
    with RedisServer() as redis, Server(redis_url=redis.url) as worker:
        uvloop.run(measure(worker))
