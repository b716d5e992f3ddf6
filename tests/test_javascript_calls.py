"""The JavaScript client's calls: in Node, and from the server in another site's page."""

import csv

import pytest

from tests.browser import as_text, under_way
from tests.faces import CALM, SMILING, jpeg, story, write_video
from tests.javascript import (
    KEY,
    LossyLink,
    in_node,
)

WITH_BYTES = """(mien, given) => {{
    const bytes = Uint8Array.fromBase64;
    const client = new mien.Client(given.url, {{ apiKey: given.key }});
    const refusal = (call) => call.then(() => "accepted", (error) => [error.name, error.code ?? null]);
    return (async () => {{ {} }})();
}}"""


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
            return in_node(function, given)
        return request.getfixturevalue("plain_page").evaluate(
            f"async (given) => ({function})(await import('{keyed.url}/mien.js'), given)", given
        )

    return run_body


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


def test_no_frame_goes_in_after_a_refused_one_however_slow_the_caller(script):
    seen, count = script(
        """
        const session = await client.session();
        const results = session.frames([given.calm, new Uint8Array(9), given.calm, given.calm]);
        const seen = [(await results.next()).value.seq];
        // This waits for all that are on their way, while nobody asks for their results.
        await session.finish();
        seen.push(await refusal(results.next()));
        session.close();
        return [seen, (await session.summary()).frame_count];
        """
    )
    assert (seen, count) == ([0, ["MienError", "invalid_image"]], 1)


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
