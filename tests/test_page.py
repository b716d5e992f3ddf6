"""The live page and the browser example, in Chromium against real servers."""

import csv
import functools
import json
import shutil
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from re import compile as pattern

import numpy as np
import pytest
from playwright.sync_api import expect

from mien.batch.tables import frame_header
from mien.folder import MANIFEST, SHIPPED
from tests.browser import chromium, film
from tests.faces import CALM, SMILING, encode, face, jpeg, scene, story, write_video
from tests.processes import Server, wait_until

EXAMPLES = Path(__file__).parent.parent / "examples"
KEY = "open-sesame"
ODD_NAME = "<i>mine #1?"
ODD_LABELS = ["<b>rest</b>", "__proto__", 'a,"b"', "-1", "=1+1", "悲しみ", "@home"]
ODD_JOY = "=1+1"
PAIR = scene(face(SMILING, 170, width=150), face(CALM, 470))
HAS_JOYS_COLOR = """(canvas) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const isJoy = (at) => [0xf5, 0x9e, 0x0b].every((level, part) => Math.abs(data[at + part] - level) < 4);
    return data.some((_, at) => at % 4 === 0 && isJoy(at));
}"""

expect.set_options(timeout=20_000)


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


@pytest.fixture(scope="module")
def camera(tmp_path_factory):
    path = tmp_path_factory.mktemp("camera") / "camera.mjpeg"
    film(path, [scene()])
    return path


@pytest.fixture(scope="module")
def browser(camera):
    with chromium(camera) as running:
        yield running


@pytest.fixture
def visit(browser, camera):
    tabs = []

    def open_tab(url, sees=None, **options):
        if sees:
            film(camera, sees)
        # Reduced motion leaves videos paused, so that the tests decide where the player is.
        page = browser.new_page(permissions=["camera"] if sees else [], reduced_motion="reduce", **options)
        tabs.append(Tab(page))
        page.goto(url)
        return tabs[-1]

    yield open_tab
    for tab in tabs:
        tab.page.close()
        assert tab.crashes == []


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    """With a key, a path prefix, a low limit on faces, and a model whose names are awkward."""
    models = tmp_path_factory.mktemp("models")
    manifest = shutil.copytree(SHIPPED / "lbp", models / ODD_NAME) / MANIFEST
    content = json.loads(manifest.read_text())
    content["settings"]["labels"] = ODD_LABELS
    manifest.write_text(json.dumps(content))
    with Server(api_keys=KEY, root_path="/faces", max_faces=3, model_dir=models) as running:
        yield running


@pytest.fixture(scope="module")
def examples():
    handler = functools.partial(SimpleHTTPRequestHandler, directory=EXAMPLES)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever, args=[0.05], daemon=True).start()
        yield f"http://localhost:{site.server_port}"
        site.shutdown()


@pytest.fixture(scope="module")
def durable(redis_server, examples):
    with Server(redis_url=redis_server.url, allowed_origins=examples) as running:
        yield running


@pytest.fixture(scope="module")
def clip():
    return story((None, 6), (CALM, 15), (SMILING, 24))


def give_key(tab, key):
    tab.reaches("key")
    expect(tab["#key"]).to_be_focused()
    tab.page.keyboard.type(f"{key}\n")


def test_the_camera_runs_only_between_start_and_stop_and_its_results_can_be_saved(server, visit):
    tab = visit(server.url, sees=story((SMILING, 10)))
    tab.reaches("idle")
    assert tab["#video"].evaluate("video => video.srcObject") is None
    tab.start_camera()
    for panel in ("#label", "#verdict", ".box", "#episodes li", ".bar.leading"):
        expect(tab[panel]).to_contain_text("joy")
    expect(tab["#pace dd"]).to_have_text([pattern(r"^\d+ fps"), pattern(r"^\d+ ms")])
    for chart in ("#gallery", "#path", "#timeline"):
        wait_until(functools.partial(tab[chart].evaluate, HAS_JOYS_COLOR))
    track = tab["#video"].evaluate_handle("video => video.srcObject.getTracks()[0]")

    with tab.page.expect_response(lambda response: response.request.method == "DELETE"):
        tab.press("Stop")
    tab.reaches("stopped")
    assert track.evaluate("track => track.readyState") == "ended"
    assert server.summary(tab.session)["code"] == "session_not_found"

    saved = json.loads(tab.download("Download JSON"))
    header, *rows = csv.reader(tab.download("Download CSV").splitlines())
    assert saved["summary"]["verdict"]["label"] == "joy"
    assert header == frame_header(saved["model"]["labels"])
    assert [(int(row[1]), row[4]) for row in rows] == [
        (frame["seq"], seen["label"]) for frame in saved["frames"] for seen in frame["faces"]
    ]
    tab.assert_quiet(server.url)


def test_a_refused_camera_and_an_empty_room_are_explained(server, visit):
    refused = visit(server.url)
    refused.press("Start camera")
    refused.reaches("no-camera")
    expect(refused["#curtain"]).to_contain_text("not allowed to use the camera")

    empty = visit(server.url, sees=[scene()])
    empty.start_camera()
    expect(empty["#hint"]).to_have_text("No face in view")
    empty.press("Set my neutral face")
    expect(empty["#notice"]).to_contain_text("No face is in view")


def test_one_of_two_faces_can_be_chosen_and_given_its_neutral_face_on_a_phone(server, visit):
    tab = visit(server.url, sees=[PAIR], viewport={"width": 360, "height": 740})
    tab.start_camera()
    expect(tab[".box"]).to_have_text([pattern("^1 · joy"), pattern("^2 · ")])
    assert tab[".box"].first.bounding_box()["x"] > tab[".box"].last.bounding_box()["x"], "mirrored"
    for _ in range(2):
        tab["#faces input:checked"].press("ArrowRight")
    expect(tab["#subject"]).to_have_text("face 2")

    tab.press("Set my neutral face")
    expect(tab["#baseline"]).to_contain_text("set by you")
    last = json.loads(tab.download("Download JSON"))["frames"][-1]
    assert [seen["id"] for seen in last["faces"] if seen["baseline"] == "given"] == [2]
    tab.press("Forget neutral faces")
    expect(tab["#baseline"]).not_to_contain_text("set by you")
    assert tab["html"].evaluate("page => page.scrollWidth") == 360
    tab.assert_quiet(server.url)


def test_a_session_resumes_after_a_restart_and_a_lost_one_is_owned_up_to(durable, visit):
    tab = visit(durable.url, sees=story((SMILING, 10)))
    tab.start_camera()
    first = tab.session
    durable.kill()
    try:
        tab.reaches("reconnecting")
        expect(tab["#hint"]).to_contain_text("connection was lost")
        before = json.loads(tab.download("Download JSON"))["frames"]
    finally:
        durable.start()
    tab.reaches("live")
    assert tab.session == first
    assert durable.summary(first)["frame_count"] > len(before)
    expect(tab["#notice"]).to_be_empty()

    durable.http.delete(f"/v1/sessions/{first}")
    expect(tab["#notice"]).to_contain_text("no longer has that session")
    assert json.loads(tab.download("Download the earlier results"))["frames"][: len(before)] == before
    tab.reaches("live")
    assert tab.session != first


def test_a_silent_server_gets_few_frames_and_a_busy_one_keeps_its_session(server, visit):
    tab = visit("about:blank", sees=[scene()])
    sockets, frames = [], []

    def listen(socket):
        sockets.append(socket)
        socket.on_message(lambda text: frames.append(json.loads(text)))

    def wait_for_frames(count):
        for _ in range(400):
            if len(frames) < count:
                tab.page.wait_for_timeout(50)
        for _ in range(4):
            tab["#video"].evaluate("video => new Promise((next) => video.requestVideoFrameCallback(next))")
        assert [frame["seq"] for frame in frames] == list(range(count))

    tab.page.route_web_socket(pattern("/stream"), listen)
    tab.page.goto(server.url)
    tab.press("Start camera")
    wait_for_frames(3)
    sockets[0].send(json.dumps({"error": {"status": 503, "detail": "<b>Busy</b>."}, "seq": 0}))
    expect(tab["#hint"]).to_contain_text("<b>Busy</b>.")
    wait_for_frames(6)
    assert sockets[1].url == sockets[0].url
    assert sockets[0].url.endswith("?mode=latest")
    times = [frame["timestamp_ms"] for frame in frames]
    assert times == sorted(times)
    assert times[-1] > times[0]


def test_a_key_is_asked_for_and_kept_out_of_addresses_and_storage_under_a_prefix(guarded, visit):
    tab = visit(f"{guarded.url}/faces", sees=story((SMILING, 10)))
    give_key(tab, "wrong")
    expect(tab["#curtain"]).to_contain_text("not accepted")
    assert all("401" in error for error in tab.errors)
    give_key(tab, KEY)
    with tab.page.expect_response(lambda response: response.status == 201) as created:
        tab.start_camera()
    expect(tab["#label"]).to_have_text("joy")

    secrets = (KEY, created.value.json()["token"])
    assert not any(secret in address for address in tab.addresses + tab.sockets for secret in secrets)
    assert tab.page.evaluate("localStorage.length + sessionStorage.length + document.cookie.length") == 0
    tab.errors = [error for error in tab.errors if not pattern("401|422").search(error)]
    assert tab.addresses.pop(0) == f"{guarded.url}/faces"
    tab.assert_quiet(f"{guarded.url}/faces/")


def test_names_stay_text_on_the_page_and_in_a_spreadsheet(guarded, visit):
    tab = visit(f"{guarded.url}/faces/")
    give_key(tab, KEY)
    tab.reaches("idle")
    name = "=<u>me</u>.jpg"
    tab.drop(name, jpeg(SMILING), "image/jpeg")
    expect(tab["#label"]).to_have_text("joy")
    tab["#model"].select_option(ODD_NAME)
    expect(tab[".bar .name"]).to_have_text(ODD_LABELS)
    expect(tab["#label"]).to_have_text(ODD_JOY)
    expect(tab["#status"]).to_have_text(name)
    expect(tab["b, i, u"]).to_have_count(0)
    colors = tab[".bar"].evaluate_all("bars => bars.map((bar) => bar.style.getPropertyValue('--color'))")
    assert len(set(colors)) == len(ODD_LABELS)

    header, row = csv.reader(tab.download("Download CSV").splitlines())
    assert header == frame_header(ODD_LABELS)
    assert (row[0], row[4]) == (f"'{name}", f"'{ODD_JOY}")
    assert sum(map(float, row[-len(ODD_LABELS) :])) == pytest.approx(1, abs=0.01)


def test_a_dropped_picture_gets_a_box_on_each_face_and_a_bad_file_loses_nothing(server, visit):
    tab = visit(server.url)
    tab.reaches("idle")
    tab.drop("pair.jpg", encode(PAIR), "image/jpeg")
    tab.reaches("still")
    expect(tab[".box"]).to_have_count(2)
    picture, faces = (
        tab["#still"].bounding_box(),
        server.http.post("/v1/images", content=encode(PAIR)).json()["faces"],
    )
    for outline, seen in zip(tab[".box"].all(), faces, strict=True):
        drawn = np.subtract([*outline.bounding_box().values()], [picture["x"], picture["y"], 0, 0])
        assert drawn * PAIR.shape[1] / picture["width"] == pytest.approx([*seen["box"].values()], abs=2)
    tab.assert_quiet(server.url)

    tab.drop("notes.txt", b"no picture here", "text/plain")
    tab.reaches("failed")
    expect(tab["#curtain"]).to_contain_text("This is not a video")
    assert json.loads(tab.download("Download JSON"))["source"] == "pair.jpg"


@pytest.mark.parametrize(
    ("name", "codec", "playable"), [("a.webm", "libvpx", True), ("a.avi", "mpeg4", False)]
)
def test_a_videos_results_follow_the_player(server, visit, clip, tmp_path, name, codec, playable):
    tab = visit(server.url)
    with tab.page.expect_file_chooser() as chooser:
        tab.press("Open a file")
    chooser.value.set_files(write_video(tmp_path / name, clip, codec))
    tab.reaches("video")
    assert tab["#video"].is_visible() == playable
    assert ("cannot display" in tab["#notice"].inner_text()) != playable
    expect(tab["#hint"]).to_have_text("No face in view")
    expect(tab["#verdict"]).to_have_text("joy")

    smile = tab["#episodes button"].filter(has_text="joy")
    smile.press("Enter")
    expect(tab[".box"]).to_contain_text("joy")
    expect(smile).to_have_attribute("aria-current", "true")
    assert (tab["#video"].evaluate("video => video.currentTime") > 0.6) == playable
    tab["#position"].press("Home")
    expect(tab[".box"]).to_have_count(0)
    tab.press("Play")
    expect(tab["#clock"]).to_have_text("0:01.4 / 0:01.4")
    expect(tab["#play"]).to_have_text("Play")
    assert len(json.loads(tab.download("Download JSON"))["frames"]) == len(clip)
    tab.assert_quiet(server.url)


def test_a_video_that_breaks_part_way_is_an_error_not_a_short_answer(server, visit, clip, tmp_path):
    path = write_video(tmp_path / "cut.mp4", clip, movflags="faststart")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    tab = visit(server.url)
    tab.reaches("idle")
    tab["#file"].set_input_files(path)
    tab.reaches("failed")
    expect(tab["#curtain"]).to_contain_text("damaged or cut short")
    expect(tab["#json"]).to_be_disabled()


def test_hours_of_camera_keep_only_the_newest_frames(server, visit):
    kept, omitted, newest = visit(server.url).call(
        "recording.js",
        """({ Recording }) => {
            const recording = new Recording(null, "camera", "camera");
            for (let seq = 0; seq < 30000; seq++) recording.add({ seq, timestamp_ms: seq, faces: [1, 2] });
            return [recording.frames.length, recording.framesOmitted, recording.frameAt(Infinity).seq];
        }""",
    )
    assert (kept, omitted, newest) == (9000, 21_000, 29_999)


def test_the_manifold_view_keeps_classes_apart_however_many_there_are(server, visit):
    tab, random = visit(server.url), np.random.default_rng(0)
    for count in (2, 3, 4, 7):
        classes = np.repeat(np.arange(count), 40)
        points = np.eye(7)[classes, 1:] + random.normal(0, 0.03, (len(classes), 6))
        gallery = {"points": points.tolist(), "labels": [str(index or "neutral") for index in classes]}
        clusters = tab.call("projection.js", "({ flatten }, gallery) => flatten(gallery).clusters", gallery)
        flat = np.concatenate([cluster["points"] for cluster in clusters])
        centres = np.array([cluster["centre"] for cluster in clusters])
        assert (np.linalg.norm(flat[:, None] - centres, axis=2).argmin(axis=1) == classes).all()


def test_the_api_reference_loads_nothing_from_elsewhere(server, guarded, visit):
    for base in (f"{server.url}/", f"{guarded.url}/faces/"):
        tab = visit(base + "docs")
        expect(tab.page.get_by_text("/v1/videos").first).to_be_visible()
        tab.assert_quiet(base)


def test_the_browser_example_names_the_expression(durable, examples, visit):
    tab = visit(f"{examples}/browser.html", sees=story((SMILING, 10)))
    tab["#server"].fill(durable.url)
    tab.press("Start")
    expect(tab["output"]).to_have_text("Now: joy. So far: joy.")
    assert tab.errors == []
