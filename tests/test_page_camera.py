"""The live page and the browser example with a camera."""

import csv
import functools
import json
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from re import compile as pattern

import pytest
from playwright.sync_api import expect

from mien.batch.tables import frame_header
from tests.faces import SMILING, pair, scene, story
from tests.processes import Server, wait_until

EXAMPLES = Path(__file__).parent.parent / "examples"
HAS_JOYS_COLOR = """(canvas) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const isJoy = (at) => [0xf5, 0x9e, 0x0b].every((level, part) => Math.abs(data[at + part] - level) < 4);
    return data.some((_, at) => at % 4 === 0 && isJoy(at));
}"""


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
    tab = visit(server.url, sees=[pair()], viewport={"width": 360, "height": 740})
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


def test_the_browser_example_names_the_expression(durable, examples, visit):
    tab = visit(f"{examples}/browser.html", sees=story((SMILING, 10)))
    tab["#server"].fill(durable.url)
    tab.press("Start")
    expect(tab["output"]).to_have_text("Now: joy. So far: joy.")
    assert tab.errors == []
