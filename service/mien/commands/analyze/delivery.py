"""Puts the jobs' outcomes together: on the terminal as they come, and in the output files at the end."""

import json
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TextIO

from mien.commands.analyze.job import Job, Outcome
from mien.commands.analyze.plan import Plan
from mien.commands.analyze.request import Request
from mien.commands.output_files import replacing
from mien.commands.terminal import say
from mien.reports.csv_text import csv_line
from mien.reports.study.recordings import Recording


class Delivery:
    def __init__(self, request: Request, plan: Plan) -> None:
        self._request, self._plan = request, plan
        self._rows = plan.design.rows_by_number if plan.design else {}
        self._done: list[Job] = []
        self._summary: dict[int, str] = {}
        self._recordings: list[Recording] = []
        self.problems: list[str] = []

    def add(self, job: Job, outcome: Outcome) -> None:
        """In the order of the jobs."""
        self._print(job, outcome)
        self._summary |= outcome.summary
        for window in job.windows:
            if problem := outcome.failure.detail if outcome.failure else outcome.problems.get(window.row):
                place = f"{self._rows[window.row].place}: " if self._rows else ""
                self.problems.append(f"{place}{job.name}: {problem}")
                say(self.problems[-1:], error=True)
                if self._rows:
                    self._summary[window.row] = job.task.tables.failure_line(job.name, window, problem)
        if not outcome.failure:
            self._done.append(job)
        if outcome.overview:
            self._recordings.append(Recording.of(job.name, outcome.overview, self._rows))

    def write_files(self) -> None:
        """None takes its place until all are written."""
        request, task = self._request, self._plan.task
        with ExitStack() as drafts:
            if request.summary:
                with _table(request.summary, task.tables.summary_header(), drafts) as table:
                    table.writelines(self._summary[row] for row in sorted(self._summary))
            for path, header, part in (
                (request.csv, task.tables.frame_header(), "frames"),
                (request.episodes, task.tables.episode_header(), "episodes"),
            ):
                if path:
                    with _table(path, header, drafts) as table:
                        for job in self._done:
                            _copy(job.part(part), table)
            if request.report_page:
                from mien.reports.study.report import write_report  # Most runs need not load it.

                write_report(
                    drafts.enter_context(replacing(request.report_page)),
                    self._recordings,
                    design=request.design,
                    model=task.model,
                    options=task.options,
                    columns=task.tables.columns,
                    problems=self.problems,
                )
            for job in self._done:
                for picture, path in job.pictures().values():
                    shutil.move(picture, drafts.enter_context(replacing(path)))

    def _print(self, job: Job, outcome: Outcome) -> None:
        if not self._request.json:
            say(outcome.lines)
        elif outcome.failure:
            print(json.dumps({"file": job.name, "error": vars(outcome.failure)}))
        else:
            _print_json(job.part("json"))
        sys.stdout.flush()


def _table(path: Path, header: list[str], drafts: ExitStack) -> TextIO:
    table = drafts.enter_context(replacing(path)).open("w", encoding="utf-8", newline="")
    table.write(csv_line(header))
    return table


def _copy(part: Path, target: TextIO) -> None:
    with part.open(encoding="utf-8", newline="") as text:
        shutil.copyfileobj(text, target)


def _print_json(part: Path) -> None:
    """JSON is UTF-8 whatever the locale, whose escapes for other letters would not be JSON's."""
    with part.open("rb") as content:
        shutil.copyfileobj(content, sys.stdout.buffer)
    sys.stdout.buffer.write(b"\n")
