"""A real Chromium, with a file for its camera."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.faces import encode
from tests.processes import require

_OFF_THE_NETWORK = [
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def film(path, frames):
    """What the camera shows, round and round at 30 fps, from the next time that it is opened."""
    path.write_bytes(b"".join(map(encode, frames)))


@contextmanager
def chromium(camera):
    """`camera` is the path of an .mjpeg file. A context gets the camera only if it is granted."""
    program = require("chromium", "chromium-browser", "google-chrome")
    fake_camera = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={camera}"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program, args=[*_OFF_THE_NETWORK, *fake_camera, "--deny-permission-prompts"]
        )
