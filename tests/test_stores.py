"""One suite for every store: this process's memory, one Redis, and a cluster."""

import asyncio
import time

import pytest

from mien.errors import OverloadedError, SessionNotFoundError
from mien.stores.memory_store import MemoryStore
from mien.stores.redis_store import RedisStore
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


async def test_hundreds_of_callers_are_served_at_once(store):
    await store.create("a", b"record", HOUR_MS)
    assert {read.record for read in await asyncio.gather(*(store.read("a") for _ in range(200)))} == {
        b"record"
    }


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
