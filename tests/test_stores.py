"""One suite for every store: this process's memory, one Redis, and a cluster."""

import asyncio
import random
import time

import pytest

from mien.errors import ModelChangedError, OverloadedError, SessionNotFoundError
from mien.serving.stores.memory_store import MemoryStore
from mien.serving.stores.redis_store import RedisStore
from tests.processes import RedisCluster, RedisServer, wait_until

pytestmark = pytest.mark.anyio
HOUR_MS, LIMIT = 3_600_000, 5


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="module")
def single():
    with RedisServer() as node:
        yield [node]


@pytest.fixture(scope="module")
def cluster():
    with RedisCluster(shards=2) as running:
        yield [primary for (primary,) in running.shards]


@pytest.fixture(params=["memory", "single", "cluster"])
def nodes(request):
    nodes = [] if request.param == "memory" else request.getfixturevalue(request.param)
    for node in nodes:
        node.client().flushall()
    return nodes


@pytest.fixture
async def store(nodes):
    store = RedisStore(nodes[0].url, LIMIT) if nodes else MemoryStore(LIMIT)
    yield store
    await store.close()


async def until_gone(store, session):
    with pytest.raises(SessionNotFoundError):
        for _ in range(1000):
            await store.read(session)
            await asyncio.sleep(0.02)


async def test_what_is_written_is_read_back_with_the_stores_time(store):
    await store.check()
    created = await store.create("a", b"first", HOUR_MS)
    record = bytes(range(256))
    written, stored = await store.write("a", created, record, b"reply", HOUR_MS)
    read = await store.read("a")
    assert written and read[:3] == stored[:3] == (stored.write_id, record, b"reply")
    assert read.write_id != created.write_id
    assert read.now_ms + read.ttl_ms == pytest.approx(time.time() * 1000 + HOUR_MS, abs=30_000)


async def test_a_write_on_an_old_version_loses_and_is_given_the_new_one(store):
    created = await store.create("a", b"first", HOUR_MS)
    _, winner = await store.write("a", created, b"second", b"one", HOUR_MS)
    written, newest = await store.write("a", created, b"third", b"two", HOUR_MS)
    assert not written and newest[:3] == winner[:3] == (await store.read("a"))[:3]


async def test_forty_racing_writers_each_count_once(store):
    async def increment():
        written, stored = False, await store.read("a")
        await asyncio.sleep(0)
        while not written:
            written, stored = await store.write("a", stored, stored.record + b"x", b"", HOUR_MS)

    await store.create("a", b"", HOUR_MS)
    await asyncio.gather(*(increment() for _ in range(40)))
    assert len((await store.read("a")).record) == 40


@pytest.mark.parametrize("seed", range(2))
async def test_every_version_is_read_back_exactly_whoever_wrote_it_and_however_it_changed(store, seed):
    chance = random.Random(seed)

    def edited(text):
        if chance.random() < 0.03:
            return chance.randbytes(chance.choice([0, 1, 5000, 300_000]))
        start = chance.randint(0, len(text))
        return text[:start] + chance.randbytes(chance.randrange(40)) + text[start + chance.randrange(40) :]

    versions = [await store.create("a", b"", HOUR_MS)]
    for _ in range(200):
        latest = versions[-1]
        expected = chance.choice([latest, latest, await store.read("a"), chance.choice(versions)])
        record, reply = edited(latest.record), edited(latest.reply)
        written, stored = await store.write("a", expected, record, reply, HOUR_MS)
        assert written == (expected.write_id == latest.write_id)
        assert stored[1:3] == ((record, reply) if written else latest[1:3])
        assert (await store.read("a"))[:3] == stored[:3]
        versions.append(stored)


async def test_a_difference_that_is_not_from_the_stored_base_is_refused(single):
    store, record = RedisStore(single[0].url, LIMIT), random.Random(0).randbytes(1000)
    stored = await store.create("altered", record, HOUR_MS)
    for _ in range(2):
        _, stored = await store.write("altered", stored, record, b"reply", HOUR_MS)
    single[0].client().hset("mien:session:altered", "record", record[::-1])
    with pytest.raises(ModelChangedError):
        await store.read("altered")
    await store.delete("altered")
    await store.close()


async def test_hundreds_of_callers_get_their_own_answers_over_a_few_connections(store, nodes):
    def connections():
        return sum(node.client().info()["total_connections_received"] for node in nodes)

    names, before = [str(index % LIMIT) for index in range(200)], connections()
    for name in set(names):
        await store.create(name, name.encode(), HOUR_MS)
    assert [read.record.decode() for read in await asyncio.gather(*map(store.read, names))] == names
    assert connections() - before < 100


async def test_callers_that_give_up_or_are_refused_leave_the_others_their_answers(store):
    chance = random.Random(0)
    for name in "abc":
        await store.create(name, name.encode(), HOUR_MS)
    reads = []
    for name in chance.choices("abcx", k=300):
        reads.append((name, asyncio.create_task(store.read(name))))
        if chance.random() < 0.3:
            chance.choice(reads[-4:])[1].cancel()
            await asyncio.sleep(0)
    await asyncio.wait([task for _, task in reads])
    answered = [(name, task) for name, task in reads if not task.cancelled()]
    assert 150 < len(answered) < 300
    for name, task in answered:
        if name == "x":
            assert isinstance(task.exception(), SessionNotFoundError)
        else:
            assert task.result().record == name.encode()


async def test_commands_that_wait_together_share_a_round_trip(single):
    store, client = RedisStore(single[0].url, LIMIT), single[0].client()
    await store.check()
    before = client.info()["total_reads_processed"]
    await asyncio.gather(*(store.check() for _ in range(50)))
    assert client.info()["total_reads_processed"] - before < 10
    await store.close()


async def test_a_connection_that_redis_closed_while_idle_does_not_count_as_a_lost_reply(single):
    store = RedisStore(single[0].url, LIMIT)
    await store.check()
    single[0].client().client_kill_filter(_type="normal")
    await asyncio.sleep(0.05)
    with pytest.raises(SessionNotFoundError):
        await store.delete("absent")
    await store.close()


async def test_only_a_write_with_a_lifetime_moves_the_expiry(store):
    stored = await store.create("a", b"", HOUR_MS)
    _, stored = await store.write("a", stored, b"", b"", None)
    assert HOUR_MS / 2 < stored.ttl_ms <= HOUR_MS
    _, stored = await store.write("a", stored, b"", b"", 2 * HOUR_MS)
    assert (await store.read("a")).ttl_ms > HOUR_MS


@pytest.mark.parametrize("ending", ["deleted", "expired"])
async def test_an_ended_session_cannot_be_written_back_and_leaves_nothing(store, nodes, ending):
    stored = await store.create("a", b"", HOUR_MS if ending == "deleted" else 30)
    if ending == "deleted":
        await store.delete("a")
    await until_gone(store, "a")
    for attempt in (store.write("a", stored, b"", b"", HOUR_MS), store.read("a"), store.delete("a")):
        with pytest.raises(SessionNotFoundError):
            await attempt
    wait_until(lambda: not any(node.client().keys() for node in nodes))


async def test_sessions_past_the_limit_wait_for_one_to_end(store):
    for index in range(LIMIT):
        await store.create(str(index), b"", HOUR_MS)
    with pytest.raises(OverloadedError):
        await store.create("surplus", b"", HOUR_MS)
    with pytest.raises(SessionNotFoundError):
        await store.read("surplus")
    await store.delete("0")
    await store.create("brief", b"", 30)
    await until_gone(store, "brief")
    await asyncio.sleep(0.01)
    await store.create("last", b"", HOUR_MS)


async def test_a_renewed_session_still_counts_towards_the_limit(store):
    for index in range(LIMIT - 1):
        await store.create(str(index), b"", HOUR_MS)
    stored = await store.create("renewed", b"", 500)
    await store.write("renewed", stored, b"", b"", HOUR_MS)
    await asyncio.sleep(0.55)
    with pytest.raises(OverloadedError):
        await store.create("surplus", b"", HOUR_MS)
