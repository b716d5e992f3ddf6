"""Work spread over every core, with a progress bar.

Results come in the order of the items, so they do not depend on the number of cores.
"""

from collections.abc import Callable, Iterable, Sequence
from multiprocessing.pool import ThreadPool

from joblib import cpu_count
from rich.console import Console
from rich.progress import track

from mien.commands.workers import OnProgress, Workers
from mien.errors import MienError


def in_processes[Item, Result](
    work: Callable[[Item, OnProgress], Result], items: Sequence[Item], title: str
) -> list[Result]:
    count, results = min(cpu_count(), len(items)), dict[int, Result]()
    with Workers(count if count > 1 else 0) as workers:
        for index, result in _with_bar(workers.map(work, items), title, len(items)):
            if result is None:
                raise MienError(
                    f"{title}: a worker process died. The machine may be out of memory, or a file may have "
                    "crashed a decoder."
                )
            results[index] = result
    return [results[index] for index in range(len(items))]


def in_threads[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item], title: str, at_most: int
) -> list[Result]:
    # Unlike an executor's, these threads do not hold up a command that is stopped.
    with ThreadPool(min(cpu_count(), at_most)) as pool:
        return list(_with_bar(pool.imap(work, items), title, len(items)))


def _with_bar[Result](results: Iterable[Result], title: str, total: int) -> Iterable[Result]:
    console = Console(stderr=True)
    return track(results, title, total, console=console, transient=True, disable=not console.is_terminal)
