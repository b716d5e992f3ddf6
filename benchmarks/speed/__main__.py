import argparse
import statistics
import tempfile
from functools import partial
from pathlib import Path

import cv2
import numpy as np

import mien
from benchmarks import speed
from benchmarks.peers import PEERS, run_peer
from benchmarks.speed import inputs, library, service
from benchmarks.speed.meter import ROUNDS, Timer, in_turns, report, spread, timer
from mien.media.images import decode_image
from tests.processes import RedisServer, Server


def peer(name: str, paths: list[Path]) -> Timer:
    return lambda: 1000 * statistics.fmean(reading.cpu_seconds for reading in run_peer(name, paths))


def full_decode(images: list[bytes]) -> Timer:
    buffers = [np.frombuffer(image, np.uint8) for image in images]
    return timer(lambda: len([cv2.imdecode(buffer, cv2.IMREAD_COLOR).shape for buffer in buffers]))


def time_yardsticks(images: list[bytes], paths: list[Path]) -> None:
    for name in PEERS:
        if name != "human":
            report(name, peer(name, paths if name == "mediapipe" else paths[::5])(), note="without decoding")
    grey = timer(lambda: len([decode_image(image).shape for image in images]))
    for name, times in in_turns({"in colour": full_decode(images), "in grey": grey}).items():
        report(f"JPEG decoding alone, {name}", times)


def time_frames(
    server: Server, redis: RedisServer, pixels: list, clips: service.Clips, human: Timer, rounds: int
) -> None:
    long = [inputs.to_and_fro(clip, seconds=10) for clip in clips]
    empty = [[inputs.jpeg(inputs.without_face(frame)) for frame in clip] for clip in pixels]
    arrays = [inputs.to_and_fro(inputs.grey(clip), seconds=10) for clip in pixels]
    paths = {
        "Our clients": partial(service.through_client, server, arrays),
        "Our clients, one at a time": partial(service.through_client, server, arrays, in_flight=1),
        "Stream, one face": partial(service.stream, server, long),
        "Stream, a new session every 2 s": partial(service.stream, server, clips),
        "HTTP frames": partial(service.post_frames, server, long),
        "One still": partial(service.post_stills, server, [image for clip in clips for image in clip]),
        "Stream, no face": partial(service.stream, server, empty, faces=0),
        "Stream, `lbp`": partial(service.stream, server, long[:2], model="lbp"),
        "Stream, `daf`": partial(service.stream, server, long[:2], model="daf"),
    }
    paths["Our clients"]()
    service.report_stages(server)
    times = in_turns(
        {"human": human} | {name: timer(work, server, redis) for name, work in paths.items()}, rounds
    )
    report("human", times["human"], note="without decoding")
    for name in paths:
        report(name, times[name], note=f"{spread(times['human'] / times[name])} human's rate")


def time_cameras(server: Server, redis: RedisServer, pixels: list) -> None:
    def filmed(width: int, height: int) -> list:
        sized = ([inputs.enlarge(frame, width, height) for frame in clip] for clip in pixels[:3])
        return [inputs.to_and_fro(inputs.grey(clip), seconds=10) for clip in sized]

    times = in_turns(
        {
            f"{width}×{height}": timer(
                partial(service.through_client, server, filmed(width, height)), server, redis
            )
            for width, height in ((640, 480), (1280, 960), (1920, 1080))
        }
    )
    for size, each in times.items():
        report(f"Our clients, {size}", each, note=f"{spread(each / times['640×480'])} the 640×480 cost")


def time_larger(server: Server, redis: RedisServer, pixels: list, clips: service.Clips) -> None:
    one, four = ([inputs.jpeg(frame) for frame in inputs.with_faces(pixels[0], count)] for count in (1, 4))
    large = [inputs.jpeg(inputs.enlarge(frame, 1920, 1080)) for frame in pixels[0]]
    photos = [inputs.jpeg(inputs.enlarge(clip[0], 4000, 3000), quality=95) for clip in pixels]
    paths = {
        "one": partial(service.stream, server, [one]),
        "four": partial(service.stream, server, [four], faces=4, max_faces=4),
        "frame": partial(service.stream, server, clips[:1]),
        "1080p": partial(service.stream, server, [large]),
        "still": partial(service.post_stills, server, clips[0]),
        "photo": partial(service.post_stills, server, photos),
    }
    decoding = {"decode 1080p": full_decode(large), "decode photo": full_decode(photos)}
    times = in_turns({name: timer(work, server, redis) for name, work in paths.items()} | decoding)
    report(
        "Each further face",
        (times["four"] - times["one"]) / 3,
        note=f"the first: {np.median(times['one']):.2f} ms",
    )
    for name, key, small in (("Stream, 1080p", "1080p", "frame"), ("12-megapixel photo", "photo", "still")):
        ratios = times[key] / (times[f"decode {key}"] + times[small])
        report(name, times[key], note=f"{spread(ratios)} a full decode plus the 640×480 cost")


def time_library(server: Server, pixels: list, clips: service.Clips) -> None:
    with mien.Client(server.url) as client:
        timers = {
            f"`{type(engine).__name__}`, {form}": timer(partial(library.play, engine, frames, "bgr"))
            for engine in (mien.Analyzer(), client)
            for form, frames in (("JPEG frames", clips), ("arrays", pixels))
        }
        for name, times in in_turns(timers).items():
            report(name, times, note="in the caller's process")


def main() -> None:
    parser = argparse.ArgumentParser(description=speed.__doc__)
    parser.add_argument("clips", type=Path)
    parser.add_argument("--quick", action="store_true", help="only 640×480 frames, beside the fastest peer")
    parser.add_argument("--rounds", type=int, default=ROUNDS, help="for that first table")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    pixels = inputs.read_clips(arguments.clips)
    clips = [[inputs.jpeg(frame) for frame in clip] for clip in pixels]
    images = [image for clip in clips for image in clip]
    print("| Path | CPU time | |\n| --- | --- | --- |")
    with (
        tempfile.TemporaryDirectory() as folder,
        RedisServer("--appendonly", "yes") as redis,
        Server(redis_url=redis.url) as server,
    ):
        paths = [Path(folder, f"{index}.jpg") for index in range(len(images))]
        for path, image in zip(paths, images, strict=True):
            path.write_bytes(image)
        time_frames(server, redis, pixels, clips, peer("human", paths[::2]), arguments.rounds)
        service.report_footprint(server, "Worker")
        if arguments.quick:
            return
        time_yardsticks(images, paths)
        time_cameras(server, redis, pixels)
        time_larger(server, redis, pixels, clips)
        service.report_footprint(server, "Worker, after large photos")
        service.report_start(redis)
        service.report_two_workers(redis, server, clips)
        time_library(server, pixels, clips)
        library.report_video(inputs.write_720p(Path(folder, "720p.mp4"), pixels[0], seconds=10))
        library.report_gallery_size(clips)
        library.report_commands(paths[0])
        library.report_long_session(server, redis, clips[0])


if __name__ == "__main__":
    main()
