"""The live page loses no results without the user's word, and says why when the server fails it."""

import json
from re import compile as pattern

import pytest
from playwright.sync_api import expect

from tests.browser import Tab
from tests.faces import CALM, SMILING, face, jpeg, scene, story, write_video
from tests.javascript import LossyLink
from tests.processes import wait_until

HOLD_BACK = """(count) => {
    const real = fetch;
    window.fetch = async (address, request) => {
        const response = await real(address, request);
        if (!response.ok || !`${address}`.includes("/videos")) return response;
        const lines = (await response.text()).split("\\n").slice(0, count).join("\\n");
        const start = (stream) => stream.enqueue(new TextEncoder().encode(`${lines}\\n`));
        return new Response(new ReadableStream({ start }));
    };
}"""
"""From now on a video's answer stops after so many frames, as if the server were still at work."""
MAY_LEAVE = "dispatchEvent(new Event('beforeunload', { cancelable: true }))"


@pytest.fixture
def live(visit):
    def start(url):
        tab = visit(url)
        tab.sees(scene(face(SMILING)))
        tab.start_camera()
        expect(tab["#episodes li"].first).to_be_visible()
        return tab

    return start


def test_results_outlast_an_outage_and_a_lost_session(server, live):
    with LossyLink(server) as link:
        tab = live(link.url)
        first = tab.session
        link.lead_to(None)
        tab.reaches("reconnecting")
        expect(tab["#hint"]).to_contain_text("connection to the server failed")
        before, table = tab.results()["frames"], tab.download("Download CSV")
        link.lead_to(server)
        tab.reaches("live")
        assert tab.session == first
        expect(tab["#earlier-card"]).to_be_hidden()

        server.http.delete(f"/v1/sessions/{first}")
        tab.notice("no longer has that session")
        tab.reaches("live")
        tab.press("Set my neutral face")
        tab.notice("smiling broadly")
        tab.sees(scene(face(CALM)))
        expect(tab["#label"]).to_have_text("neutral")
        tab.press("Set my neutral face")
        expect(tab["#baseline"]).to_contain_text("set by you")
        link.lead_to(None)
        tab.reaches("reconnecting")
        tab.press("Stop")
    assert tab.results()["frames"][-1]["faces"][0]["baseline"] == "given"
    expect(tab["#earlier li"]).to_have_text([pattern("joy · not saved")])
    saved = json.loads(tab.download("JSON", within="#earlier"))
    assert {episode["label"] for episode in saved["summary"]["faces"][0]["episodes"]} == {"joy"}
    earlier = saved["frames"]
    assert earlier[: len(before)] == before
    assert [frame["seq"] for frame in earlier] == list(range(len(earlier)))
    assert tab.download("CSV", within="#earlier").startswith(table)


def test_changing_the_controls_or_leaving_the_page_loses_nothing_unasked(server, live):
    tab = live(server.url)
    for count, (control, choice) in enumerate([("#model", "lbp"), ("#max-faces", "1")], start=1):
        tab[control].select_option(choice)
        expect(tab["#earlier li"]).to_have_count(count)
        tab.reaches("live")
    expect(tab["#earlier .note"]).to_have_text([pattern("model lbp"), pattern("model default")])
    tab.notice("under Earlier results")
    assert tab.page.evaluate("cameras.map((camera) => camera.active)") == [True], "asked for only once"
    tab.press("Stop")
    assert tab["footer a"].get_attribute("target") == "_blank"

    questions = []
    tab.page.on("dialog", lambda dialog: (questions.append(dialog.type), dialog.dismiss()))
    tab.page.evaluate("location.reload()")
    wait_until(lambda: tab.page.wait_for_timeout(20) or questions)
    assert questions == ["beforeunload"]
    tab.download("CSV", within="#earlier")
    tab["#earlier li"].first.get_by_role("button", name="Discard").dblclick()
    expect(tab["#earlier .note"]).to_have_text(["discarded", pattern("not saved")])
    tab["#earlier"].get_by_role("button", name="Undo").press("Enter")
    tab["#earlier li"].last.get_by_role("button", name="Discard").click()
    expect(tab["#earlier .note"]).to_have_text([pattern("model lbp.* · saved"), "discarded"])
    tab.results()
    tab.page.reload()
    assert len(questions) == 1


def test_a_refused_file_changes_nothing_and_an_accepted_one_keeps_what_was_under_way(server, live, tmp_path):
    def refuse_some():
        for name, content in {"notes.txt": b"no picture here", "broken.jpg": jpeg(CALM)[300:]}.items():
            tab.drop(name, content)
            tab.notice(f"{name} was not read. It is not a picture or a video")
        expect(tab["#notices p"].filter(has_text="was not read")).to_have_count(2)
        tab["#notices .close"].evaluate_all("all => all.forEach((button) => button.click())")

    tab = live(server.url)
    refuse_some()
    assert tab.page.evaluate("[document.body.dataset.state, cameras[0].active]") == ["live", True]

    clip = write_video(tmp_path / "clip.webm", story((SMILING, 12)), "libvpx").read_bytes()
    tab.drop("whole.webm", clip)
    tab.reaches("video")
    assert not tab.page.evaluate("cameras[0].active")
    refuse_some()
    tab.press("Play")
    expect(tab["#clock"]).to_have_text("0:00.3 / 0:00.3")
    expect(tab["#video"]).to_be_visible()
    expect(tab["#verdict-scope"]).to_have_text("whole video")
    tab.download("Download CSV")
    tab.download("CSV", within="#earlier")
    assert tab.page.evaluate(MAY_LEAVE)

    tab.page.evaluate(HOLD_BACK, 10)
    tab.drop("part.webm", clip)
    expect(tab["#progress-text"]).to_contain_text("10 frames")
    refuse_some()
    tab.reaches("analyzing")
    expect(tab["#verdict-scope"]).to_have_text("so far")
    assert not tab.page.evaluate(MAY_LEAVE)
    tab.drop("me.jpg", jpeg(CALM))
    tab.reaches("still")
    expect(tab["#earlier .note"].first).to_contain_text("10 frames, only up to 0:00.3 · joy · not saved")
    with tab.page.expect_download() as saved:
        tab.press("JSON: part.webm")
    assert pattern(r"mien-part-default-\d{4}-\d\d-\d\d-\d{6}-partial.json").match(
        saved.value.suggested_filename
    )
    assert len(json.loads(saved.value.path().read_bytes())["frames"]) == 10


def test_a_hung_or_busy_server_is_named_as_the_cause(server, browser):
    # A window of its own, since the clock that skips the waiting holds for a whole one.
    tab, sockets, messages, hung = Tab(browser.new_page()), [], [], []

    def hang(route):
        hung.append(route)

    def listen(socket):
        sockets.append(socket)
        socket.on_message(lambda message: messages.append(message))

    def says_in_time(part, text):
        wait_until(lambda: tab.page.clock.fast_forward(3000) or text in tab[part].inner_text())

    tab.page.clock.install()
    tab.page.route_web_socket(pattern("/stream"), listen)
    tab.page.goto(server.url)
    tab.reaches("idle")
    tab.sees(scene())
    tab.page.route(pattern("/v1/sessions$"), hang, times=1)
    tab.press("Start camera")
    tab.reaches("connecting")
    says_in_time("#hint", "The server is not answering")

    wait_until(lambda: tab.page.wait_for_timeout(20) or messages)
    sockets[-1].send(json.dumps({"error": {"status": 503, "detail": "<b>Busy</b>."}, "seq": 0}))
    expect(tab["#hint"]).to_contain_text("<b>Busy</b>.")
    # Another connection may reach a worker that is newer, or less busy.
    wait_until(lambda: tab.page.wait_for_timeout(20) or len(messages) == 2)
    assert len(sockets) == 2
    says_in_time("#hint", "The server is not answering")
    assert len(set(messages)) == 1, "resent, and nothing piles up"

    tab.page.route(pattern("/v1/images|/healthz"), hang)
    with tab.page.expect_request(pattern("/v1/images")):
        tab.drop("me.jpg", jpeg(SMILING))
    says_in_time("#notices", "The server is not answering")
    for route in hung:
        route.abort()
