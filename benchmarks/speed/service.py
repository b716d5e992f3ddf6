"""Through a real server and a real Redis; the CPU time of both is counted."""

import asyncio
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import psutil
from prometheus_client.parser import text_string_to_metric_families

import mien
from benchmarks.cameras import send_on_time
from benchmarks.speed.meter import cpu_ms, in_turns, report, spread, timer
from tests.processes import RedisServer, Server, exchange

Clips = list[list[bytes]]


def stream(server: Server, clips: Clips, faces: int = 1, **options) -> int:
    """Each clip is a new session, so its first search for a face is counted too."""
    for clip in clips:
        with server.stream(server.session(**options)) as socket:
            for seq, image in enumerate(clip):
                found = exchange(socket, image, seq=seq, timestamp_ms=seq * 1000 / 30)["faces"]
                assert len(found) == faces
    return sum(map(len, clips))


def through_client(
    server: Server, clips: list[list[np.ndarray]], faces: int = 1, in_flight: int = 8, **options
) -> int:
    """Given pixels, the client sends only the regions that the server asks for, several at a time."""
    with mien.Client(server.url) as client:
        for clip in clips:
            with client.session(**options) as session:
                timed = ((pixels, seq * 1000 / 30) for seq, pixels in enumerate(clip))
                assert all(
                    len(result.faces) == faces for result in session.frames(timed, in_flight=in_flight)
                )
    return sum(map(len, clips))


def post_frames(server: Server, clips: Clips) -> int:
    for clip in clips:
        session = server.session()
        for seq, image in enumerate(clip):
            assert server.frame(session, image, seq=seq, timestamp_ms=seq * 1000 / 30).json()["faces"]
    return sum(map(len, clips))


def post_stills(server: Server, images: list[bytes]) -> int:
    for image in images:
        assert server.http.post("/v1/images", content=image).json()["faces"]
    return len(images)


def report_stages(server: Server) -> None:
    totals = defaultdict(dict)
    for family in text_string_to_metric_families(server.http.get("/metrics").text):
        for sample in family.samples:
            if family.name == "mien_stage_seconds":
                totals[sample.labels["stage"]][sample.name.rpartition("_")[2]] = sample.value
    for stage, total in totals.items():
        if total["count"]:
            report(f"of which {stage}", 1000 * total["sum"] / total["count"], note="elapsed time")


def report_two_workers(redis: RedisServer, one: Server, clips: Clips) -> None:
    """A core that sleeps between frames spends more on each, so the ratio depends on the load."""

    def flat_out(server: Server) -> int:
        with ThreadPoolExecutor(8) as pool:
            return sum(pool.map(partial(stream, server), [clips[:3]] * 8))

    def ten_cameras(server: Server) -> int:
        return len(asyncio.run(send_on_time(server, clips, count=10, seconds=3)))

    with Server("--workers", "2", redis_url=redis.url) as two:
        for load in (flat_out, ten_cameras):
            times = in_turns(
                {server.url: timer(partial(load, server), server, redis) for server in (one, two)}, rounds=5
            )
            note = f"{spread(times[one.url] / times[two.url])} one worker's frames per CPU-second"
            report(f"Two workers, {load.__name__.replace('_', ' ')}", times[two.url], note=note)


def report_start(redis: RedisServer) -> None:
    times = []
    for server in (Server(redis_url=redis.url) for _ in range(5)):
        began = time.perf_counter()
        with server:
            times.append(time.perf_counter() - began)
    report("Worker ready", np.array(times), "s")


def report_footprint(server: Server, name: str) -> None:
    before = cpu_ms(server)
    time.sleep(5)
    idle = f"{(cpu_ms(server) - before) / 50:.2f}% of a core when idle"
    report(name, psutil.Process(server.process.pid).memory_info().rss / 1e6, "MB", idle)
