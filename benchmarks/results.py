"""How long a backend waits for a short and a long session's results, and a job's, through each interface.

python -m benchmarks.results [--minutes 60] [--sessions 5000]
"""

import argparse
import itertools
import math
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import mien
from tests.faces import CALM, SMILING, encode, story, write_video
from tests.javascript import in_node
from tests.processes import RedisServer, Server

ROUNDS = 3
_IN_NODE = """async (mien, { url, kind, id, call, rounds }) => {
    const client = new mien.Client(url), times = [];
    const open = { job: () => client.job(id), session: () => client.resume({ id }), client: () => client };
    const target = await open[kind]();
    for (let round = 0; round < rounds; round++) {
        const began = performance.now(), answer = await target[call]();
        if (answer?.[Symbol.asyncIterator]) for await (const _ of answer);
        times.push(performance.now() - began);
    }
    return times;
}"""
_CSV = {"Accept": "text/csv"}
# The route below the session's or the job's own, or None if it comes in pages; and its headers.
_CALLS = {
    "summary": ("", {}),
    "events": (None, {}),
    "results": ("/frames", {}),
    "table": ("/frames", _CSV),
}


def _median_ms(work: Callable[[], object]) -> str:
    times = []
    for _ in range(ROUNDS):
        began = time.perf_counter()
        work()
        times.append(1000 * (time.perf_counter() - began))
    return f"{statistics.median(times):,.0f} ms"


def report(name: str, server: Server, target: object, call: str, route: str | None, headers: dict) -> None:
    """`target` is the Python client's session or job, or that client itself."""

    def in_python() -> None:
        answer = getattr(target, call)()
        if hasattr(answer, "__next__"):
            sum(1 for _ in answer)

    kind = type(target).__name__.removeprefix("Remote").lower()
    asked = {"url": server.url, "kind": kind, "id": getattr(target, "id", None), "call": call}
    in_javascript = statistics.median(in_node(_IN_NODE, asked | {"rounds": ROUNDS}))
    plain = _median_ms(lambda: server.http.get(route, headers=headers).raise_for_status()) if route else ""
    print(f"| {name} | {plain} | {_median_ms(in_python)} | {in_javascript:,.0f} ms |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--minutes", type=float, default=60, help="of the long session")
    parser.add_argument("--sessions", type=int, default=5000, help="in the long list")
    arguments = parser.parse_args()
    pixels = [frame[::3, ::3] for frame in story((CALM, 60), (SMILING, 30))]
    print("| Call | HTTP | Python | JavaScript |\n| --- | --- | --- | --- |")
    with (
        tempfile.TemporaryDirectory() as folder,
        RedisServer() as redis,
        Server(redis_url=redis.url) as server,
        mien.Client(server.url) as client,
    ):
        images = list(map(encode, pixels))
        for count in sorted({min(300, frames := round(arguments.minutes * 1800)), frames}):
            session = client.session(fps=30, record=True, gestures=["smile"])
            sum(1 for _ in session.frames(itertools.islice(itertools.cycle(images), count)))
            for call, (route, headers) in _CALLS.items():
                address = route if route is None else f"/v1/sessions/{session.id}{route}"
                report(f"{count:,} frames: `{call}`", server, session, call, address, headers)
        for count in (10, arguments.sessions):
            for _ in range(count - len(client.sessions())):
                server.session()
            report(f"A list of {count:,} sessions", server, client, "sessions", None, {})
        report("`usage`", server, client, "usage", "/v1/usage", {})
        for repeats in sorted({1, math.ceil(arguments.minutes / 3)}):
            video = write_video(Path(folder, "a.mp4"), [frame[:, :212] for frame in pixels] * repeats)
            name = f"{len(pixels) * repeats:,} frames"
            direct = _median_ms(lambda video=video: client.video(video))
            as_job = _median_ms(lambda video=video: client.submit_job(video).wait())
            print(f"| A video of {name}: at once; as a job | | {direct}; {as_job} | |")
            (job := client.submit_job(video)).wait()
            for call in ("results", "table"):
                route, headers = _CALLS[call]
                report(f"Its job's `{call}`", server, job, call, f"/v1/jobs/{job.id}{route}", headers)


if __name__ == "__main__":
    main()
