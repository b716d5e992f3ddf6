"""Live 30 fps cameras: many on one worker, and one from far away.

python -m benchmarks.cameras CLIPS_FOLDER [--against CHECKOUT]
"""

import argparse
import asyncio
import json
import time
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from functools import partial
from pathlib import Path

import numpy as np
import uvloop

import mien
from benchmarks.load import open_stream
from benchmarks.speed import inputs
from benchmarks.speed.meter import in_turns, spread, timer
from tests.processes import RedisServer, Server

ROUND_TRIP_S, RUNS = 0.150, 3


class OtherRelease(Server):
    """Serves from another checkout, with this environment's libraries."""

    def __init__(self, checkout: Path, **settings) -> None:
        super().__init__(**settings)
        (self.folder / "mien").symlink_to(checkout.resolve() / "service/mien")
        (self.folder / "mien_models").symlink_to(checkout.resolve() / "model_store")


async def send_on_time(server: Server, clips: list[list[bytes]], count: int, seconds: int) -> np.ndarray:
    """Each frame's delay in ms. All cameras take their frames in the same instant, whatever the replies."""

    async def camera(stream, clip: list[bytes]) -> list[float]:
        async def send() -> None:
            for seq, image in enumerate(inputs.to_and_fro(clip, seconds)):
                await asyncio.sleep(began + seq / 30 - time.perf_counter())
                await stream.send(b'{"seq":%d}\n%s' % (seq, image))

        sending, delays = asyncio.create_task(send()), []
        for seq in range(30 * seconds):
            reply = await stream.recv(decode=False)
            delays.append(1000 * (time.perf_counter() - began - seq / 30))
            assert b'"posterior"' in reply, json.loads(reply)
        await sending
        await stream.close()
        return delays

    streams = [await open_stream(server, server.session(fps=30)) for _ in range(count)]
    began = time.perf_counter() + 0.2
    cameras = (camera(stream, clips[index % len(clips)]) for index, stream in enumerate(streams))
    return np.concatenate(await asyncio.gather(*cameras))


@asynccontextmanager
async def far_away(server: Server) -> AsyncIterator[str]:
    """The address of a relay on loopback that holds everything for half the round trip."""
    loop = asyncio.get_running_loop()

    async def pump(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        held = asyncio.Queue()

        async def release() -> None:
            while (chunk := await held.get())[1]:
                await asyncio.sleep(chunk[0] - loop.time())
                writer.write(chunk[1])
            writer.close()

        releasing = asyncio.create_task(release())
        with suppress(OSError):
            while data := await reader.read(2**20):
                held.put_nowait((loop.time() + ROUND_TRIP_S / 2, data))
        held.put_nowait((0, b""))
        await releasing

    async def connect(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", server.port)
        await asyncio.gather(pump(reader, far_writer), pump(far_reader, writer))

    async with await asyncio.start_server(connect, "127.0.0.1", 0) as relay:
        yield f"http://127.0.0.1:{relay.sockets[0].getsockname()[1]}"


async def through_client(url: str, clips: list[list[np.ndarray]], count: int, seconds: int) -> np.ndarray:
    """Each frame's delay in ms, from when the camera took it. Each stream is opened by a frame beforehand."""

    async def camera(session: mien.client.AsyncSession, clip: list[np.ndarray]) -> list[float]:
        async def frames() -> AsyncIterator[np.ndarray]:
            for number, pixels in enumerate(inputs.to_and_fro(clip, seconds)):
                await asyncio.sleep(began + number / 30 - time.perf_counter())
                yield pixels

        return [
            1000 * (time.perf_counter() - began - (result.seq - 1) / 30)
            async for result in session.frames(frames())
        ]

    async with mien.AsyncClient(url) as client:
        sessions = [(await client.session(fps=30), clips[index % len(clips)]) for index in range(count)]
        for session, clip in sessions:
            await session.frame(clip[0])
        began = time.perf_counter() + 0.2
        return np.concatenate(await asyncio.gather(*(camera(*each) for each in sessions)))


async def one_from_far_away(server: Server, clips: list[list[np.ndarray]], seconds: int) -> np.ndarray:
    async with far_away(server) as url:
        return np.concatenate([await through_client(url, [clip], 1, seconds) for clip in clips])


def report_delays(name: str, run) -> None:
    medians, p99s = np.transpose([np.percentile(uvloop.run(run()), [50, 99]) for _ in range(RUNS)])
    print(
        f"| {name} | {np.median(medians):.0f} ms | "
        f"{np.median(p99s):.0f} ms ({p99s.min():.0f}–{p99s.max():.0f}) |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clips", type=Path)
    parser.add_argument(
        "--against", type=Path, help="a checkout of another release, to compare CPU time with"
    )
    parser.add_argument("--seconds", type=int, default=20)
    parser.add_argument("--cameras", type=int, nargs="+", default=[15, 25])
    arguments = parser.parse_args()
    pixels, seconds = inputs.read_clips(arguments.clips), arguments.seconds
    jpegs, arrays = [list(map(inputs.jpeg, clip)) for clip in pixels], list(map(inputs.grey, pixels))
    with ExitStack() as stack:
        redis = stack.enter_context(RedisServer("--appendonly", "yes"))
        server = stack.enter_context(Server(redis_url=redis.url))
        print("| Cameras | Median delay | 99th percentile |\n| --- | --- | --- |")
        for count in arguments.cameras:
            report_delays(f"{count}, whole JPEGs", partial(send_on_time, server, jpegs, count, seconds))
            report_delays(f"{count}, regions", partial(through_client, server.url, arrays, count, seconds))
        before = server.metric("mien_whole_frames_needed_total")
        report_delays(
            "1, over a round trip of 150 ms", partial(one_from_far_away, server, arrays, max(seconds // 5, 1))
        )
        print(f"Frames sent again whole: {server.metric('mien_whole_frames_needed_total') - before:.0f}")
        if arguments.against:
            other = stack.enter_context(OtherRelease(arguments.against, redis_url=redis.url))

            def load(each: Server) -> int:
                return len(uvloop.run(send_on_time(each, jpegs, max(arguments.cameras), 4)))

            times = in_turns(
                {each.url: timer(partial(load, each), each, redis) for each in (server, other)}, 5
            )
            ours, theirs = times.values()
            print(
                f"CPU a frame: {np.median(ours):.2f} ms against {np.median(theirs):.2f} ms, "
                f"{spread(theirs / ours)} less."
            )


if __name__ == "__main__":
    main()
