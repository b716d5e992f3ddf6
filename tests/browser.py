"""Drives a real Chromium, with a file for its camera."""

from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.faces import encode
from tests.processes import require

expect.set_options(timeout=20_000)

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


class Tab:
    """A page, and what it has said to the network and the console."""

    def __init__(self, page):
        self.page, self.addresses, self.errors, self.crashes, self.sockets = page, [], [], [], []
        page.on("request", lambda request: self.addresses.append(request.url))
        page.on("console", lambda message: message.type == "error" and self.errors.append(message.text))
        page.on("pageerror", lambda error: self.crashes.append(error))
        page.on("websocket", lambda socket: self.sockets.append(socket.url))

    def __getitem__(self, selector):
        return self.page.locator(selector)

    @property
    def session(self):
        return self.sockets[-1].split("/")[-2]

    def reaches(self, state):
        expect(self["body"]).to_have_attribute("data-state", state)

    def press(self, name):
        button = self.page.get_by_role("button", name=name, exact=True)
        expect(button).to_be_enabled()
        button.press("Enter")

    def start_camera(self):
        self.press("Start camera")
        self.reaches("live")

    def drop(self, name, content, kind=""):
        transfer = self.page.evaluate_handle(
            """([name, hex, type]) => {
                const bytes = Uint8Array.from(hex.match(/../g), (pair) => parseInt(pair, 16));
                const transfer = new DataTransfer();
                transfer.items.add(new File([bytes], name, { type }));
                return transfer;
            }""",
            [name, content.hex(), kind],
        )
        self["#stage"].dispatch_event("drop", {"dataTransfer": transfer})

    def download(self, button):
        with self.page.expect_download() as saved:
            self.press(button)
        return saved.value.path().read_text(encoding="utf-8-sig")

    def call(self, module, function, argument=None):
        """Runs `function(exports, argument)` on one of the page's modules."""
        return self.page.evaluate(
            f"async (x) => ({function})(await import('./static/{module}'), x)", argument
        )

    def assert_quiet(self, base):
        assert self.errors == []
        inside = (base, "blob:", "data:", base.replace("http", "ws"))
        assert [address for address in self.addresses + self.sockets if not address.startswith(inside)] == []
