"""Several frames in flight: the results of one by one, each frame once, and no event lost."""

import asyncio
import json
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

import mien
from mien.errors import InvalidImageError
from mien.serving.sessions.record import FORMAT_VERSION
from tests.backend import assert_paired
from tests.faces import CALM, SMILING, face, jpeg, scene, story
from tests.processes import Server, exchange
from tests.relay import Switchboard
from tests.test_client import losing_replies
from tests.test_session_results import smiles
from tests.test_sessions_api import closing, refusal


@pytest.fixture(scope="module")
def alone(analyzer):
    return list(analyzer.session(fps=10, gestures=["smile"]).frames(smiles()))


def labelled(image, **stamp):
    return json.dumps(stamp).encode() + b"\n" + image


@pytest.mark.parametrize("seed", range(3))
def test_connections_that_are_lost_with_frames_in_flight_change_no_result(workers, alone, seed):
    lost = [b'{"seq":%d,' % seq for seq in random.Random(seed).sample(range(1, len(alone)), 4)]
    with losing_replies(workers[0].port, lost) as url, mien.Client(url) as client:
        session = client.session(fps=10, gestures=["smile"])
        assert list(session.frames(smiles(), in_flight=(2, 8, 32)[seed])) == alone and lost == []
        assert session.events() == [event for result in alone for event in result.events]


def test_frames_that_wait_together_share_a_write_and_can_each_be_sent_again(workers, alone):
    server, count = workers[0], 12
    session = server.session(fps=10, gestures=["smile"])
    messages = [labelled(smiles()[seq], seq=seq, **{"after": seq - 1} if seq else {}) for seq in range(count)]
    before = server.metric("mien_stage_seconds_count", stage="store")
    for worker in workers:
        with worker.stream(session) as stream:
            with worker.paused():
                for message in messages[:4]:
                    stream.send(message)
            for message in messages[4:]:
                stream.send(message)
            assert [mien.FrameResult.from_json(stream.recv(30)) for _ in messages] == alone[:count]
    assert server.metric("mien_stage_seconds_count", stage="store") - before < count
    assert server.summary(session)["frame_count"] == count


def test_no_frame_overtakes_one_that_was_refused(server):
    with server.stream(session := server.session()) as stream:
        for message in (
            labelled(jpeg(CALM), seq=0),
            labelled(b"bad", seq=1, after=0),
            labelled(jpeg(CALM), seq=2, after=1),
        ):
            stream.send(message)
        codes = [json.loads(stream.recv(30)).get("error", {}).get("code") for _ in range(3)]
    assert codes == [None, "invalid_image", "out_of_order"] and server.summary(session)["frame_count"] == 1

    with mien.Client(server.url) as client:
        session, seen = client.session(), []
        with pytest.raises(InvalidImageError):
            seen += session.frames([jpeg(CALM), jpeg(CALM), b"bad", jpeg(CALM), jpeg(CALM)])
        assert len(seen) == session.summary().frame_count == 2
        assert session.frame(jpeg(CALM)).faces


def test_regions_in_flight_follow_a_face_that_leaps_leaves_and_returns(server, analyzer):
    frames = [
        *story((CALM, 25), (SMILING, 15)),
        *[scene(face(SMILING, 520))] * 15,
        *story((None, 40), (CALM, 25)),
    ]
    timed = [(frame, index * 1000 / 30) for index, frame in enumerate(frames)]
    before = server.metric("mien_whole_frames_needed_total")
    with mien.Client(server.url) as client:
        results = list(client.session().frames(timed, color="rgb", in_flight=5))
    expected = list(analyzer.session().frames(timed, color="rgb"))
    assert [result.seq for result in results] == list(range(len(frames)))
    assert sum(bool(result.next_regions) for result in results) > len(frames) / 2
    assert 1 <= server.metric("mien_whole_frames_needed_total") - before <= 5
    told, local = (
        [(event.type, event.label) for each in run for event in each.events] for run in (results, expected)
    )
    assert told == local


def test_a_caller_may_stop_early_use_an_async_camera_or_call_frame_many_times_at_once(server, alone):
    async def camera():
        for image in smiles()[:6]:
            yield image

    async def run():
        async with mien.AsyncClient(server.url) as client:
            session = await client.session(fps=10, gestures=["smile"])
            first = [result async for result in session.frames(camera())]
            return first + await asyncio.gather(*map(session.frame, smiles()[6:20]))

    assert asyncio.run(run()) == alone[:20]
    with mien.Client(server.url) as client:
        session = client.session()
        for result in session.frames(smiles()):
            if result.seq == 3:
                break
        count = session.summary().frame_count
        assert 4 <= count <= 12 and session.frame(jpeg(CALM)).frame_index == count


@pytest.mark.parametrize("caller", ["client", "client on a new connection", "stream"])
def test_when_redis_falls_back_the_client_is_told_and_every_start_gets_its_end(
    workers, workers_redis, caller
):
    server, redis = workers[0], workers_redis.client()
    with mien.Client(server.url) as client, ExitStack() as stack:
        session = client.session(fps=10, gestures=["smile"])
        stream = stack.enter_context(server.stream(session.id))

        def send(images):
            if caller == "stream":
                return [mien.FrameResult.from_json(json.dumps(exchange(stream, image))) for image in images]
            return list(session.frames(images))

        results, key = send(smiles()[:14]), f"mien:session:{session.id}"
        earlier = redis.dump(key)
        results += send(smiles()[14:30])
        redis.restore(key, 60_000, earlier, replace=True)
        if caller == "client on a new connection":
            session.close()
        results += send(smiles()[30:])
        assert [place for place, result in enumerate(results) if result.rolled_back] == [30]
        events = [event for result in results for event in result.events] + session.finish()
        for account in (events, session.events()):
            assert_paired([event.to_dict() for event in account])


def test_redis_may_fall_back_while_frames_are_in_flight(workers, workers_redis):
    with mien.Client(workers[0].url) as client, workers_redis.client() as redis:
        session, results = client.session(fps=10), []
        key = f"mien:session:{session.id}"
        for result in session.frames(smiles(), in_flight=3):
            results.append(result)
            if result.seq == 5:
                earlier = redis.dump(key)
            elif result.seq == 28:
                redis.restore(key, 60_000, earlier, replace=True)
        assert len(results) == len(smiles()) and sum(result.rolled_back for result in results) == 1
        assert_paired(
            [
                event.to_dict()
                for event in [*(each for one in results for each in one.events), *session.finish()]
            ]
        )


LATER_RELEASE = f"""
from mien.serving.sessions import migrations, record
record.FORMAT_VERSION = {FORMAT_VERSION + 1}
later = {{"format_version": record.FORMAT_VERSION}}
migrations.MIGRATIONS[{FORMAT_VERSION}] = lambda old, _: old | later
"""
"""It reads today's sessions, and writes them with the next format's number."""


def test_two_workers_are_replaced_by_ones_that_write_a_later_format_and_no_frame_is_lost(redis_server, alone):
    with ExitStack() as stack, ThreadPoolExecutor(4) as pool:
        servers = [
            Server(redis_url=redis_server.url, rigging=each) for each in [None] * 2 + [LATER_RELEASE] * 2
        ]
        old, other_old, new, other_new = pool.map(stack.enter_context, servers)
        proxy = stack.enter_context(Switchboard([old.port]))
        client = stack.enter_context(mien.Client(proxy.url))
        session, results = client.session(fps=10, gestures=["smile"]), []
        for result in session.frames(smiles(), in_flight=4):
            results.append(result)
            if result.seq == 8:
                proxy.ports = [new.port]
                old.stop()
            elif result.seq == 20:
                assert refusal(other_old.frame(session.id, jpeg(CALM))) == (503, "overloaded")
                with other_old.stream(session.id) as stream:
                    assert closing(stream) == ("overloaded", 4503)
                # The client's next connection goes to the worker that is too old.
                proxy.ports = [other_old.port, new.port]
                proxy.cut()
            elif result.seq == 32:
                proxy.ports = [other_new.port]
                other_old.stop()
                proxy.cut()
        assert results == alone and other_old.port in proxy.reached
        assert session.summary().frame_count == len(alone)
        # The workers of other tests could not list it.
        session.delete()
