"""The one progress bar of a run. It is drawn only on a terminal."""

import os
import sys
from typing import Self

from rich import progress
from rich.console import Console

from mien.commands.analyze.task import Task

_PACE_OVER_S = 600
"""Recordings differ in what a byte of them costs, so the time left is judged over several."""


class ProgressBar:
    def __init__(self, *, prints_json: bool) -> None:
        """JSON goes to the terminal as it is, so a bar on the same one would cut into it."""
        console = Console(stderr=True)
        self._bar = progress.Progress(
            progress.TextColumn("{task.description}"),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeRemainingColumn(),
            progress.TextColumn("left"),
            console=console,
            transient=True,
            refresh_per_second=2,
            speed_estimate_period=_PACE_OVER_S,
            redirect_stdout=sys.stdout.isatty(),
            disable=not console.is_terminal or (prints_json and sys.stdout.isatty()),
        )
        self._task = self._bar.add_task("Checking", total=None)
        self._weights: list[float] = []
        self._done: dict[int, float] = {}
        self._finished = 0

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.stop()

    def begin_checks(self, count: int) -> None:
        self._bar.update(self._task, total=count)

    def step(self) -> None:
        self._bar.advance(self._task)

    def begin_tasks(self, tasks: list[Task]) -> None:
        self._weights = [bytes_of(task) + 1 for task in tasks]
        self._bar.reset(self._task, total=sum(self._weights), description=self._count())

    def reach(self, index: int, part: float) -> None:
        """Task `index` is this far."""
        part, before = min(max(part, 0), 1), self._done.get(index, 0)
        self._done[index] = part
        self._bar.advance(self._task, (part - before) * self._weights[index])

    def finish(self, index: int) -> None:
        self.reach(index, 1)
        self._finished += 1
        self._bar.update(self._task, description=self._count())

    def _count(self) -> str:
        return f"Analysed {self._finished:,} of {len(self._weights):,}"


def bytes_of(task: Task) -> int:
    return sum(file.stat().st_size for file in task.source.files if os.path.isfile(file))  # noqa: PTH113
