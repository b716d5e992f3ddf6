"""Every acknowledged frame counts once: under races, lost replies and deletion."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from mien.serving.stores import redis_link
from mien.serving.stores.redis_store import WRITES_TO_A_BASE, RedisStore
from mien.serving.stores.store import NOTHING
from tests.faces import CALM, SMILING, encode, jpeg, scene, story
from tests.processes import PATIENCE_S, PATIENT_WITH_REDIS, RedisServer, Server, exchange, wait_until
from tests.relay import Relay
from tests.test_sessions_api import refusal

TINY = encode(scene(size=(32, 32)))


@pytest.fixture(scope="module")
def relay(workers_redis):
    with Relay(workers_redis) as running:
        yield running


@pytest.fixture(scope="module")
def relayed(relay):
    """A worker that shares the others' Redis, but reaches it through the relay."""
    with Server(redis_url=relay.url, rigging=PATIENT_WITH_REDIS) as running:
        yield running


@pytest.fixture(params=["http", "stream"])
def send(request, relayed):
    def send(session, plan, **stamp):
        """Send a first frame, set up the fault, and send the frame that meets it."""
        with relayed.stream(session) as stream:
            exchange(stream, jpeg(CALM))
            plan()
            if request.param == "stream":
                reply = exchange(stream, jpeg(SMILING), **stamp)
                return reply.get("error", reply)
        return relayed.frame(session, jpeg(SMILING), **stamp).json()

    return send


def test_fifty_clients_through_two_workers_each_count_once_and_none_starves(workers):
    session, image = workers[0].session(), jpeg(CALM)

    def client(index):
        return [workers[index % 2].frame(session, image) for _ in range(3)]

    with ThreadPoolExecutor(50) as pool:
        replies = [reply for replies in pool.map(client, range(50)) for reply in replies]
    assert {reply.status_code for reply in replies} == {200}
    assert sorted(reply.json()["seq"] for reply in replies) == list(range(150))
    assert workers[1].summary(session)["frame_count"] == 150


def test_one_numbered_frame_sent_by_many_at_once_counts_once(workers):
    session, image = workers[0].session(), jpeg(CALM)
    with ThreadPoolExecutor(20) as pool:
        replies = list(pool.map(lambda index: workers[index % 2].frame(session, image, seq=7), range(20)))
    assert {(reply.status_code, reply.content) for reply in replies} == {(200, replies[0].content)}
    assert workers[0].summary(session)["frame_count"] == 1


@pytest.mark.parametrize("others", [0, 3])
def test_a_write_whose_reply_is_lost_counts_once(relay, send, workers, others):
    session = workers[0].session()

    def other_writers():
        for _ in range(others):
            workers[0].frame(session, jpeg(CALM))

    assert send(session, lambda: relay.lose_reply(other_writers))["seq"] == 1
    assert not relay.plans
    assert workers[0].summary(session)["frame_count"] == 2 + others


@pytest.mark.parametrize("earlier", [0, *range(WRITES_TO_A_BASE - 1, WRITES_TO_A_BASE + 2)])
def test_a_lost_reply_counts_once_whenever_the_base_is_rewritten(relay, earlier, monkeypatch):
    monkeypatch.setattr(redis_link, "_ATTEMPT_S", PATIENCE_S)

    async def run():
        direct, cut = RedisStore(relay.target.url), RedisStore(relay.url)
        name = f"session:counted-{earlier}"

        async def count(store, times):
            stored = await store.records.read(name)
            for _ in range(times):
                written, stored = await store.records.write(
                    name, stored, stored.record + b"x", b"reply", None
                )
                assert written

        await direct.records.write(name, NOTHING, b"", b"", 60_000)
        await count(direct, earlier)
        loop = asyncio.get_running_loop()
        relay.lose_reply(lambda: asyncio.run_coroutine_threadsafe(count(direct, 63), loop).result())
        await count(cut, 1)
        assert not relay.plans and len((await direct.records.read(name)).record) == earlier + 1 + 63
        await asyncio.gather(direct.close(), cut.close())

    asyncio.run(run())


def test_http_frames_that_keep_to_one_worker_skip_the_read_and_miss_nothing_done_elsewhere(relayed, workers):
    frames = [encode(frame) for frame in story((CALM, 15), (SMILING, 15))]
    session, dealt = relayed.session(fps=30), relayed.session(fps=30)
    expected = [workers[seq % 2].frame(dealt, frame).json() for seq, frame in enumerate(frames)]
    before = relayed.metric("mien_conflicts_total")
    servers = [relayed] * 12 + [workers[0], relayed] * 3 + [relayed] * 12
    assert [
        server.frame(session, frame).json() for server, frame in zip(servers, frames, strict=True)
    ] == expected
    # Only the first frame after the other worker's is tried on a stale copy, unless that was just forgotten.
    assert relayed.metric("mien_conflicts_total") - before <= 1
    assert relayed.frame(session, frames[-1], seq=29).json() == expected[-1]
    assert refusal(relayed.frame(session, frames[-1], seq=3))[1] == "out_of_order"


def test_http_frames_that_keep_to_one_worker_need_few_reads_until_the_session_ends(relay, relayed, workers):
    session = relayed.session()
    relay.carried.clear()
    assert [relayed.frame(session, jpeg(CALM)).json()["seq"] for _ in range(40)] == list(range(40))
    reads = b"".join(relay.carried).count(f"mien:session:{session}".encode()) - 40
    # Eight in a row earn the trust, which is withdrawn every ten seconds.
    assert 8 <= reads < 30
    workers[1].http.delete(f"/v1/sessions/{session}")
    assert refusal(relayed.frame(session, jpeg(CALM))) == (404, "session_not_found")


def test_a_lost_reply_that_too_many_writes_have_buried_is_not_guessed_at(relay, send, workers):
    session = workers[0].session()

    def other_writers():
        with workers[0].stream(session) as stream:
            for _ in range(70):
                exchange(stream, TINY)

    assert "lost a reply" in send(session, lambda: relay.lose_reply(other_writers))["detail"]
    assert workers[0].summary(session)["frame_count"] == 72


def test_a_frame_resent_with_its_seq_after_a_503_counts_once(relay, relayed, send, workers):
    session = workers[0].session()
    assert send(session, lambda: [relay.lose_reply(), relay.lose_reply()], seq=1)["status"] == 503
    assert workers[0].summary(session)["frame_count"] == 2
    for worker in (relayed, workers[0]):
        assert worker.frame(session, jpeg(SMILING), seq=1).json()["seq"] == 1
    assert workers[0].summary(session)["frame_count"] == 2


@pytest.mark.parametrize("ending", ["deleted", "expired"])
def test_a_frame_in_flight_does_not_revive_a_session(relay, send, workers, workers_redis, ending):
    session = workers[0].session()
    key, redis = f"mien:session:{session}", workers_redis.client()

    def end():
        if ending == "deleted":
            workers[0].http.delete(f"/v1/sessions/{session}")
        else:
            redis.pexpire(key, 1)
            time.sleep(0.005)

    assert send(session, lambda: relay.delay_write(end))["code"] == "session_not_found"
    assert not relay.plans and not redis.exists(key)


def test_a_creation_whose_reply_is_lost_gives_one_working_session(relay, relayed):
    relayed.session()
    relay.lose_reply()
    assert relayed.frame(relayed.session(), jpeg(CALM)).json()["seq"] == 0
    assert not relay.plans


def test_connections_that_have_gone_silent_are_replaced_unseen(workers_redis):
    with Relay(workers_redis) as relay, Server(redis_url=relay.url) as relayed, ThreadPoolExecutor(8) as pool:
        sessions = [relayed.session() for _ in range(8)]
        for _ in range(2):
            replies = pool.map(lambda session: relayed.frame(session, jpeg(CALM)), sessions)
            assert {reply.status_code for reply in replies} == {200}
            relay.go_silent()
        assert {relayed.summary(session)["frame_count"] for session in sessions} == {2}


def test_a_demoted_primary_is_left_for_the_one_that_now_has_its_address():
    with (
        RedisServer("--repl-diskless-sync-delay", "0") as old,
        RedisServer("--replicaof", "127.0.0.1", str(old.port)) as new,
        Relay(old) as address,
        Server(redis_url=address.url) as server,
    ):
        session = server.session()
        server.frame(session, jpeg(CALM))
        wait_until(lambda: new.client().info()["master_link_status"] == "up")
        wait_until(lambda: new.client().hget(f"mien:session:{session}", "reply"))
        new.client().replicaof("no", "one")
        old.client().replicaof("127.0.0.1", new.port)
        assert refusal(server.http.get("/readyz")) == (503, "store_unavailable")
        address.target = new
        assert server.frame(session, jpeg(CALM)).json()["seq"] == 1


def test_a_resent_frame_that_its_first_sending_overtakes_gets_that_ones_result(relay, relayed, workers):
    session, first_sending = relayed.session(), []
    relayed.frame(session, jpeg(CALM), seq=0)

    def old_connection():
        first_sending.extend(workers[0].frame(session, jpeg(CALM), seq=seq, after=seq - 1) for seq in (1, 2))

    relay.delay_write(old_connection)
    assert relayed.frame(session, jpeg(CALM), seq=1).content == first_sending[0].content
    assert workers[0].summary(session)["frame_count"] == 3
