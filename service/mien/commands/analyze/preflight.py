"""Before the long work: reads each baseline once, and checks a design against its recordings' headers."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from mien.commands.analyze.inputs import open_footage
from mien.commands.analyze.task import Engine, Failure, Task
from mien.commands.workers import OnProgress, Workers
from mien.core.temporal.baseline import RestingFace
from mien.errors import InvalidRequestError, MienError
from mien.reports.study.design import Design, DesignError, DesignRow
from mien.reports.study.windows import Extent

CRASHED = "The process that read this file died. Its decoder may have crashed, or memory run out."


def prepared(
    tasks: list[Task], design: Design | None, workers: Workers, step: Callable[[], None]
) -> list[Task]:
    """The tasks with their baselines read. `step` is called `count_steps` times."""
    files, rests = _baselines(tasks), dict[Path | None, RestingFace | str]()
    for index, rest in workers.map(_read_baseline, [(tasks[0].settings.engine, file) for file in files]):
        rests[files[index]] = rest or CRASHED
        step()
    refused = {file: f"the baseline {file}: {rest}" for file, rest in rests.items() if isinstance(rest, str)}
    if design:
        problems = [
            (row, refused[task.baseline_file])
            for task in tasks
            if task.baseline_file in refused
            for row in task.rows
        ]
        for index, found in workers.map(_check_recording, tasks):
            problems += _for_every_row(tasks[index], CRASHED) if found is None else found
            step()
        _refuse(design, problems)
    elif refused:
        raise InvalidRequestError(f"Nothing was analysed, because of {next(iter(refused.values()))}")
    return [
        replace(task, rest=rest) if isinstance(rest := rests.get(task.baseline_file), RestingFace) else task
        for task in tasks
    ]


def count_steps(tasks: list[Task], design: Design | None) -> int:
    return len(_baselines(tasks)) + (len(tasks) if design else 0)


def _baselines(tasks: list[Task]) -> list[Path]:
    return list(dict.fromkeys(task.baseline_file for task in tasks if task.baseline_file))


def _read_baseline(item: tuple[Engine, Path], _: OnProgress) -> RestingFace | str:
    engine, file = item
    try:
        return engine.resting_face(file)
    except (MienError, OSError) as error:
        return Failure.of(error).detail


def _check_recording(task: Task, _: OnProgress) -> list[tuple[DesignRow, str]]:
    timed = [
        (row, window)
        for row in task.rows
        for window in (row.window, row.baseline_window)
        if window and not window.is_whole
    ]
    if task.source.kind == "still":
        return [(row, f"{task.name} is a still picture. Leave its times empty.") for row, _window in timed]
    if task.source.kind == "sequence" and not task.source.frames:
        return _for_every_row(
            task, "It is a folder with no pictures. Name a video, or a folder of its frames."
        )
    try:
        with open_footage(task.source, task.options.fps) as (footage, extent):
            if extent is None or not any(window.fault(extent) for _row, window in timed):
                return []
            # A header can understate the length, so the frames have the last word.
            extent = Extent.of_frames(timestamp_ms for timestamp_ms, _frame in footage.frames())
    except (MienError, OSError) as error:
        return _for_every_row(task, Failure.of(error).detail)
    return [(row, f"{task.name}: {fault}") for row, window in timed if (fault := window.fault(extent))]


def _for_every_row(task: Task, problem: str) -> list[tuple[DesignRow, str]]:
    return [(row, f"{task.name}: {problem}") for row in task.rows]


def _refuse(design: Design, problems: list[tuple[DesignRow, str]]) -> None:
    if every := design.problems + [(row.number, f"{row.place}: {text}") for row, text in problems]:
        raise DesignError(text for _, text in sorted(every))
