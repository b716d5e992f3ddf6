import argparse
import os
import statistics
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

import mien
from benchmarks import speed
from benchmarks.peers import PEERS, run_peer
from benchmarks.speed import inputs, library, service
from benchmarks.speed.meter import ms_each, ms_for_each, report
from mien.media.images import decode_image
from tests.processes import RedisServer, Server


def full_decode_ms(images: list[bytes]) -> float:
    return ms_for_each(
        lambda image: len(cv2.imdecode(np.frombuffer(image, np.uint8), cv2.IMREAD_COLOR)), images
    )


def time_peers(images: list[bytes], scratch: Path, names: list[str]) -> float:
    """Returns the time of `human`, the fastest peer."""
    paths = [scratch / f"{index}.jpg" for index in range(len(images))]
    for path, image in zip(paths, images, strict=True):
        path.write_bytes(image)
    times = {}
    for name in names:
        sample = paths if name in ("human", "mediapipe") else paths[::5]
        times[name] = 1000 * statistics.median(reading.cpu_seconds for reading in run_peer(name, sample))
        report(name, times[name], note="without decoding")
    report("JPEG decoding alone, in colour", full_decode_ms(images))
    report("JPEG decoding alone, in grey", ms_for_each(lambda image: len(decode_image(image)), images))
    return times["human"]


def time_frames(
    server: Server, redis: RedisServer, pixels: list, clips: service.Clips, human_ms: float
) -> None:
    def timed(name: str, work) -> float:
        cost = ms_each(work, server, redis)
        report(name, cost, note=f"{human_ms / cost:.1f}× human")
        return cost

    streamed = timed("Stream, 640×480, one face", lambda: service.stream(server, clips))
    service.report_stages(server)
    timed("HTTP frames", lambda: service.post_frames(server, clips))
    still = timed(
        "One still", lambda: service.post_stills(server, [image for clip in clips for image in clip[::3]])
    )
    empty = [[inputs.jpeg(np.tile(frame[:, :160], (1, 4, 1))) for frame in clip] for clip in pixels]
    timed("Stream, no face", lambda: service.stream(server, empty, faces=0))
    for model in ("lbp", "daf"):
        timed(f"Stream, `{model}`", lambda model=model: service.stream(server, clips, model=model))
    service.report_footprint(server, "Worker")

    one, four = (
        ms_each(
            lambda crowd=crowd, count=count: service.stream(server, [crowd], count, max_faces=count),
            server,
            redis,
        )
        for count in (1, 4)
        for crowd in [[inputs.jpeg(frame) for frame in inputs.with_faces(pixels[0], count)]]
    )
    report("Each further face", (four - one) / 3, note=f"the first: {one:.2f} ms")
    large = [inputs.jpeg(inputs.enlarge(frame, 1920, 1080)) for frame in pixels[0]]
    cost = ms_each(lambda: service.stream(server, [large]), server, redis)
    report(
        "Stream, 1080p",
        cost,
        note=f"{cost / (full_decode_ms(large) + streamed):.2f}× a full decode plus 640×480",
    )
    photos = [inputs.jpeg(inputs.enlarge(clip[0], 4000, 3000), quality=95) for clip in pixels]
    cost = ms_each(lambda: service.post_stills(server, photos), server, redis)
    report(
        "12-megapixel photo",
        cost,
        note=f"{cost / (full_decode_ms(photos) + still):.2f}× a full decode plus 640×480",
    )
    service.report_footprint(server, "Worker, after those")


def time_library(server: Server, pixels: list, clips: service.Clips, scratch: Path) -> None:
    analyzer = mien.Analyzer()
    report("`Analyzer`, JPEG frames", ms_each(lambda: library.play(analyzer, clips)))
    report("`Analyzer`, arrays", ms_each(lambda: library.play(analyzer, pixels, "bgr")))
    with mien.Client(server.url) as client:
        report("`Client`, JPEG frames", ms_each(lambda: library.play(client, clips)), note="its own side")
        report("`Client`, arrays", ms_each(lambda: library.play(client, pixels, "bgr")), note="its own side")
    library.report_video(inputs.write_720p(scratch / "720p.mp4", pixels[0], seconds=10))
    library.report_gallery_size(clips)
    library.report_commands(scratch / "0.jpg")


def main() -> None:
    parser = argparse.ArgumentParser(description=speed.__doc__)
    parser.add_argument("clips", type=Path)
    parser.add_argument("--quick", action="store_true", help="leave out the slower peers and the long runs")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    pixels = inputs.read_clips(arguments.clips)
    clips = [[inputs.jpeg(frame) for frame in clip] for clip in pixels]
    print(f"Load average {os.getloadavg()[0]:.1f}\n\n| Path | CPU time | |\n| --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder, RedisServer("--appendonly", "yes") as redis:
        peers = ["human"] if arguments.quick else list(PEERS)
        human_ms = time_peers([image for clip in clips for image in clip], Path(folder), peers)
        began = time.perf_counter()
        with Server(redis_url=redis.url) as server:
            report("Worker ready", time.perf_counter() - began, "s")
            time_frames(server, redis, pixels, clips, human_ms)
            time_library(server, pixels, clips, Path(folder))
            if not arguments.quick:
                service.report_live(server, clips)
                service.report_two_workers(redis, server, clips)
                library.report_long_session(server, clips[0], redis)


if __name__ == "__main__":
    main()
