"""What a streamed frame costs Redis and the proxy, configured as under compose.

Run from the checkout, on Linux: .venv/bin/python -m scripts.measure_store
"""

import subprocess
import time
from contextlib import ExitStack

import psutil

from tests.faces import CALM, SMILING, encode, story
from tests.processes import exchange, free_port
from tests.topology import ADDRESSES, ROOT, NameServer, Proxy, Replica, Store, serving

STREAMS, FRAMES_EACH, COPIES, REPLAYS = 4, 600, 1000, 200_000
FRAMES = [encode(frame, quality=80) for frame in story((CALM, 15), (SMILING, 15))]


def cpu_us(server):
    times = psutil.Process(server.process.pid).cpu_times()
    return 1e6 * (times.user + times.system + times.children_user + times.children_system)


def counters(store, proxy):
    with store.client() as client:
        info = client.info()
    return {
        "Redis CPU, µs": cpu_us(store),
        "proxy CPU, µs": cpu_us(proxy),
        "bytes to Redis": info["total_net_input_bytes"],
        "bytes from Redis": info["total_net_output_bytes"],
        "append-only bytes": info["aof_current_size"],
    }


def stream_live(store, proxy):
    with ExitStack() as stack:
        streams = [stack.enter_context(proxy.stream(proxy.session(fps=30))) for _ in range(STREAMS)]
        # Enough expressions to fill each session's list of episodes, so that its record grows no further.
        for stream in streams:
            for frame in FRAMES * 50:
                exchange(stream, frame)
        with store.client() as client:
            client.config_set("auto-aof-rewrite-percentage", 0)
            before = counters(store, proxy)
            for index in range(FRAMES_EACH * STREAMS):
                time.sleep(-time.monotonic() % (1 / 30 / STREAMS))
                assert exchange(streams[index % STREAMS], FRAMES[index // STREAMS % len(FRAMES)])["faces"]
            for name, after in counters(store, proxy).items():
                print(f"{name}, a frame: {(after - before[name]) / FRAMES_EACH / STREAMS:.0f}")
            client.config_set("auto-aof-rewrite-percentage", 100)


def replay_at_full_speed(store):
    """One real session's write, over many keys and connections, with the file's rewrites counted."""
    with store.client() as client:
        session = client.hgetall(client.keys("mien:session:*")[0])
        write_id, used = b"12345678", client.info()["used_memory"]
        for copy in range(COPIES):
            client.hset(f"copy:{copy:012}", mapping=session | {b"writes": write_id * 64})
            client.expire(f"copy:{copy:012}", 3600)
        print(f"memory, bytes a session: {(client.info()['used_memory'] - used) / COPIES:.0f}")
        script = client.script_load((ROOT / "service/mien/stores/session.lua").read_text())
    load = ["redis-benchmark", "-p", str(store.port), "-n", str(REPLAYS), "-r", str(COPIES), "-c", "50"]
    write = [write_id, write_id, session[b"record"], session[b"reply"], "3600000"]
    before = cpu_us(store)
    subprocess.run(
        [*load, "evalsha", script, "1", "copy:__rand_int__", *write], check=True, capture_output=True
    )
    with store.client() as client:
        assert client.info("commandstats")["cmdstat_hset"]["calls"] > REPLAYS, (
            "the replayed writes were refused"
        )
    print(f"Redis CPU at full speed, µs, a frame: {(cpu_us(store) - before) / REPLAYS:.0f}")


def main():
    print(f"JPEG, bytes a frame: {sum(map(len, FRAMES)) / len(FRAMES):.0f}")
    with (
        Store() as store,
        Replica(ADDRESSES[0], free_port(), store) as replica,
        serving(NameServer(ADDRESSES[:1])) as names,
        Proxy(names, replica.port) as proxy,
    ):
        stream_live(store, proxy)
        replay_at_full_speed(store)


if __name__ == "__main__":
    main()
