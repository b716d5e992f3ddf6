"""The JavaScript client: from its package in Node, and from the server in another site's page."""

import csv
import json
import os
import random
import re
import shutil
import statistics
from importlib.metadata import version

import httpx
import pytest
from playwright.sync_api import expect

from tests.backend import SECRET, write_tenants
from tests.browser import Watcher, as_text, site, under_way
from tests.faces import CALM, SMILING, face, jpeg, pair, scene, story, write_video
from tests.javascript import ROOT, TOOLS, LossyLink, in_node, install_package, run
from tests.processes import Process, Server, free_port, require, wait_until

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
def example_port():
    return free_port()


@pytest.fixture(scope="module")
def keyed(tmp_path_factory, example_port):
    """Its tenant `shop` is the example's back end."""
    folder = tmp_path_factory.mktemp("keyed")
    shop = {"webhook_url": f"http://127.0.0.1:{example_port}/webhook", "webhook_secret": SECRET}
    tenants = write_tenants(folder / "tenants.toml", own={"keys": [KEY]}, shop=shop)
    with Server(tenants=tenants, storage_url=folder.as_uri()) as running:
        running.storage = folder / "own"
        running.http.headers["Authorization"] = f"Bearer {KEY}"
        yield running


@pytest.fixture(scope="module")
def elsewhere(tmp_path_factory):
    """Another site, with one page."""
    folder = tmp_path_factory.mktemp("site")
    (folder / "index.html").write_text("<link rel=icon href=data:,><video autoplay muted></video>")
    with site(folder) as url:
        yield url


@pytest.fixture(scope="module")
def plain_page(window, elsewhere):
    (page := window.new_page()).goto(elsewhere)
    return page


@pytest.fixture(params=["node", "chromium"])
def script(request, keyed):
    """Runs the body of a function that has `mien`, `client`, `given`, `bytes` and `refusal`."""

    def run_body(body, **given):
        given = {"url": keyed.url, "key": KEY} | given
        given |= {"calm": as_text(jpeg(CALM)), "smiling": as_text(jpeg(SMILING))}
        function = WITH_BYTES.format(body)
        if request.param == "node":
            return in_node(request.getfixturevalue("project"), function, given)
        return request.getfixturevalue("plain_page").evaluate(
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
    assert link.cuts >= len(cast) // 3
    session = keyed.session(fps=5)
    assert results == [keyed.frame(session, jpeg(who)).json() for who in cast]
    assert summary["frame_count"] == len(cast)
    assert refused == ["MienError", "invalid_image"]
    assert baselines[0] == "given" != baselines[1]
    assert endings == [["MienError", "forbidden"], "accepted", ["MienError", "session_not_found"]]


def test_frames_fly_together_come_back_in_order_and_a_bad_one_spoils_no_other(script, keyed):
    most, results, outcomes, stopped, broken = script(
        """
        const session = await client.session();
        const { send } = WebSocket.prototype;
        let [sent, most] = [0, 0];
        const results = [];
        WebSocket.prototype.send = function (message) {
            most = Math.max(most, ++sent - results.length);
            send.call(this, message);
        };
        const cast = Array.from({ length: 9 }, (_, seq) => [seq < 3 ? given.calm : given.smiling, 100 * seq]);
        for await (const result of session.frames(cast, { inFlight: 5 })) results.push(result);
        WebSocket.prototype.send = send;

        // As if the store had lost the frame that this one follows.
        WebSocket.prototype.send = function (message) {
            WebSocket.prototype.send = send;
            send.call(this, JSON.stringify({ ...JSON.parse(message), after: 99 }));
        };
        const burst = [given.calm, new Uint8Array(9), given.calm];
        const outcomes = await Promise.all(burst.map((picture) => refusal(session.frame(picture))));

        const stalls = async function* () {
            yield* [given.calm, given.calm];
            await new Promise(() => {});
        };
        for await (const { seq } of session.frames(stalls())) if (seq === 13) break;
        const stopped = (await session.summary()).frame_count;

        const breaks = function* () {
            yield given.calm;
            throw new Error("unplugged");
        };
        const broken = [];
        await Array.fromAsync(session.frames(breaks()), ({ seq }) => broken.push(seq))
            .catch(({ message }) => broken.push(message));
        session.close();
        return [most, results, outcomes, stopped, broken];
        """
    )
    session = keyed.session()
    assert most == 5
    assert results == [
        keyed.frame(session, jpeg(CALM if seq < 3 else SMILING), timestamp_ms=100 * seq).json()
        for seq in range(9)
    ]
    assert outcomes == ["accepted", ["MienError", "invalid_image"], "accepted"]
    assert (stopped, broken) == (13, [14, "unplugged"])


def test_a_store_that_falls_back_under_frames_in_flight_leaves_every_start_one_end(script):
    results, ends = script(
        """
        const options = { fps: 5, gestures: ["smile"] };
        const [session, earlier] = await Promise.all([client.session(options), client.session(options)]);
        const [first] = await Promise.all([session.frame(given.calm), earlier.frame(given.calm)]);
        const smiles = (count) => Array.from({ length: count }, () => session.frame(given.smiling));
        const results = [first, ...(await Promise.all(smiles(4)))];

        // From here on its frames reach the copy that has had only the first.
        const Real = WebSocket;
        globalThis.WebSocket = class extends Real {
            constructor(address, protocols) {
                super(address.replace(session.id, earlier.id), protocols);
            }
        };
        session.close();
        results.push(...(await Promise.all(smiles(4))));
        globalThis.WebSocket = Real;
        for (const each of [session, earlier]) each.close();
        return [results, await earlier.finish()];
        """
    )
    assert [result["seq"] for result in results if result.get("rolled_back")] == [5]
    events = [event for result in results for event in result["events"]]
    assert [event["type"] for event in events if event["label"] == "smile"] == [
        "gesture_started",
        "gesture_ended",
        "gesture_started",
    ]
    assert under_way(events + ends) == []


def test_a_back_end_reads_and_follows_what_a_session_kept_through_lost_connections(script, keyed):
    with LossyLink(keyed, every=2, marks=rb"data: \{|\n\{\"seq", most_cuts=3) as link:
        seen = script(
            """
            const before = await client.usage();
            const options = { metadata: { visitor: "é" }, record: true, idle_s: 600, token_ttl_s: 600 };
            const session = await client.session({ fps: 5, gestures: ["smile"], ...options });
            const far = await new mien.Client(given.far).resume(session.ticket);
            const cast = [given.calm, ...Array(4).fill(given.smiling)];
            const results = await Array.fromAsync(session.frames(cast));
            const recorded = await Array.fromAsync(far.results());
            const [live, followed] = [far.follow(), []];
            followed.push((await live.next()).value);
            const told = [...results.flatMap(({ events }) => events), ...(await session.finish())];
            while (followed.length < told.length) followed.push((await live.next()).value);
            const listed = (await client.sessions()).find(({ id }) => id === session.id);
            const [later, table] = [await far.events({ after: 2 }), await session.table()];
            await session.delete();
            followed.push(...(await Array.fromAsync(live)));
            const inForce = far.options;
            return { before, options, inForce, results, recorded, told, followed, later, table, listed };
            """,
            far=link.url,
        )
    assert link.cuts == 3
    assert seen["options"].items() <= seen["inForce"].items()
    assert seen["recorded"] == seen["results"]
    assert seen["followed"] == seen["told"] and seen["later"] == seen["told"][2:]
    assert len(seen["told"]) == 6 and under_way(seen["told"]) == []
    assert [row["label"] for row in csv.DictReader(seen["table"].splitlines())] == [
        result["faces"][0]["label"] for result in seen["results"]
    ]
    assert (seen["listed"]["metadata"], seen["listed"]["frame_count"]) == ({"visitor": "é"}, 5)
    assert keyed.http.get("/v1/usage").json()["frames"] >= seen["before"]["frames"] + 5


def test_jobs_from_an_upload_and_from_the_storage(script, keyed):
    keyed.storage.mkdir(exist_ok=True)
    clip = write_video(keyed.storage / "a.mp4", story((SMILING, 4))).read_bytes()
    with LossyLink(keyed, every=1, marks=rb"202 Accepted", most_cuts=1) as link:
        seen = script(
            """
            const options = { gestures: ["smile"], max_faces: 1 };
            const clip = bytes(given.clip);
            const { frames: none, ...alone } = await client.video(clip, { ...options, frames: false });
            const [keys, real] = [[], fetch];
            globalThis.fetch = (address, request) => {
                if (request.method === "POST") keys.push(request.headers.get("Idempotency-Key"));
                return real(address, request);
            };
            const job = await client.submitJob(clip, { ...options, metadata: { call: 7 } });
            globalThis.fetch = real;
            const infos = [];
            const results = await Array.fromAsync(job.results({ onProgress: (info) => infos.push(info) }));
            const once = { ...options, idempotency_key: job.id };
            const submit = () => client.submitJob({ source: "a.mp4" }, once);
            const [stored, again] = [await submit(), await submit()];
            const [summary, table] = [await client.job(stored.id).wait(), await stored.table()];
            const failed = await refusal(client.submitJob(new Uint8Array(99)).then((bad) => bad.wait()));
            await job.delete();
            const [gone, ids] = [await refusal(job.info()), [job.id, stored.id, again.id]];
            return { none, alone, keys, info: infos.at(-1), results, summary, table, failed, gone, ids };
            """,
            url=link.url,
            clip=as_text(clip),
        )
    video = keyed.http.post("/v1/videos?gestures=smile&max_faces=1", content=clip).json()
    assert link.cuts == 1 and len(set(seen["keys"])) == 1 and seen["keys"][0]
    assert seen["results"] == video.pop("frames") and seen["none"] == []
    assert seen["summary"] == seen["alone"] == seen["info"]["summary"] == video
    assert (seen["info"]["progress"], seen["info"]["metadata"]) == (1, {"call": 7})
    assert len(seen["table"].splitlines()) == 1 + 4
    assert seen["ids"][0] != seen["ids"][1] == seen["ids"][2]
    assert (seen["failed"], seen["gone"]) == (["MienError", "invalid_video"], ["MienError", "job_not_found"])


def test_a_camera_fills_the_round_trip_and_queues_nothing_behind_a_slow_server():
    """On a made-up clock. Each way is (round trip, the server's time for a frame), for 30 s of a camera."""
    ways = [(2, 5), (150, 5), (600, 5), (2, 120), (150, 5), (150, 100), (150, 5)]
    program = f"""
        import {{ FlightWindow }} from "./service/mien/web/client/window.js";
        const [window, flying] = [new FlightWindow(30), []];
        let [nowMs, freeMs] = [0, 0];
        console.log(JSON.stringify({json.dumps(ways)}.map(([tripMs, workMs]) => {{
            const delays = [];
            for (let tick = 0; tick < 900; tick++, nowMs += 1000 / 30) {{
                while (flying[0]?.[1] <= nowMs) window.note(...flying.shift());
                if (flying.length >= window.size) continue;
                freeMs = Math.max(freeMs, nowMs + tripMs / 2) + workMs;
                flying.push([nowMs, freeMs + tripMs / 2, flying.length === 0]);
                if (tick >= 600) delays.push(freeMs + tripMs / 2 - nowMs);
            }}
            return delays;
        }})));
    """
    outcomes = json.loads(run("node", "--input-type=module", cwd=ROOT, stdin=program))
    for (trip_ms, work_ms), delays in zip(ways, outcomes, strict=True):
        assert len(delays) / 10 >= (30 if work_ms < 33 else 0.8 * 1000 / work_ms), (trip_ms, work_ms)
        assert statistics.median(delays) <= trip_ms + work_ms + 50, (trip_ms, work_ms)
        assert max(delays) <= trip_ms + 2 * work_ms + 50, (trip_ms, work_ms)


def test_a_burst_of_pixels_keeps_its_order_and_another_sites_picture_spoils_none(keyed, plain_page):
    refusal, labels = plain_page.evaluate(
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
        [keyed.url, KEY, [as_text(jpeg(who)) for who in [CALM, SMILING] * 9]],
    )
    assert refusal == "SecurityError"
    assert labels == ["neutral", "joy"] * 9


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


def test_a_watch_gets_a_new_session_when_its_token_runs_out(keyed, elsewhere, visit):
    tab = visit(elsewhere)
    tickets = [
        keyed.http.post("/v1/sessions", json=options).json() for options in ({"token_ttl_s": 0.001}, {})
    ]
    tab.sees(scene())
    heard = tab.page.evaluate(
        """async ([url, tickets]) => {
            const client = new (await import(`${url}/mien.js`)).Client(url);
            const video = document.querySelector("video");
            video.srcObject = await navigator.mediaDevices.getUserMedia({ video: true });
            const outcome = (watch) => new Promise((resolve) => {
                watch.on("frame", () => resolve(watch.session.id));
                watch.on("error", ({ code }) => resolve(code));
            });
            // It was good when it was given.
            const real = fetch;
            window.fetch = async () => Response.json({ options: {}, last_seq: null });
            const expired = await client.resume(tickets[0]);
            window.fetch = real;
            const given = [expired, tickets[1]];
            return [
                await outcome(client.watch(video, { newSession: async () => given.shift() })),
                await outcome(client.watch(video, { newSession: async () => tickets[0] })),
            ];
        }""",
        [keyed.url, tickets],
    )
    assert heard == [tickets[1]["id"], "unauthorized"]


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
    def __init__(self, server, port):
        super().__init__(port)
        self.url = f"http://localhost:{port}"
        self._settings = {"MIEN_URL": server.url, "MIEN_API_KEY": "shop-key", "MIEN_WEBHOOK_SECRET": SECRET}

    def command(self):
        return [require("node"), ROOT / "examples/tokens/server.js"]

    def environment(self):
        return os.environ | self._settings | {"PORT": str(self.port)}


@pytest.mark.usefixtures("project")
def test_the_back_end_example_issues_a_token_hears_the_webhook_and_fetches_the_table(
    keyed, example_port, visit
):
    shop = keyed.as_caller("shop-key")
    with Backend(keyed, example_port) as backend:
        tab = visit(backend.url, film_of=story((SMILING, 10)))
        expect(tab["output"]).to_have_text("That is a smile.")
        first = tab.session
        visitor = shop.summary(first)["metadata"]["visitor"]
        wait_until(lambda: f"{visitor}: gesture_started smile" in backend.log())
        tab.page.reload()
        expect(tab["output"]).to_have_text("That is a smile.")
        assert len(tab.sockets) >= 2 and tab.session == first
        assert sum(address.endswith("/ticket") for address in tab.addresses) == 1

        unsigned = {"type": "gesture_started", "label": "smile", "metadata": {"visitor": visitor}}
        assert httpx.post(f"{backend.url}/webhook", json=unsigned).status_code == 401
        assert httpx.post(f"{backend.url}/finish?session={first}").status_code == 404, "another visitor"

        tab.press("Done")
        expect(tab["output"]).to_contain_text(re.compile(r"frames: joy. Your smiles so far: [12]\."))
        rows = list(csv.DictReader(tab.page.request.get(f"{backend.url}/table.csv").text().splitlines()))
        assert f"of {len(rows)} frames" in tab["output"].inner_text() and rows[-1]["label"] == "joy"
        wait_until(lambda: f"{visitor}: face_lost" in backend.log())
        assert shop.summary(first)["code"] == "session_not_found"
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
