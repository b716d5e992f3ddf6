"""The JavaScript client: from its package in Node, and from the server in another site's page."""

import json
import os
import random
import re
import shutil
from importlib.metadata import version

import pytest
from playwright.sync_api import expect

from tests.browser import Watcher, as_text, site, under_way
from tests.faces import CALM, SMILING, face, jpeg, pair, scene, story, write_video
from tests.javascript import ROOT, TOOLS, LossyLink, in_node, install_package, run
from tests.processes import Process, Server, require, wait_until

KEY = "open-sesame"
WITH_BYTES = """(mien, given) => {{
    const bytes = Uint8Array.fromBase64;
    const client = new mien.Client(given.url, {{ apiKey: given.key }});
    const refusal = (call) => call.then(() => "accepted", (error) => [error.name, error.code ?? null]);
    return (async () => {{ {} }})();
}}"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return install_package(tmp_path_factory.mktemp("project"))


@pytest.fixture(scope="module")
def keyed():
    with Server(api_keys=KEY) as running:
        running.http.headers["Authorization"] = f"Bearer {KEY}"
        yield running


@pytest.fixture(scope="module")
def elsewhere(tmp_path_factory):
    """Another site, with one page."""
    folder = tmp_path_factory.mktemp("site")
    (folder / "index.html").write_text("<link rel=icon href=data:,><video autoplay muted></video>")
    with site(folder) as url:
        yield url


@pytest.fixture(params=["node", "chromium"])
def script(request, keyed, elsewhere):
    """Runs the body of a function that has `mien`, `client`, `given`, `bytes` and `refusal`."""

    def run_body(body, **given):
        given = {"url": keyed.url, "key": KEY} | given
        given |= {"calm": as_text(jpeg(CALM)), "smiling": as_text(jpeg(SMILING))}
        function = WITH_BYTES.format(body)
        if request.param == "node":
            return in_node(request.getfixturevalue("project"), function, given)
        page = request.getfixturevalue("visit")(elsewhere).page
        return page.evaluate(
            f"async (given) => ({function})(await import('{keyed.url}/mien.js'), given)", given
        )

    return run_body


def test_the_package_has_no_dependencies_and_natural_calls_compile(project):
    manifest = json.loads((project / "node_modules/mien/package.json").read_text())
    assert manifest["version"] == version("mien")
    assert [path.name for path in (project / "node_modules").glob("[!.]*")] == ["mien"]
    assert "resolved" not in (ROOT / "package-lock.json").read_text(), "a lock must work with any mirror"

    # Two versions of TypeScript are installed, and both have a `tsc`.
    pinned = manifest["devDependencies"]["@typescript/native"].partition("@")[2]
    assert run(TOOLS / ".bin/tsc", "--version", cwd=project).split()[-1] == pinned
    (project / "node_modules/openapi-fetch").symlink_to(TOOLS / "openapi-fetch")
    # Packing has just generated this from openapi/, with no options.
    shutil.copy(ROOT / "build/types/api.d.ts", project)
    shutil.copy(ROOT / "tests/typescript/natural-calls.ts", project)
    options = "--strict --noEmit --skipDefaultLibCheck --module nodenext --target esnext --ignoreConfig"
    run(TOOLS / ".bin/tsc", *options.split(), "natural-calls.ts", cwd=project)


def test_stills_videos_and_teaching(script, keyed, tmp_path):
    clip = write_video(tmp_path / "a.mp4", story((CALM, 6), (SMILING, 12))).read_bytes()
    stills, video, streamed, taught, refusals = script(
        """
        const smiling = bytes(given.smiling);
        const pictures = [smiling, smiling.buffer, new Blob([smiling]), given.smiling];
        const stills = await Promise.all(pictures.map((each) => client.image(each, { points: true })));
        const lesson = { name: "grin", rest: [bytes(given.calm)], examples: pictures };
        const taught = await client.teachGesture(lesson);
        const streamed = [];
        const options = { gestures: [taught, "nod"], baseline_from: given.calm, max_faces: 1 };
        const onFrame = (frame) => streamed.push(frame);
        const video = await client.video(bytes(given.clip), options, { onFrame });
        const refusals = await Promise.all([
            client.image(new Uint8Array(9)),
            client.image(null),
            client.video("clip.mp4"),
            client.session({ fsp: 5 }),
            client.resume("00"),
            client.models({ signal: AbortSignal.abort() }).catch(({ name }) => Promise.reject({ name })),
            new mien.Client(given.url).models(),
        ].map(refusal));
        return [stills, video, streamed, taught, refusals];
        """,
        clip=as_text(clip),
    )
    assert stills == 4 * [keyed.http.post("/v1/images?points=true", content=jpeg(SMILING)).json()]
    assert video["frames"] == streamed and video["frame_count"] == len(streamed) == 18
    assert video["options"]["gestures"] == [taught, "nod"]
    assert streamed[0]["faces"][0]["baseline"] == "given"
    assert ("gesture_started", "grin") in [(e["type"], e["label"]) for f in streamed for e in f["events"]]
    assert refusals == [
        ["MienError", "invalid_image"],
        ["TypeError", None],
        ["TypeError", None],
        ["MienError", "invalid_request"],
        ["MienError", "session_not_found"],
        ["AbortError", None],
        ["MienError", "unauthorized"],
    ]


def test_a_link_that_loses_replies_changes_no_result_and_a_token_resumes(script, keyed):
    cast = [CALM] * 4 + [SMILING] * 6 + [CALM] * 4
    with LossyLink(keyed, every=3) as link:
        results, refused, baselines, summary, endings = script(
            """
            const first = await client.session({ fps: 5 });
            const send = (session, cast) => Promise.all(cast.map((who) => session.frame(bytes(given[who]))));
            const results = await send(first, given.cast.slice(0, 7));
            first.close();
            const second = await new mien.Client(given.url).resume(first.ticket);
            results.push(...(await send(second, given.cast.slice(7))));
            const summary = await second.summary();

            const refused = await refusal(second.frame(new Uint8Array(9)));
            const baselineNow = async () => (await second.frame(given.calm)).faces[0].baseline;
            const { face_id } = await second.setBaseline(given.calm);
            const baselines = [await baselineNow()];
            await second.forgetBaseline(face_id);
            baselines.push(await baselineNow());
            const endings = [await refusal(second.delete()), await refusal(first.delete())];
            endings.push(await refusal(first.frame(given.calm)));
            return [results, refused, baselines, summary, endings];
            """,
            url=link.url,
            cast=cast,
        )
    assert link.results > len(cast) * 4 / 3
    session = keyed.session(fps=5)
    assert results == [keyed.frame(session, jpeg(who)).json() for who in cast]
    assert summary["frame_count"] == len(cast)
    assert refused == ["MienError", "invalid_image"]
    assert baselines[0] == "given" != baselines[1]
    assert endings == [["MienError", "forbidden"], "accepted", ["MienError", "session_not_found"]]


def test_a_burst_of_pixels_keeps_its_order_and_another_sites_picture_spoils_none(keyed, elsewhere, visit):
    refusal, labels = visit(elsewhere).page.evaluate(
        """async ([url, apiKey, pictures]) => {
            const { Client } = await import(`${url}/mien.js`);
            const session = await new Client(url, { apiKey }).session({ fps: 1, baseline: "off" });
            const load = async (src) => {
                const image = Object.assign(new Image(640, 480), { src });
                return image.decode().then(() => image);
            };
            const context = Object.assign(document.createElement("canvas"), { width: 640, height: 480 })
                .getContext("2d");
            const foreign = context.canvas.cloneNode();
            foreign.getContext("2d").drawImage(await load(`${url}/static/icon.svg`), 0, 0);
            const refusal = await session.frame(foreign, { longestSide: 300 }).catch(({ name }) => name);
            const images = await Promise.all(pictures.map((text) => load(`data:image/jpeg;base64,${text}`)));
            const results = images.map((image) => {
                context.drawImage(image, 0, 0);
                return session.frame(context.canvas, { longestSide: 300 });
            });
            return [refusal, (await Promise.all(results)).map(({ faces }) => faces[0].label)];
        }""",
        [keyed.url, KEY, [as_text(jpeg(who)) for who in [CALM, SMILING] * 6]],
    )
    assert refusal == "SecurityError"
    assert labels == ["neutral", "joy"] * 6


def test_a_watch_keeps_its_pace_and_ends_all_that_it_starts(keyed, elsewhere, visit):
    tab = visit(elsewhere)
    tab.sees(pair())
    with LossyLink(keyed, every=5) as link:
        app = Watcher(tab.page.evaluate, url=link.url, apiKey=KEY, fps=6, max_faces=2)
        wait_until(lambda: len(app.heard("frame")) >= 8 and app.heard("gesture_started"))
        frames = app.heard("frame")
        assert [frame["seq"] for frame in frames] == list(range(len(frames)))
        assert frames[-1]["timestamp_ms"] > (len(frames) - 2) * 1000 / 6
        assert not app.heard("gesture_ended"), "a lost reply ends nothing"

        keyed.http.delete(f"/v1/sessions/{app.heard('session')[0]}")
        wait_until(lambda: len(app.heard("session")) == 2 and "smile" in app.under_way())
        tab.page.evaluate("watch.stop()")
    assert {"unreachable", "session_not_found"} <= set(app.heard("trouble"))
    assert app.under_way() == []


def test_a_smile_ends_when_pictures_or_answers_stop_and_starts_again_when_they_go_on(keyed, elsewhere, visit):
    tab = visit(elsewhere)

    def watch():
        tab.sees(scene(face(SMILING)))
        app = Watcher(tab.page.evaluate, url=keyed.url, apiKey=KEY, remember="smile", fps=10)
        app.hears_a_smile()
        return app

    app = watch()
    tab.page.evaluate("isSilent = true")
    app.hears_all_end("no_pictures")
    tab.page.evaluate("isSilent = false")
    app.hears_a_smile()

    with keyed.paused():
        wait_until(lambda: app.under_way() == [])
    app.hears_a_smile()

    (session,) = app.heard("session")
    tab.page.evaluate("() => watch.on('gesture_ended', ({ label }) => (sessionStorage.ended = label))")
    tab.page.reload()
    assert tab.page.evaluate("sessionStorage.ended") == "smile"
    app = watch()
    assert app.heard("session") == [session]

    tab.page.evaluate("cameras[0].getTracks()[0].stop()")
    app.hears_all_end("camera_ended")


def test_a_listener_that_stops_the_watch_leaves_the_others_each_start_before_its_end(keyed, elsewhere, visit):
    tab = visit(elsewhere)
    tab.sees(scene())
    app = Watcher(tab.page.evaluate, url=keyed.url, apiKey=KEY, max_faces=2)
    tab.page.evaluate(
        """() => {
            window.later = [];
            watch.on("face_found", () => watch.stop());
            for (const type of ["face_found", "face_lost"]) watch.on(type, () => later.push(type));
        }"""
    )
    tab.sees(pair())
    wait_until(lambda: app.heard("face_lost"))
    assert tab.page.evaluate("later") == ["face_found", "face_lost"]


def test_starts_and_ends_take_turns_whichever_frames_are_missed(keyed, tmp_path):
    clip = story((SMILING, 12), (CALM, 10), (SMILING, 12), (None, 36), (SMILING, 12))
    content = write_video(tmp_path / "a.mp4", clip).read_bytes()
    frames = keyed.http.post("/v1/videos?gestures=smile", content=content).json()["frames"]
    chances = random.Random(0)
    plays = [frames] + [[each for each in frames if chances.random() < share / 50] for share in range(5, 50)]
    numbers = [[each["seq"] for each in play] for play in plays]
    program = f"""
        import {{ EventPairing }} from "./service/mien/web/client/events.js";
        const frames = {json.dumps(frames)};
        console.log(JSON.stringify({numbers}.map((play) => {{
            const told = [];
            const pairing = new EventPairing((event) => told.push(event), new AbortController().signal);
            for (const seq of play) pairing.follow(frames[seq]);
            const before = [...told];
            pairing.endAll();
            return [before, told];
        }})));
    """
    tellings = json.loads(run("node", "--input-type=module", cwd=ROOT, stdin=program))
    assert tellings[0][0] == [event for each in frames for event in each["events"]]
    for play, (before, told) in zip(plays, tellings, strict=True):
        assert under_way(told) == []
        if any(seen["gestures"]["smile"] >= 0.5 for seen in play[-1]["faces"]):
            assert "smile" in under_way(before)


class Backend(Process):
    def __init__(self, project, server):
        super().__init__()
        self._script = shutil.copytree(ROOT / "examples/tokens", project / "tokens") / "server.js"
        self._settings = {"MIEN_URL": server.url, "MIEN_API_KEY": KEY, "PORT": str(self.port)}

    def command(self):
        return [require("node"), self._script]

    def environment(self):
        return os.environ | self._settings


def test_the_back_end_example_hands_out_tokens_and_a_reload_resumes(project, keyed, visit):
    with Backend(project, keyed) as backend:
        tab = visit(f"http://localhost:{backend.port}", film_of=story((SMILING, 10)))
        expect(tab["output"]).to_have_text("That is a smile.")
        first = tab.session
        before = keyed.summary(first)
        tab.page.reload()
        expect(tab["output"]).to_have_text("That is a smile.")
        assert len(tab.sockets) == 2 and tab.session == first
        wait_until(lambda: keyed.summary(first)["last_timestamp_ms"] > before["last_timestamp_ms"] + 500)
        assert sum(address.endswith("/ticket") for address in tab.addresses) == 1
        assert tab.errors == []


def test_the_browser_example_and_the_manuals_snippets_work(project, visit, tmp_path):
    manual = (ROOT / "docs/javascript.md").read_text("utf-8")
    folder = shutil.copytree(ROOT / "examples", tmp_path / "examples")
    with site(folder) as origin, Server(allowed_origins=origin) as server:
        html, node = (
            re.search(rf"```{language}\n(.*?)```", manual, re.DOTALL)[1].replace(":8000", f":{server.port}")
            for language in ("html", "js")
        )
        assert len(html.splitlines()) <= 10
        (folder / "smile.html").write_text(html)
        tab = visit(f"{origin}/smile.html", film_of=story((SMILING, 10)))
        expect(tab["body"]).to_have_css("background-color", "rgb(255, 215, 0)")

        tab.page.goto(f"{origin}/browser.html")
        tab["#server"].fill(server.url)
        tab.press("Start")
        expect(tab["output"]).to_have_text("Now: joy. So far: joy.")

        (project / "face.jpg").write_bytes(jpeg(SMILING))
        write_video(project / "clip.mp4", story((SMILING, 10)))
        assert run("node", "--input-type=module", cwd=project, stdin=node).split() == ["joy"] * 3
