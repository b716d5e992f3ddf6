"""How soon clients hear of a Redis fault, and how soon it is over: `python -m benchmarks.outage`."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from time import perf_counter

from tests.faces import CALM, jpeg
from tests.processes import RedisCluster, RedisServer, Server, exchange, wait_until
from tests.test_cluster import killed, until_answered, wait_for_copy
from tests.test_faults import UNAVAILABLE, calls_that_need_the_store


def seconds_to_refuse(call: Callable[[], object]) -> float:
    began = perf_counter()
    assert call() == UNAVAILABLE
    return perf_counter() - began


def single_server() -> None:
    with RedisServer("--appendonly", "yes") as redis, Server(redis_url=redis.url) as server:
        session = server.session()
        with server.stream(session) as stream:

            def stream_frame() -> tuple[int, str]:
                error = exchange(stream, jpeg(CALM))["error"]
                return error["status"], error["code"]

            calls = [*calls_that_need_the_store(server, session) * 8, stream_frame]
            for name, fault in (("paused", RedisServer.paused), ("killed", killed)):
                exchange(stream, jpeg(CALM))
                with fault(redis), ThreadPoolExecutor(len(calls)) as pool:
                    slowest = max(pool.map(seconds_to_refuse, calls))
                if fault is killed:
                    redis.start()
                began = perf_counter()
                wait_until(lambda: server.frame(session, jpeg(CALM)).is_success)
                resumed = perf_counter() - began
                print(f"Redis {name}: slowest refusal {slowest:.2f} s; resumed in {resumed:.2f} s")


def cluster() -> None:
    with RedisCluster(shards=3, replicas=1) as redis, Server(redis_url=redis.url) as server:
        sessions = [server.session() for _ in range(40)]
        for shard, name, fault in zip(
            redis.shards, ("killed", "paused"), (killed, RedisServer.paused), strict=False
        ):
            with server.stream(
                next(session for session in sessions if redis.shard_of(session) is shard)
            ) as stream:
                wait_for_copy(*shard)
                with fault(shard[0]):
                    began = perf_counter()
                    until_answered(stream, 0)
                    print(f"A cluster's primary {name}: resumed in {perf_counter() - began:.1f} s")


if __name__ == "__main__":
    single_server()
    cluster()
