"""Measures CPU time."""

import statistics
import time
from collections.abc import Callable
from pathlib import Path

import psutil

from tests.processes import Process

ROUNDS = 5


def cpu_ms(*servers: Process) -> float:
    """Of every thread of these servers and their children; with no server, of this process."""
    if not servers:
        return time.process_time() * 1000
    roots = [psutil.Process(server.process.pid) for server in servers]
    pids = [process.pid for root in roots for process in (root, *root.children(recursive=True))]
    stats = (stat for pid in pids for stat in Path(f"/proc/{pid}/task").glob("*/schedstat"))
    return sum(int(stat.read_text().split()[0]) for stat in stats) / 1e6


def ms_each(work: Callable[[], int], *servers: Process) -> float:
    """The median CPU time for one item, after a round to warm up. `work` returns how many it did."""
    times = []
    for _ in range(ROUNDS + 1):
        before = cpu_ms(*servers)
        count = work()
        times.append((cpu_ms(*servers) - before) / count)
    return statistics.median(times[1:])


def ms_for_each(work: Callable, items: list, *servers: Process) -> float:
    return ms_each(lambda: len([work(item) for item in items]), *servers)


def wall_s(work: Callable[[], object]) -> float:
    times = []
    for _ in range(ROUNDS):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def report(name: str, value: float, unit: str = "ms", note: str = "") -> None:
    print(f"| {name} | {value:.3g} {unit} | {note} |", flush=True)
