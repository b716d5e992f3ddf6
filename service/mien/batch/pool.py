"""Runs jobs on every core, and gives their outcomes in order."""

import multiprocessing
import os
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

from mien.batch.job import Job, Outcome, Progress, run_job
from mien.errors import MienError

_BYTES_WORTH_A_POOL = 40_000_000
_STILLS_WORTH_A_POOL = 200


def run_jobs(jobs: list[Job], progress: Progress) -> Iterator[Outcome]:
    if not _worth_a_pool(jobs):
        yield from (run_job(job, progress) for job in jobs)
        return
    done = 0
    while done < len(jobs):
        try:
            for outcome in _in_pool(jobs[done:]):
                done += 1
                yield outcome
        except BrokenProcessPool:
            # A decoder crashed and took the pool with it. The next job, run alone, may be why.
            try:
                yield from _in_pool(jobs[done : done + 1])
            except BrokenProcessPool:
                yield Outcome(error=MienError("The decoder crashed on this file."))
            done += 1


def _worth_a_pool(jobs: list[Job]) -> bool:
    """Starting processes takes half a second, which a few small stills do not repay."""
    if len(jobs) > _STILLS_WORTH_A_POOL or any(job.source.kind != "image" for job in jobs):
        return len(jobs) > 1
    size = sum(job.source.path.stat().st_size for job in jobs if job.source.path.exists())
    return len(jobs) > 8 and size > _BYTES_WORTH_A_POOL


def _in_pool(jobs: list[Job]) -> Iterator[Outcome]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    pool = ProcessPoolExecutor(min(cores, len(jobs)), multiprocessing.get_context("spawn"))
    try:
        yield from pool.map(run_job, jobs)
    finally:
        pool.shutdown(cancel_futures=True)
