"""A real Redis Cluster, through failovers."""

import contextlib

import pytest

from tests.faces import CALM, jpeg
from tests.processes import RedisCluster, RedisServer, Server, exchange, wait_until


@pytest.fixture(scope="module")
def cluster():
    with RedisCluster(shards=3, replicas=1) as running:
        yield running


@pytest.fixture(scope="module")
def worker(cluster):
    with Server(redis_url=cluster.url) as running:
        yield running


@contextlib.contextmanager
def killed(node):
    node.kill()
    yield


def wait_for_copy(primary, replica):
    """Redis copies in the background, and what has not been copied yet is not promised."""
    offset = primary.client().info()["master_repl_offset"]
    wait_until(lambda: replica.client().info()["master_link_status"] == "up")
    wait_until(lambda: replica.client().info()["slave_repl_offset"] >= offset)


def until_answered(stream, seq):
    """Resend a frame, as a client does, through nothing but 503s."""

    def attempt():
        reply = exchange(stream, jpeg(CALM), seq=seq)
        assert reply.get("error", {}).get("code") in (None, "store_unavailable")
        return "error" not in reply and reply

    return wait_until(attempt)


@pytest.mark.parametrize(
    ("shard", "fault"),
    [(0, killed), (1, RedisServer.paused)],
    ids=["named-node-killed", "node-silent"],
)
def test_sessions_outlive_the_loss_of_their_primary(cluster, worker, shard, fault):
    primary, replica = cluster.shards[shard]
    sessions = [worker.session() for _ in range(40)]
    session = next(session for session in sessions if cluster.shard_of(session)[0] is primary)
    with worker.stream(session) as stream:
        for seq in range(5):
            until_answered(stream, seq)
        wait_for_copy(primary, replica)
        with fault(primary):
            assert [until_answered(stream, seq)["seq"] for seq in range(5, 10)] == [5, 6, 7, 8, 9]
            assert replica.client().info()["role"] == "master"
            wait_until(lambda: all(worker.http.get(f"/v1/sessions/{other}").is_success for other in sessions))
            assert worker.summary(session)["frame_count"] == 10
            wait_until(lambda: worker.http.get("/readyz").is_success)
            assert worker.http.delete(f"/v1/sessions/{worker.session()}").status_code == 204
    assert "traceback" not in worker.log()
