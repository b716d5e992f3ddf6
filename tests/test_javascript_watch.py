"""`client.watch` in JavaScript: a camera's pace, and an end for every start."""

import json
import random
import statistics
from itertools import pairwise

from tests.browser import Watcher, under_way
from tests.faces import CALM, SMILING, face, pair, scene, story, write_video
from tests.javascript import KEY, ROOT, LossyLink, run
from tests.processes import wait_until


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


def test_a_watch_keeps_its_pace_and_ends_all_that_it_starts(keyed, elsewhere, visit):
    tab = visit(elsewhere)
    tab.sees(pair())
    with LossyLink(keyed, every=5) as link:
        app = Watcher(tab.page.evaluate, url=link.url, apiKey=KEY, fps=6, max_faces=2)
        wait_until(lambda: len(app.heard("frame")) >= 6 and app.heard("gesture_started"))
        ends, count = app.heard("gesture_ended"), len(app.heard("frame"))
        frames = wait_until(lambda: len(heard := app.heard("frame")) > count + 1 and heard)
        assert [frame["seq"] for frame in frames] == list(range(len(frames)))
        assert frames[-1]["timestamp_ms"] > (len(frames) - 2) * 1000 / 6
        # On a busy machine the pictures or the answers may stall, which does end things.
        gaps_ms = [later["timestamp_ms"] - earlier["timestamp_ms"] for earlier, later in pairwise(frames)]
        assert not ends or max(gaps_ms) > 1000, "a lost reply ends nothing"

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
    content = write_video(tmp_path / "a.mp4", [frame[::2, ::2] for frame in clip]).read_bytes()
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
