"""Drives a real Chromium, with a file for its camera."""

import asyncio
import atexit
import base64
import functools
import json
import tempfile
import threading
from contextlib import ExitStack, contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from mien.columns import RowReader, frame_columns
from mien.core.events import END_OF
from mien.reports.csv_text import csv_line
from tests.faces import encode
from tests.processes import PATIENCE_S, require, wait_until

expect.set_options(timeout=1000 * PATIENCE_S)

_OFF_THE_NETWORK = [
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
# This list replaces Playwright's. The first three draw an address bar, for a second of CPU in every test.
_UNWANTED_FEATURES = (
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,PreloadTopChromeWebUI,AimEnabled,HttpsUpgrades,"
    "HttpsFirstBalancedModeAutoEnable,LensOverlay,MediaRouter,NetworkTimeServiceQuerying,OptimizationHints,"
    "PaintHolding,PreconnectToSearch,AvoidUnnecessaryBeforeUnloadCheckSync,DestroyProfileOnBrowserClose,"
    "SpareRendererForSitePerProcess,RenderDocument,ProactivelySwapBrowsingInstance"
)
# Starting processes, and messages between them, are much of what a short test costs.
_FEW_PROCESSES = [
    "--renderer-process-limit=1",
    "--disable-site-isolation-trials",
    "--in-process-gpu",
    "--enable-features=NetworkServiceInProcess2",
]
_LEAN = ["--disable-gpu", f"--disable-features={_UNWANTED_FEATURES}"]

STAGE = """async (picture) => {
    const shown = await createImageBitmap(new Blob([Uint8Array.fromBase64(picture)]));
    const isFirst = !window.staged;
    window.staged = shown;
    [window.isStaged, window.isSilent] = [true, false];
    if (!isFirst) return;
    const canvas = document.createElement("canvas");
    [canvas.width, canvas.height] = [shown.width, shown.height];
    const context = canvas.getContext("2d");
    setInterval(() => {
        if (window.isSilent) return;
        context.drawImage(staged, 0, 0);
        context.drawImage(staged, 20 * Math.sin(performance.now() / 300), 0);
    }, 150);
    window.cameras = [];
    // On the prototype, because WebKit's garbage collector drops what is set on navigator.mediaDevices.
    const real = MediaDevices.prototype.getUserMedia;
    MediaDevices.prototype.getUserMedia = async function (wanted) {
        return isStaged ? cameras[cameras.push(canvas.captureStream()) - 1] : real.call(this, wanted);
    };
}"""
"""Gives a page a camera that shows this picture, swaying, until it is given another.

`cameras` lists the streams that were asked for. While `isSilent` is set, they stay live but give no pictures.
With `isStaged` cleared, the browser's own camera is asked for.
"""

SLOW_CAMERA = """{
    const real = MediaDevices.prototype.getUserMedia;
    MediaDevices.prototype.getUserMedia = function ({ video }) {
        return real.call(this, { video: { ...video, frameRate: { max: 6 } } });
    };
}"""
"""A script for a page's start. At the file's own 30 fps, the browser's camera would keep a core busy."""

WATCH = """async ({ url, apiKey, ...options }) => {
    const { Client } = await import(`${url}/mien.js`);
    const video = Object.assign(document.createElement("video"), { muted: true, width: 160 });
    document.body.prepend(video);
    video.srcObject = await navigator.mediaDevices.getUserMedia({ video: true });
    video.play();
    window.watch = new Client(url, { apiKey }).watch(video, { gestures: ["smile"], ...options });
    window.heard = [];
    const types = "face_found face_lost expression_started expression_ended gesture_started gesture_ended";
    for (const type of `frame trouble session ${types}`.split(" "))
        watch.on(type, (value) => heard.push([type, value.code ?? value.id ?? value]));
}"""

DROP = """([name, content, type]) => {
    const dataTransfer = new DataTransfer();
    const bytes = Uint8Array.fromBase64(content);
    dataTransfer.items.add(new File([bytes], name, { type }));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""

_START_OVER = """async () => {
    const [{ isBusy, setState }, { begin, currentView }, { Recording }] =
        await Promise.all(["stage", "dashboard", "recording"].map((name) => import(`./static/${name}.js`)));
    // Only Stop keeps the page from doing its last task again when a control changes.
    if (!isBusy()) setState("analyzing");
    document.getElementById("camera").click();
    for (const box of document.querySelectorAll("input[type=checkbox]")) box.checked = box.defaultChecked;
    document.getElementById("max-faces").selectedIndex = 0;
    document.getElementById("model").value = "default";
    for (const details of document.querySelectorAll("details")) details.open = false;
    begin(new Recording(currentView().model, "camera", "camera", {}));
    for (const button of document.querySelectorAll("#notices .close")) button.click();
    setState("idle");
    window.isSilent = true;
    scrollTo(0, 0);
}"""


def as_text(content):
    return base64.b64encode(content).decode()


def frame_table(source, frames, labels, gestures=(), points=False):
    """As the command line writes it."""
    columns = frame_columns(labels, gestures, points=points)
    rows = [row for frame in frames for row in RowReader(columns).rows(source, frame)]
    return "".join(map(csv_line, [[column.name for column in columns], *rows]))


def film(path, frames):
    """What the camera shows, round and round at 30 fps, from the next time that it is opened."""
    path.write_bytes(b"".join(map(encode, frames)))


@contextmanager
def chromium(camera, *, few_processes=True):
    """`camera` is the path of an .mjpeg file. A context gets the camera only if it is granted.

    The browser outlives the block, for the next one, since starting it costs more than several tests.
    """
    browser, camera_link, loop = _launched(few_processes)
    camera_link.unlink(missing_ok=True)
    camera_link.symlink_to(Path(camera).absolute())
    # Playwright marks its loop as this thread's running one, and `asyncio.run` would then refuse other tests.
    asyncio._set_running_loop(loop)
    try:
        yield browser
    finally:
        for context in browser.contexts:
            context.close()
        asyncio._set_running_loop(None)


@functools.cache
def _launched(few_processes):
    program, running = require("chromium", "chromium-browser", "google-chrome"), ExitStack()
    atexit.register(running.close)
    camera = Path(running.enter_context(tempfile.TemporaryDirectory(prefix="mien-test-")), "camera.mjpeg")
    fake_camera = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={camera}"]
    browser = running.enter_context(sync_playwright()).chromium.launch(
        executable_path=program,
        args=[
            *_OFF_THE_NETWORK,
            *_LEAN,
            *few_processes * _FEW_PROCESSES,
            *fake_camera,
            "--deny-permission-prompts",
        ],
    )
    running.callback(asyncio._set_running_loop, loop := asyncio.get_running_loop())
    return browser, camera, loop


@contextmanager
def site(folder):
    """Serves a folder from an origin that is not mien's."""
    handler = functools.partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as running:
        threading.Thread(target=running.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"http://localhost:{running.server_port}"
        finally:
            running.shutdown()


class Watcher:
    """An application that watches the staged camera. `call(function, argument)` runs in its page."""

    def __init__(self, call, **options):
        self._call = call
        call(WATCH, options)

    def heard(self, kind):
        return self._call("(kind) => heard.filter(([type]) => type === kind).map((pair) => pair[1])", kind)

    def under_way(self):
        return under_way(self._call("() => heard.map(([, value]) => value).filter((value) => value.face_id)"))

    def hears_a_smile(self):
        wait_until(lambda: self.under_way() == [None, "joy", "smile"])

    def hears_all_end(self, trouble):
        wait_until(lambda: trouble in self.heard("trouble") and self.under_way() == [])


def under_way(events):
    """The labels that have no end yet. Fails unless starts and ends take turns, within their face's own."""
    begun = {}
    for event in events:
        kind, face, label = event["type"], event["face_id"], event["label"]
        assert label is None or ("face_lost", face, None) in begun, events
        if kind in END_OF:
            assert (END_OF[kind], face, label) not in begun, events
            begun[END_OF[kind], face, label] = event["timestamp_ms"]
        else:
            assert begun.pop((kind, face, label)) <= event["timestamp_ms"], events
            assert label or all(owner != face for _, owner, _ in begun), events
    return sorted((label for *_, label in begun), key=lambda label: label or "")


def ready_tab(window, url):
    tab = Tab(window.new_page())
    tab.page.goto(url)
    tab.reaches("idle")
    return tab


class Tab:
    """A page, and what it has said to the network and the console."""

    def __init__(self, page):
        self.page, self.addresses, self.errors, self.crashes, self.sockets = page, [], [], [], []
        self._size = page.viewport_size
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
        self.page.get_by_role("button", name=name, exact=True, disabled=False).press("Enter")

    def start_camera(self):
        self.press("Start camera")
        self.reaches("live")

    def start_over(self):
        """As good as a new tab, which costs a second, for a test that does not count earlier results."""
        self.page.unroute_all()
        self.page.evaluate(_START_OVER)
        self.page.set_viewport_size(self._size)
        self.reaches("idle")
        crashes, self.addresses, self.errors, self.crashes, self.sockets = self.crashes, [], [], [], []
        assert crashes == []

    def sees(self, pixels):
        self.page.evaluate(STAGE, as_text(encode(pixels)))

    def drop(self, name, content, kind=""):
        expect(self["#open"]).to_be_enabled()
        self.page.evaluate(DROP, [name, as_text(content), kind])

    def download(self, button, within="body"):
        with self.page.expect_download() as saved:
            self[within].get_by_role("button", name=button).first.press("Enter")
        return saved.value.path().read_bytes().decode()

    def results(self):
        expect(self["#json"]).to_be_enabled()
        return json.loads(self.download("Download JSON"))

    def stop_and_compare(self, server):
        """The saved results, once their summary has proved to be the server's own of the finished session."""
        deletions = []
        self.page.route(
            f"**/{self.session}",
            lambda route: deletions.append(route) if route.request.method == "DELETE" else route.fallback(),
        )
        self.press("Stop")
        saved = self.results()
        wait_until(lambda: self.page.wait_for_timeout(20) or deletions)
        assert saved["summary"] | {"expires_at": ""} == server.summary(self.session) | {"expires_at": ""}
        assert saved["summary"]["frame_count"] == len(saved["frames"])
        deletions[0].continue_()
        return saved

    def call(self, module, function, argument=None):
        """Runs `function(exports, argument)` on one of the page's modules."""
        return self.page.evaluate(
            f"async (x) => ({function})(await import('./static/{module}'), x)", argument
        )

    def notice(self, text):
        """Waits until one with this text is on the screen."""
        notice = self["#notices p"].filter(has_text=text)
        expect(notice).to_be_in_viewport(ratio=0.99)
        return notice

    def assert_quiet(self, base):
        assert self.errors == []
        inside = (base, "blob:", "data:", base.replace("http", "ws"))
        assert [address for address in self.addresses + self.sockets if not address.startswith(inside)] == []
