"""A 30 fps camera in Chromium, with its server far away: python -m benchmarks.page.distance CLIP

The camera plays the clip to and fro. A relay on loopback delays each direction by half the round trip.
"""

import argparse
import asyncio
import os
import tempfile
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import av
import numpy as np

from benchmarks.speed.inputs import jpeg
from tests.browser import Tab, chromium
from tests.processes import Server

SETTLE_S, LEEWAY_MS = 3, 50
WATCH = """async (regions) => {
    const { Client } = await import("/mien.js");
    const video = Object.assign(document.createElement("video"), { muted: true, width: 160 });
    document.body.replaceChildren(video);
    video.srcObject = await navigator.mediaDevices.getUserMedia({ video: true });
    await video.play();
    window.watch = new Client("/", { regions }).watch(video);
}"""
PAGES_WATCH = "async () => { window.watch = (await import('/static/dashboard.js')).currentView().watch; }"
MEASURE = """async (seconds) => {
    const [delays, sendings, send] = [new Map(), [], WebSocket.prototype.send];
    WebSocket.prototype.send = function (message) {
        send.call(this, message);
        const label = new TextDecoder().decode(message.subarray(0, message.indexOf(10)));
        sendings.push([JSON.parse(label).seq, message.length]);
    };
    watch.on("frame", ({ seq }) => delays.set(seq, watch.latencyMs));
    let pictures = 0;
    const video = document.querySelector("video");
    const count = () => video.requestVideoFrameCallback(() => count(pictures++));
    count();
    await new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
    return { delays: [...delays.values()], sendings, pictures };
}"""
HEADINGS = (
    "Through",
    "Camera's fps",
    "Answered fps",
    "Median ms",
    "p99 ms",
    f"Within {LEEWAY_MS} ms of the round trip",
    "Sent again whole",
    "Refusals",
    "Mbit/s",
    "Load",
)


async def carry(reader, writer, delay_s):
    loop = asyncio.get_running_loop()
    with suppress(OSError):
        while data := await reader.read(2**16):
            loop.call_later(delay_s, lambda data=data: writer.is_closing() or writer.write(data))
    loop.call_later(delay_s, writer.close)


@contextmanager
def far_away(server, round_trip_ms):
    """The address of a relay to the server."""

    async def connect(from_client, to_client):
        from_server, to_server = await asyncio.open_connection("127.0.0.1", server.port)
        delay_s = round_trip_ms / 2000
        await asyncio.gather(carry(from_client, to_server, delay_s), carry(from_server, to_client, delay_s))

    loop = asyncio.new_event_loop()
    relay = loop.run_until_complete(asyncio.start_server(connect, "127.0.0.1", 0))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    try:
        yield f"http://127.0.0.1:{relay.sockets[0].getsockname()[1]}"
    finally:
        loop.call_soon_threadsafe(relay.close)


def measure(tab, server, seconds, round_trip_ms):
    tab.page.wait_for_timeout(1000 * SETTLE_S)
    refusals = -server.metric("mien_whole_frames_needed_total")
    seen = tab.page.evaluate(MEASURE, seconds)
    refusals += server.metric("mien_whole_frames_needed_total")
    delays, (numbers, sizes) = np.array(seen["delays"]), np.transpose(seen["sendings"])
    return (
        f"{seen['pictures'] / seconds:.1f}",
        f"{len(delays) / seconds:.1f}",
        *(f"{delay:.0f}" for delay in np.percentile(delays, (50, 99))),
        f"{np.mean(delays <= round_trip_ms + LEEWAY_MS):.1%}",
        f"{np.mean(np.unique(numbers, return_counts=True)[1] > 1):.1%}",
        f"{refusals:.0f}",
        f"{8 * sizes.sum() / seconds / 1e6:.1f}",
        f"{os.getloadavg()[0]:.1f}",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", type=Path)
    parser.add_argument("--round-trip-ms", type=float, default=150)
    parser.add_argument("--seconds", type=float, default=20)
    arguments = parser.parse_args()
    with av.open(str(arguments.clip)) as file:
        clip = [jpeg(frame.to_ndarray(format="bgr24"), quality=92) for frame in file.decode(video=0)]
    print(f"| {' | '.join(HEADINGS)} |\n{'| --- ' * len(HEADINGS)}|")
    with tempfile.TemporaryDirectory() as folder, Server() as server:
        (camera := Path(folder, "camera.mjpeg")).write_bytes(b"".join(clip + clip[::-1]))
        with (
            far_away(server, arguments.round_trip_ms) as url,
            chromium(camera, few_processes=False) as browser,
        ):
            for name, regions in {"`watch`": True, "`watch`, whole": False, "The page": None}.items():
                tab = Tab(browser.new_page(permissions=["camera"]))
                if regions is None:
                    tab.page.goto(url)
                    tab.start_camera()
                    tab.page.evaluate(PAGES_WATCH)
                else:
                    tab.page.goto(f"{url}/static/guide.html")
                    tab.page.evaluate(WATCH, regions)
                cells = measure(tab, server, arguments.seconds, arguments.round_trip_ms)
                print(f"| {name} | {' | '.join(cells)} |", flush=True)
                tab.page.close()


if __name__ == "__main__":
    main()
