"""Redis as operators really have it: with an eviction policy, shared URLs, certificates and moving nodes."""

import asyncio
import itertools
import socketserver

import pytest

from mien.errors import StoreUnavailableError
from mien.serving.settings import Settings
from mien.serving.stores.redis_store import RedisStore
from tests.faces import CALM, jpeg
from tests.processes import RedisCluster, RedisServer, Server, free_port, wait_until, write_certificate
from tests.relay import InBackground, Switchboard
from tests.test_sessions_api import refusal


def test_a_redis_that_would_evict_refuses_new_sessions_first_and_loses_none():
    with (
        RedisServer("--maxmemory-policy", "volatile-lru", "--maxmemory", "3mb") as redis,
        Server(redis_url=redis.url) as server,
    ):
        sessions, options = [], {"metadata": {"padding": "x" * 2000}}
        while (created := server.http.post("/v1/sessions", json=options)).is_success:
            sessions.append(created.json()["id"])
            assert len(sessions) < 2000
        assert refusal(created) == refusal(server.http.get("/readyz")) == (503, "store_unavailable")
        assert "maxmemory-policy" in created.json()["detail"] and "volatile-lru" in server.log()
        assert len(sessions) > 50 and server.frame(sessions[0], jpeg(CALM)).is_success
        assert redis.client().info()["evicted_keys"] == 0
        wait_until(
            lambda: not server.metric("mien_store_up") and server.metric("mien_store_memory_ratio") > 0.7
        )


def test_options_that_other_programs_put_in_the_url_change_nothing(redis_server):
    url = Settings(redis_url=f"{redis_server.url}/0?decode_responses=True&protocol=3&client_name=a").redis_url

    async def run():
        store = RedisStore(url.get_secret_value())
        assert await store.link.ask("CLIENT", "GETNAME") == b"a"
        await store.close()

    asyncio.run(run())


def test_a_cluster_is_found_again_when_every_node_has_a_new_address():
    async def run():
        with Switchboard([]) as name:
            store = RedisStore(name.url.replace("http", "redis"))
            for _ in range(2):
                with RedisCluster(shards=1) as cluster:
                    name.ports = [cluster.shards[0][0].port]
                    for attempt in itertools.count():
                        try:
                            assert await store.sets.add("any", "member") == 1
                            break
                        except StoreUnavailableError:
                            assert attempt < 5
            await store.close()

    asyncio.run(run())


def test_a_cluster_whose_certificate_lacks_its_nodes_addresses_is_named_in_the_log(tmp_path, caplog):
    (key, certificate), port = write_certificate(tmp_path, "DNS:localhost"), free_port()
    options = [
        *("--tls-port", str(port), "--tls-key-file", key),
        *("--tls-cert-file", certificate, "--tls-ca-cert-file", certificate),
        *("--tls-auth-clients", "no", "--tls-cluster", "yes", "--cluster-enabled", "yes"),
        *("--cluster-port", str(free_port()), "--cluster-announce-ip", "127.0.0.1"),
    ]

    async def run():
        store = RedisStore(f"rediss://localhost:{port}?ssl_ca_certs={certificate}")
        with pytest.raises(StoreUnavailableError):
            await store.check()
        await store.close()

    with RedisServer(*options) as redis:
        redis.client().execute_command("CLUSTER ADDSLOTSRANGE", 0, 16_383)
        asyncio.run(run())
    assert any("certificate was refused" in getattr(record, "cause", "") for record in caplog.records)


class _StandIn(InBackground, socketserver.ThreadingTCPServer):
    connections = 0


class _DemotedRedis6(socketserver.BaseRequestHandler):
    """Redis 6.2's own words for a script that writes on a replica. Only its first connection says them."""

    def handle(self):
        self.server.connections += 1
        is_demoted = self.server.connections == 1
        refused = (
            b"-ERR Error running script (call to f_0): @user_script:9: @user_script: 9: "
            b"-READONLY You can't write against a read only replica.\r\n"
        )
        while data := self.request.recv(2**16):
            for command in data.split(b"\r\n*"):
                is_script = b"EVALSHA" in command
                self.request.sendall((refused if is_demoted else b":1\r\n") if is_script else b"+OK\r\n")


def test_a_demoted_redis_6_is_left_for_the_one_that_now_has_its_address():
    async def run():
        store = RedisStore(f"redis://127.0.0.1:{redis.server_address[1]}")
        assert await store.sets.add("any", "member") == 1
        await store.close()

    with _StandIn(("127.0.0.1", 0), _DemotedRedis6) as redis:
        asyncio.run(run())
    assert redis.connections == 2
