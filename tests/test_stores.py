"""One suite for every store: this process's memory, one Redis, and a cluster."""

import asyncio
import random
import time

import pytest

from mien.errors import ModelChangedError, SessionNotFoundError
from mien.serving.stores.memory_store import MemoryStore
from mien.serving.stores.redis_store import RedisStore
from mien.serving.stores.store import NOTHING, Attachments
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
    store = RedisStore(nodes[0].url) if nodes else MemoryStore()
    yield store
    await store.close()


async def create(store, name, record, ttl_ms):
    return (await store.records.write(name, NOTHING, record, b"", ttl_ms))[1]


async def until_gone(store, session):
    with pytest.raises(SessionNotFoundError):
        for _ in range(1000):
            await store.records.read(session)
            await asyncio.sleep(0.02)


async def test_what_is_written_is_read_back_with_the_stores_time(store):
    await store.check()
    created = await create(store, "a", b"first", HOUR_MS)
    record = bytes(range(256))
    written, stored = await store.records.write("a", created, record, b"reply", HOUR_MS)
    read = await store.records.read("a")
    assert written and read[:3] == stored[:3] == (stored.write_id, record, b"reply")
    assert read.write_id != created.write_id
    assert read.now_ms + read.ttl_ms == pytest.approx(time.time() * 1000 + HOUR_MS, abs=30_000)


async def test_a_write_on_an_old_version_loses_and_is_given_the_new_one(store):
    created = await create(store, "a", b"first", HOUR_MS)
    _, winner = await store.records.write("a", created, b"second", b"one", HOUR_MS)
    written, newest = await store.records.write("a", created, b"third", b"two", HOUR_MS)
    assert not written and newest[:3] == winner[:3] == (await store.records.read("a"))[:3]


async def test_forty_racing_writers_each_count_once(store):
    async def increment():
        written, stored = False, await store.records.read("a")
        await asyncio.sleep(0)
        while not written:
            written, stored = await store.records.write("a", stored, stored.record + b"x", b"", HOUR_MS)

    await create(store, "a", b"", HOUR_MS)
    await asyncio.gather(*(increment() for _ in range(40)))
    assert len((await store.records.read("a")).record) == 40


@pytest.mark.parametrize("seed", range(2))
async def test_every_version_is_read_back_exactly_whoever_wrote_it_and_however_it_changed(store, seed):
    chance = random.Random(seed)

    def edited(text):
        if chance.random() < 0.03:
            return chance.randbytes(chance.choice([0, 1, 5000, 300_000]))
        start = chance.randint(0, len(text))
        return text[:start] + chance.randbytes(chance.randrange(40)) + text[start + chance.randrange(40) :]

    versions = [await create(store, "a", b"", HOUR_MS)]
    for _ in range(200):
        latest = versions[-1]
        expected = chance.choice([latest, latest, await store.records.read("a"), chance.choice(versions)])
        record, reply = edited(latest.record), edited(latest.reply)
        written, stored = await store.records.write("a", expected, record, reply, HOUR_MS)
        assert written == (expected.write_id == latest.write_id)
        assert stored[1:3] == ((record, reply) if written else latest[1:3])
        assert (await store.records.read("a"))[:3] == stored[:3]
        versions.append(stored)


async def test_a_difference_that_is_not_from_the_stored_base_is_refused(single):
    store, record = RedisStore(single[0].url), random.Random(0).randbytes(1000)
    stored = await create(store, "altered", record, HOUR_MS)
    for _ in range(2):
        _, stored = await store.records.write("altered", stored, record, b"reply", HOUR_MS)
    single[0].client().hset("mien:altered", "record", record[::-1])
    with pytest.raises(ModelChangedError):
        await store.records.read("altered")
    await store.records.delete("altered")
    await store.close()


async def test_hundreds_of_callers_get_their_own_answers_over_a_few_connections(store, nodes):
    def connections():
        return sum(node.client().info()["total_connections_received"] for node in nodes)

    names, before = [str(index % LIMIT) for index in range(200)], connections()
    for name in set(names):
        await create(store, name, name.encode(), HOUR_MS)
    assert [read.record.decode() for read in await asyncio.gather(*map(store.records.read, names))] == names
    assert connections() - before < 100


async def test_callers_that_give_up_or_are_refused_leave_the_others_their_answers(store):
    chance = random.Random(0)
    for name in "abc":
        await create(store, name, name.encode(), HOUR_MS)
    reads = []
    for name in chance.choices("abcx", k=300):
        reads.append((name, asyncio.create_task(store.records.read(name))))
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
    store, client = RedisStore(single[0].url), single[0].client()
    await store.check()
    before = client.info()["total_reads_processed"]
    await asyncio.gather(*(store.sets.count("any") for _ in range(50)))
    assert client.info()["total_reads_processed"] - before < 10
    await store.close()


async def test_a_connection_that_redis_closed_while_idle_does_not_count_as_a_lost_reply(single):
    store = RedisStore(single[0].url)
    await store.check()
    single[0].client().client_kill_filter(_type="normal")
    await asyncio.sleep(0.05)
    with pytest.raises(SessionNotFoundError):
        await store.records.delete("absent")
    await store.close()


async def test_only_a_write_with_a_lifetime_moves_the_expiry(store):
    stored = await create(store, "a", b"", HOUR_MS)
    _, stored = await store.records.write("a", stored, b"", b"", None)
    assert HOUR_MS / 2 < stored.ttl_ms <= HOUR_MS
    _, stored = await store.records.write("a", stored, b"", b"", 2 * HOUR_MS)
    assert (await store.records.read("a")).ttl_ms > HOUR_MS


@pytest.mark.parametrize("ending", ["deleted", "expired"])
async def test_an_ended_session_cannot_be_written_back_and_leaves_nothing(store, nodes, ending):
    stored = await create(store, "a", b"", HOUR_MS if ending == "deleted" else 30)
    if ending == "deleted":
        await store.records.delete("a")
    await until_gone(store, "a")
    for attempt in (
        store.records.write("a", stored, b"", b"", HOUR_MS),
        store.records.read("a"),
        store.records.delete("a"),
    ):
        with pytest.raises(SessionNotFoundError):
            await attempt
    wait_until(lambda: not any(node.client().keys() for node in nodes))


async def test_fields_and_messages_are_written_with_the_record_or_not_at_all(store):
    records, created = store.records, await create(store, "a", b"first", HOUR_MS)
    _, second = await records.write(
        "a", created, b"2", b"r", None, Attachments({"x": b"1", "y": b"2"}, [b"one"])
    )
    written, _ = await records.write("a", created, b"3", b"r", None, Attachments({"z": b"3"}, [b"lost"]))
    await records.write("a", second, b"4", b"r", None, Attachments({"x": b""}, [b"two"]))
    assert not written and await records.fields("a", ["x", "y", "z"]) == [None, b"2", None]

    await records.delete("a")
    with pytest.raises(SessionNotFoundError):
        await records.fields("a", ["y"])
    sent = [b""]
    while message := await records.next_message("a", "me", 60_000, sent[-1]):
        sent.append(message)
    assert sent == [b"", b"one", b"two"] and not await records.has_messages("a")


async def test_an_outbox_has_one_sender_until_its_lease_runs_out(single):
    store = RedisStore(single[0].url)
    records = store.records
    await records.write("leased", NOTHING, b"", b"", HOUR_MS, Attachments(messages=[b"one", b"two"]))
    assert await records.next_message("leased", "first", HOUR_MS) == b"one"
    assert await records.next_message("leased", "second", HOUR_MS, b"one") is None
    assert await records.next_message("leased", "first", 1) == b"one"
    await asyncio.sleep(0.01)
    assert await records.next_message("leased", "second", HOUR_MS) == b"one"
    await store.close()


async def test_a_member_that_is_due_is_claimed_once_and_kept_if_it_is_added_again_meanwhile(store):
    sets = store.sets
    for member, in_ms in (("gone", -2000), ("renewed", -1000), ("later", HOUR_MS)):
        await sets.add("s", member, in_ms)
    due, claimed_ms = await sets.claim_due("s", 60_000, 10)
    assert due == ["gone", "renewed"] and (await sets.claim_due("s", 60_000, 10))[0] == []
    await sets.add("s", "renewed", 2000)
    for member in due:
        await sets.settle("s", member, claimed_ms, None)
    (first, first_ms), (second, _) = await sets.after("s", 0, 10)
    assert (first, second, await sets.count("s")) == ("renewed", "later", 2)
    assert [member for member, _ in await sets.after("s", first_ms, 10)] == ["later"]


async def test_counters_add_up(store):
    for amount in (2, 0.5):
        await store.increment("usage", "seconds", amount)
    assert await store.counters("usage", ["frames", "seconds"]) == [0, 2.5]
