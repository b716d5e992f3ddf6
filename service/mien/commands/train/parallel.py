"""Work spread over every core, with a progress bar.

Results come in the order of the jobs, so they do not depend on the number of cores.
"""

from collections.abc import Callable, Iterable, Sequence
from multiprocessing.pool import ThreadPool

from joblib import cpu_count
from rich.console import Console
from rich.progress import track

from mien.commands.workers import Progress, Workers
from mien.errors import MienError


def in_processes[Job, Result](
    work: Callable[[Job, Progress], Result], jobs: Sequence[Job], title: str
) -> list[Result]:
    count, results = min(cpu_count(), len(jobs)), dict[int, Result]()
    with Workers(count if count > 1 else 0) as workers:
        for index, result in _with_bar(workers.map(work, jobs), title, len(jobs)):
            if result is None:
                raise MienError(
                    f"{title}: a worker process died. The machine may be out of memory, or a file may have "
                    "crashed a decoder."
                )
            results[index] = result
    return [results[index] for index in range(len(jobs))]


def in_threads[Job, Result](
    work: Callable[[Job], Result], jobs: Sequence[Job], title: str, at_most: int
) -> list[Result]:
    # Unlike an executor's, these threads do not hold up a command that is stopped.
    with ThreadPool(min(cpu_count(), at_most)) as pool:
        return list(_with_bar(pool.imap(work, jobs), title, len(jobs)))


def _with_bar[Result](results: Iterable[Result], title: str, total: int) -> Iterable[Result]:
    console = Console(stderr=True)
    return track(results, title, total, console=console, transient=True, disable=not console.is_terminal)
