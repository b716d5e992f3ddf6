"""What a job costs beside `mien analyze`, how its memory goes with its length, and what a second worker adds.

python -m benchmarks.jobs CLIPS_FOLDER
"""

import argparse
import resource
import tempfile
import time
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

import mien
from benchmarks.speed import inputs
from benchmarks.speed.meter import cpu_ms, in_turns, spread
from tests.processes import RedisServer, Server, run_mien, wait_until


def write_videos(folder: Path, clip: list[np.ndarray], *minutes: int) -> list[Path]:
    """H.264. The longer ones repeat the first's packets."""
    with av.open(str(first := folder / "piece.mp4"), "w") as file:
        stream = file.add_stream("libx264", rate=30, options={"preset": "veryfast"})
        stream.codec_context.height, stream.codec_context.width = clip[0].shape[:2]
        for index, pixels in enumerate(inputs.to_and_fro(clip, 20)):
            frame = av.VideoFrame.from_ndarray(pixels, format="bgr24")
            frame.pts, frame.time_base = index, Fraction(1, 30)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    for length in minutes:
        with av.open(str(folder / f"{length}.mp4"), "w") as file:
            for repeat in range(3 * length):
                with av.open(str(first)) as piece:
                    track = (
                        file.streams.video[0]
                        if repeat
                        else file.add_stream_from_template(piece.streams.video[0])
                    )
                    for packet in (packet for packet in piece.demux() if packet.dts is not None):
                        shift = int(20 * repeat / packet.time_base)
                        packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, track
                        file.mux(packet)
    return [first, *(folder / f"{length}.mp4" for length in minutes)]


def command_cpu_ms(video: Path) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    assert run_mien("analyze", video, "--json").returncode == 0
    return 1000 * (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clips", type=Path)
    parser.add_argument("--minutes", type=int, default=20, help="of the long video")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        short, usual, long = write_videos(folder, inputs.read_clips(arguments.clips)[0], 1, arguments.minutes)
        redis = stack.enter_context(RedisServer("--appendonly", "yes"))
        settings = {"redis_url": redis.url, "storage_url": (folder / "storage").as_uri()}
        front, worker = (stack.enter_context(Server(jobs=role, **settings)) for role in ("off", "only"))
        client = stack.enter_context(mien.Client(front.url))

        def job_cpu_ms() -> float:
            before = cpu_ms(front, worker, redis)
            client.submit_job(usual).wait()
            return cpu_ms(front, worker, redis) - before

        times = in_turns(
            {"job": job_cpu_ms, "command": lambda: command_cpu_ms(usual)}, rounds=arguments.rounds
        )
        print(
            f"A job of a minute: {np.median(times['job']) / 1000:.1f} s of CPU, "
            f"{spread(times['job'] / times['command'])} mien analyze"
        )
        for video in (usual, long):
            worker.peak_memory_mb()
            client.submit_job(video).wait()
            print(f"The worker's peak memory for {video.stem} minutes: {worker.peak_memory_mb():.0f} MB")

        def queue_s() -> float:
            began = time.perf_counter()
            for job in [client.submit_job(short) for _ in range(10)]:
                job.wait()
            return time.perf_counter() - began

        ratios = []
        for _ in range(arguments.rounds):
            alone_s = queue_s()
            with Server(jobs="only", **settings) as second:
                wait_until(
                    lambda: (
                        [client.submit_job(short) for _ in range(2)][-1].wait()
                        and second.metric("mien_jobs_ended_total")
                    )
                )
                ratios.append(alone_s / queue_s())
        print(f"Two workers finish 10 jobs {spread(np.array(ratios))} as fast as one")


if __name__ == "__main__":
    main()
