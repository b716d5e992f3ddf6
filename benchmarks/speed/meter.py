"""Measures CPU time."""

import statistics
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import psutil

from tests.processes import Process

ROUNDS = 9
Timer = Callable[[], float]
"""Does some work, and returns the milliseconds of CPU time for each item."""


def cpu_ms(*servers: Process) -> float:
    """Of every thread of these servers and their children; with no server, of this process."""
    if not servers:
        return time.process_time() * 1000
    roots = [psutil.Process(server.process.pid) for server in servers]
    pids = [process.pid for root in roots for process in (root, *root.children(recursive=True))]
    stats = (stat for pid in pids for stat in Path(f"/proc/{pid}/task").glob("*/schedstat"))
    return sum(int(stat.read_text().split()[0]) for stat in stats) / 1e6


def timer(work: Callable[[], int], *servers: Process) -> Timer:
    """`work` returns how many items it did."""

    def once() -> float:
        before = cpu_ms(*servers)
        count = work()
        return (cpu_ms(*servers) - before) / count

    return once


def in_turns(timers: dict[str, Timer], rounds: int = ROUNDS) -> dict[str, np.ndarray]:
    """Each timer's times, after a round to warm up. They take turns, so that all share any slow spell."""
    times = np.array([[once() for once in timers.values()] for _ in range(rounds + 1)])
    return dict(zip(timers, times[1:].T, strict=True))


def spread(ratios: np.ndarray) -> str:
    return f"{np.median(ratios):.3g}× ({ratios.min():.3g}–{ratios.max():.3g})"


def wall_s(work: Callable[[], object]) -> float:
    times = []
    for _ in range(ROUNDS):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def report(name: str, value: float | np.ndarray, unit: str = "ms", note: str = "") -> None:
    print(f"| {name} | {np.median(value):.3g} {unit} | {note} |", flush=True)
