"""What a backend waits for and pays: live events, webhooks, recording, and a tenant past its limits.

python -m benchmarks.backend CLIPS_FOLDER
"""

import argparse
import asyncio
import tempfile
import threading
import time
from concurrent.futures import Executor, ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import uvloop
from websockets.asyncio.client import connect

import mien
from benchmarks.load import Http, Replies
from benchmarks.speed import inputs
from benchmarks.speed.meter import in_turns, timer
from tests.backend import Receiver, write_tenants
from tests.faces import CALM, SMILING, encode, story
from tests.processes import RedisServer, Server, exchange, wait_until

LIMITED = {"max_streams": 5, "max_frames_per_s": 150, "max_videos": 1}


class _Stamped(dict):
    """Notes when each message is first taken."""

    def setdefault(self, key, _):
        return super().setdefault(key, time.perf_counter())


def time_events(server: Server, other: Server, receiver: Receiver) -> None:
    """From sending a frame to hearing its events. The follower is on another worker."""
    frames, receiver.taken = [encode(frame) for frame in story((CALM, 15), (SMILING, 15))], _Stamped()
    sent_s, followed_s = [], []
    with (
        mien.Client(server.url, api_key="shop-key") as client,
        mien.Client(other.url, api_key="shop-key") as backend,
    ):
        session = client.session(fps=30, gestures=["smile"])
        events = backend.resume(session.id).follow()
        follower = threading.Thread(target=lambda: [followed_s.append(time.perf_counter()) for _ in events])
        follower.start()
        time.sleep(0.5)
        for frame in frames * 30:
            # A camera's rate is no multiple of the server's own tick.
            time.sleep(-time.perf_counter() % (1 / 29.97))
            began = time.perf_counter()
            sent_s += [began] * len(session.frame(frame).events)
        wait_until(lambda: len(followed_s) == len(receiver.taken) == len(sent_s))
        heard = {"live event": list(followed_s), "webhook": list(receiver.taken.values())}
        session.delete()
        follower.join()
    for name, heard_s in heard.items():
        median, longest = np.percentile(1000 * np.subtract(heard_s, sent_s), [50, 100])
        print(
            f"From a frame to its {name}: median {median:.0f} ms, longest of {len(sent_s)} {longest:.0f} ms"
        )


def time_recording(server: Server, redis: RedisServer, clips: list[list[bytes]]) -> None:
    caller = server.as_caller("plain-key")
    with (
        caller.stream(caller.session(fps=30)) as plain,
        caller.stream(caller.session(fps=30, record=True)) as kept,
    ):

        def send(stream) -> int:
            return len([exchange(stream, image) for image in there_and_back])

        # Short turns, since the host's speed varies by more than the difference.
        there_and_back = clips[0][:28] + clips[0][27::-1]
        times = in_turns({each: timer(partial(send, each), server, redis) for each in (plain, kept)}, 48)
    lower, median, upper = np.percentile(times[kept] / times[plain], [25, 50, 75])
    print(f"CPU a frame with record: {median:.2f}× that without, quartiles {lower:.2f}–{upper:.2f}")

    frames = [frame for clip in clips for frame in clip] * 4
    with mien.Client(server.url, api_key="plain-key") as client:
        session = client.session(fps=30, record=True, gestures=["smile", "blink", "nod"])
        count = sum(1 for _ in session.frames(frames))
        size = redis.client().memory_usage(f"mien:session:{session.id}", samples=0)
        print(f"A recorded hour at 30 fps: {size / count * 108_000 / 1e6:.0f} MB, from {count:,} frames")


def _camera(url: str, image: bytes, seconds: int) -> tuple[float, list[float]]:
    """Its frames answered a second, and their delays in ms."""

    def frames():
        for number in range(30 * seconds):
            time.sleep(max(began + number / 30 - time.perf_counter(), 0))
            yield image

    with mien.Client(url, api_key="plain-key") as client:
        session = client.session(fps=30)
        session.frame(image)
        began = time.perf_counter()
        delays = [
            1000 * (time.perf_counter() - began - (each.seq - 1) / 30) for each in session.frames(frames())
        ]
        return len(delays) / (time.perf_counter() - began + 1 / 30), delays


async def beside_a_greedy_tenant(server: Server, image: bytes, process: Executor, seconds: int = 10) -> None:
    """The greedy one tries ten times its streams, and over HTTP sends ten times its frames."""
    greedy = server.as_caller("greedy-key")
    process.submit(_camera, server.url, image, 0).result()

    async def flood_stream() -> None:
        address = f"ws://127.0.0.1:{server.port}/v1/sessions/{greedy.session()}/stream"
        async with connect(address, subprotocols=["greedy-key"], compression=None) as stream:
            while True:
                await stream.send(image)
                await stream.recv()

    floods = [asyncio.create_task(flood_stream()) for _ in range(10 * LIMITED["max_streams"])]
    http, paths = (
        Http(server, key="greedy-key"),
        [f"/v1/sessions/{greedy.session()}/frames" for _ in range(50)],
    )
    await asyncio.sleep(1)
    posting: asyncio.Task[Replies] = asyncio.create_task(
        http.at_rate(10 * LIMITED["max_frames_per_s"], seconds, paths, image)
    )
    # In a process of its own, or making the load would hold the camera up.
    rate, delays = await asyncio.wrap_future(process.submit(_camera, server.url, image, seconds))
    median, p99 = np.percentile(delays, [50, 99])
    print(
        f"Beside a tenant at ten times its limits: {rate:.1f} fps, median {median:.0f} ms, p99 {p99:.0f} ms"
    )
    print(f"That tenant's HTTP frames: {await posting}")
    for flood in floods:
        flood.cancel()
    await asyncio.gather(*floods, return_exceptions=True)
    http.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clips", type=Path)
    pixels = inputs.read_clips(parser.parse_args().clips)
    clips = [inputs.to_and_fro(list(map(inputs.jpeg, clip)), seconds=5) for clip in pixels]
    with (
        tempfile.TemporaryDirectory() as folder,
        RedisServer("--appendonly", "yes") as redis,
        Receiver() as receiver,
    ):
        tenants = write_tenants(Path(folder, "t.toml"), shop=receiver.settings, plain={}, greedy=LIMITED)
        with (
            Server(redis_url=redis.url, tenants=tenants) as server,
            Server(redis_url=redis.url, tenants=tenants) as other,
        ):
            time_events(server, other, receiver)
            time_recording(server, redis, clips)
            with ProcessPoolExecutor(1) as process:
                uvloop.run(beside_a_greedy_tenant(server, clips[0][0], process))


if __name__ == "__main__":
    main()
