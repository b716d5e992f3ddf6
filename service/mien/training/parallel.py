"""Work spread over every core, with a progress bar."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool
from typing import Literal, TypeVar

from joblib import Parallel, cpu_count, delayed
from rich.console import Console
from rich.progress import track

from mien.errors import MienError

_Job = TypeVar("_Job")
_Result = TypeVar("_Result")


def in_parallel(
    work: Callable[[_Job], _Result],
    jobs: Sequence[_Job],
    title: str,
    prefer: Literal["processes", "threads"],
    at_most: int | None = None,
) -> Iterator[_Result]:
    """Results come in the order of `jobs`, so they do not depend on the number of cores."""
    workers = max(min(cpu_count(), len(jobs), at_most or len(jobs)), 1)
    results = Parallel(workers, prefer=prefer, return_as="generator", max_nbytes=None)(
        map(delayed(work), jobs)
    )
    console = Console(stderr=True)
    try:
        yield from track(
            results, title, len(jobs), console=console, transient=True, disable=not console.is_terminal
        )
    except BrokenProcessPool:
        raise MienError(
            f"{title}: a worker process died. The machine may be out of memory, or a file may have crashed "
            "a decoder."
        ) from None
