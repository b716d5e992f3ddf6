"""What a frame costs Redis and the proxy, configured as under compose.

Run from the checkout, on Linux: .venv/bin/python -m scripts.measure_store
"""

import subprocess
import time
from contextlib import ExitStack

import numpy as np
import psutil

from mien.core.gestures.presets import PRESETS
from mien.serving.stores.redis_store import RECORD_SCRIPT, WRITES_TO_A_BASE
from tests.faces import CALM, SMILING, encode, story
from tests.processes import exchange, free_port
from tests.topology import ADDRESSES, NameServer, Proxy, Replica, Store, serving

STREAMS, FRAMES_EACH, COPIES, ROUNDS = 4, 600, 1000, 2
NOISE = np.random.default_rng(0)
"""As a camera has. Frames that repeat exactly would be unfairly cheap to store as differences."""
FRAMES = [
    encode(np.clip(frame + NOISE.normal(0, 2, frame.shape), 0, 255).astype(np.uint8), quality=80)
    for frame in story(*[(CALM, 15), (SMILING, 15)] * 5)
]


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


def stream_live(store, proxy, over_http=False, **options):
    with ExitStack() as stack:
        sessions = [proxy.session(fps=30, **options) for _ in range(STREAMS)]
        streams = [stack.enter_context(proxy.stream(session)) for session in sessions]
        for stream in streams:
            for frame in FRAMES:
                exchange(stream, frame)
        if over_http:
            stack.close()
        with store.client() as client:
            client.config_set("auto-aof-rewrite-percentage", 0)
            before = counters(store, proxy)
            for index in range(FRAMES_EACH * STREAMS):
                time.sleep(-time.monotonic() % (1 / 30 / STREAMS))
                turn, frame = index % STREAMS, FRAMES[index // STREAMS % len(FRAMES)]
                if over_http:
                    assert proxy.frame(sessions[turn], frame, regions="[]").json()["next_regions"]
                else:
                    assert exchange(streams[turn], frame, regions=[])["next_regions"]
            for name, after in counters(store, proxy).items():
                print(f"{name}, a frame: {(after - before[name]) / FRAMES_EACH / STREAMS:.0f}")
            client.config_set("auto-aof-rewrite-percentage", 100)


def replay_at_full_speed(store):
    """One real session's writes, over many keys and connections, with the file's rewrites counted."""
    with store.client() as client:
        sessions = map(client.hgetall, client.keys("mien:session:*"))
        session = max(sessions, key=lambda fields: len(fields[b"difference"]))
        logs = {name: session.pop(name) for name in list(session) if name[1:].isdigit()}
        client.hset("logs", mapping=logs)
        events = sum(name.startswith(b"e") for name in logs)
        print(f"memory, bytes an event: {client.memory_usage('logs', samples=0) / events:.0f}")
        write_id, used = b"12345678", client.info()["used_memory"]
        for copy in range(COPIES):
            client.hset(f"copy:{copy:012}", mapping=session | {b"writes": write_id * WRITES_TO_A_BASE})
            client.expire(f"copy:{copy:012}", 3600)
        print(f"memory, bytes a session: {(client.info()['used_memory'] - used) / COPIES:.0f}")
        script = RECORD_SCRIPT.sha
        client.config_resetstat()
    load = ["redis-benchmark", "-p", str(store.port), "-r", str(COPIES), "-c", "50"]
    write = ["evalsha", script, "1", "copy:__rand_int__", write_id, write_id, "3600000"]
    # A command line cannot carry a zero byte.
    base, difference = (
        ["", session[b"record"], session[b"reply"]],
        [session[b"difference"].replace(b"\0", b"0")],
    )
    before, replays = cpu_us(store), ROUNDS * COPIES * WRITES_TO_A_BASE
    for version, count in [(base, COPIES), (difference, COPIES * (WRITES_TO_A_BASE - 1))] * ROUNDS:
        subprocess.run([*load, "-n", str(count), *write, *version], check=True, capture_output=True)
    with store.client() as client:
        assert client.info("commandstats")["cmdstat_hset"]["calls"] >= replays, "the writes were refused"
    print(f"Redis CPU at full speed, µs, a frame: {(cpu_us(store) - before) / replays:.0f}")


def main():
    print(f"JPEG, bytes a frame: {sum(map(len, FRAMES)) / len(FRAMES):.0f}")
    with (
        Store() as store,
        Replica(ADDRESSES[0], free_port(), store) as replica,
        serving(NameServer(ADDRESSES[:1])) as names,
        Proxy(names, replica.port) as proxy,
    ):
        print("Streams")
        stream_live(store, proxy)
        replay_at_full_speed(store)
        print("HTTP frames, with every gesture")
        stream_live(store, proxy, over_http=True, gestures=list(PRESETS))


if __name__ == "__main__":
    main()
