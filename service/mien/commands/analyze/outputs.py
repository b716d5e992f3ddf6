"""Prints each task's outcome as it comes, and at the end joins all of them to the design in the files."""

import json
import shutil
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from operator import itemgetter
from pathlib import Path

from mien.commands.analyze.plan import AnalyzeRequest, RunPlan
from mien.commands.analyze.printout import describe_windows
from mien.commands.analyze.task import Outcome, Task
from mien.commands.analyze.work import saved_frames
from mien.commands.output_files import replacing
from mien.commands.terminal import say
from mien.reports.csv_text import csv_line
from mien.reports.study.design import DesignRow
from mien.reports.study.recordings import StudyRecording
from mien.reports.study.tables import episode_lines, frame_lines, summary_line
from mien.reports.study.windows import Window


class Outputs:
    def __init__(self, request: AnalyzeRequest, plan: RunPlan) -> None:
        self._request, self._plan, self._tables = request, plan, plan.settings.tables
        self._done: list[Task] = []
        self._summary: list[tuple[int, str]] = []
        """Each line after the number of its design row, or 0 without a design."""
        self._episodes: list[str] = []
        self._recordings: list[StudyRecording] = []
        self.problems: list[str] = []

    def add(self, task: Task, outcome: Outcome) -> None:
        """In the order of the tasks."""
        self._print(task, outcome)
        rows: Sequence[DesignRow | None] = task.rows
        for row in rows or [None]:
            self._add_row(task, outcome, row)
        if not outcome.failure:
            self._done.append(task)
        if outcome.summary and self._request.episodes:
            self._episodes += episode_lines(task.name, outcome.summary.occurrences, task.rows)
        if outcome.summary and outcome.overview:
            self._recordings.append(
                StudyRecording.of(
                    task.name, outcome.summary, outcome.overview, task.rows, self._tables.columns
                )
            )

    def write_files(self) -> None:
        """None takes its place until all are written."""
        request, settings, tables = self._request, self._plan.settings, self._tables
        design = self._plan.design.headings if self._plan.design else ()
        summary = (line for _, line in sorted(self._summary, key=itemgetter(0)))
        frames = (line for task in self._done for line in frame_lines(saved_frames(task), task.rows))
        with ExitStack() as drafts:
            for path, header, lines in (
                (request.summary, tables.summary_header(design), summary),
                (request.csv, tables.frame_header(design), frames),
                (request.episodes, tables.episode_header(design), self._episodes),
            ):
                if path:
                    with drafts.enter_context(replacing(path)).open(
                        "w", encoding="utf-8", newline=""
                    ) as table:
                        table.write(csv_line(header))
                        table.writelines(lines)
            if request.report_page:
                from mien.reports.study.report import write_report  # Most runs need not load it.

                write_report(
                    drafts.enter_context(replacing(request.report_page)),
                    self._recordings,
                    design=request.design,
                    model=settings.model,
                    options=settings.options,
                    columns=tables.columns,
                    problems=self.problems,
                )
            for task in self._done:
                for picture, path in task.pictures().values():
                    shutil.move(picture, drafts.enter_context(replacing(path)))

    def _add_row(self, task: Task, outcome: Outcome, row: DesignRow | None) -> None:
        window, summary = str(row.window if row else Window()), outcome.summary
        if problem := outcome.failure.detail if outcome.failure else summary and summary.problems.get(window):
            self.problems.append(f"{row.place}: {task.name}: {problem}" if row else f"{task.name}: {problem}")
            say(self.problems[-1:], error=True)
            if row:
                self._summary.append((row.number, self._tables.failure_line(task.name, problem, row)))
        elif summary:
            number = row.number if row else 0
            self._summary += [(number, summary_line(task.name, face, row)) for face in summary.faces[window]]

    def _print(self, task: Task, outcome: Outcome) -> None:
        if not self._request.json:
            say([*outcome.lines, *describe_windows(task.windows, outcome.summary)])
        elif outcome.failure:
            print(json.dumps({"file": task.name, "error": vars(outcome.failure)}))
        else:
            _print_json(task.part("json"))
        sys.stdout.flush()


def _print_json(part: Path) -> None:
    """JSON is UTF-8 whatever the locale, whose escapes for other letters would not be JSON's."""
    with part.open("rb") as content:
        shutil.copyfileobj(content, sys.stdout.buffer)
    sys.stdout.buffer.write(b"\n")
