"""Before the long work: reads each baseline once, and holds a design against its recordings' headers."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from mien.commands.analyze.inputs import open_footage
from mien.commands.analyze.job import Engine, Failure, Job
from mien.commands.workers import Progress, Workers
from mien.core.temporal.baseline import RestingFace
from mien.errors import InvalidRequestError, MienError
from mien.reports.study.design import Design, DesignError
from mien.reports.study.windows import Extent

CRASHED = "The process that read this file died. Its decoder may have crashed, or memory run out."


def prepared(jobs: list[Job], design: Design | None, workers: Workers, step: Callable[[], None]) -> list[Job]:
    """The jobs with their baselines read. `step` is called `count_steps` times."""
    files, rests = _baselines(jobs), dict[Path | None, RestingFace | str]()
    for index, rest in workers.map(_read_baseline, [(jobs[0].task.engine, file) for file in files]):
        rests[files[index]] = rest or CRASHED
        step()
    refused = {file: f"the baseline {file}: {rest}" for file, rest in rests.items() if isinstance(rest, str)}
    if design:
        problems = [
            (each.row, refused[job.baseline_file])
            for job in jobs
            if job.baseline_file in refused
            for each in job.windows
        ]
        for index, found in workers.map(_check_recording, jobs):
            problems += _for_every_row(jobs[index], CRASHED) if found is None else found
            step()
        _refuse(design, problems)
    elif refused:
        raise InvalidRequestError(f"Nothing was analysed, because of {next(iter(refused.values()))}")
    return [
        replace(job, rest=rest) if isinstance(rest := rests.get(job.baseline_file), RestingFace) else job
        for job in jobs
    ]


def count_steps(jobs: list[Job], design: Design | None) -> int:
    return len(_baselines(jobs)) + (len(jobs) if design else 0)


def _baselines(jobs: list[Job]) -> list[Path]:
    return list(dict.fromkeys(job.baseline_file for job in jobs if job.baseline_file))


def _read_baseline(item: tuple[Engine, Path], _: Progress) -> RestingFace | str:
    engine, file = item
    try:
        return engine.resting_face(file)
    except (MienError, OSError) as error:
        return Failure.of(error).detail


def _check_recording(job: Job, _: Progress) -> list[tuple[int, str]]:
    timed = [window for window in job.windows if not window.is_whole]
    if job.rest_window:
        timed += [replace(job.rest_window, row=window.row) for window in job.windows]
    if job.source.kind == "still":
        return [(each.row, f"{job.name} is a still picture. Leave its times empty.") for each in timed]
    if job.source.kind == "sequence" and not job.source.frames:
        return _for_every_row(
            job, "It is a folder with no pictures. Name a video, or a folder of its frames."
        )
    try:
        with open_footage(job.source, job.task.options.fps) as (footage, extent):
            if extent is None or not any(window.misfit(extent) for window in timed):
                return []
            # A header can understate the length, so the frames have the last word.
            extent = Extent.of_frames(timestamp_ms for timestamp_ms, _frame in footage.frames())
    except (MienError, OSError) as error:
        return _for_every_row(job, Failure.of(error).detail)
    return [(window.row, f"{job.name}: {misfit}") for window in timed if (misfit := window.misfit(extent))]


def _for_every_row(job: Job, problem: str) -> list[tuple[int, str]]:
    return [(window.row, f"{job.name}: {problem}") for window in job.windows]


def _refuse(design: Design, problems: list[tuple[int, str]]) -> None:
    every = design.problems + [(row, f"{design.rows_by_number[row].place}: {text}") for row, text in problems]
    if every:
        raise DesignError(text for _, text in sorted(every))
