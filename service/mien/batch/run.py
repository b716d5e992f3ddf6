"""One run of `mien analyze`: plans the jobs, then gathers their results in the inputs' order."""

import importlib.util
import json
import shutil
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from rich.console import Console
from rich.progress import Progress

from mien.batch import tables
from mien.batch.inputs import Input, find_inputs
from mien.batch.job import Job, Outcome, analyzer_for
from mien.batch.outputs import picture_paths
from mien.batch.pool import run_jobs
from mien.columns import Column, frame_columns
from mien.errors import InvalidRequestError
from mien.options import VideoOptions
from mien.output.csv_text import csv_line
from mien.output.files import check_outputs, replacing
from mien.output.terminal import printable

_PLOT_SUFFIXES = (".png", ".svg", ".pdf", ".jpg")
_PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp")
_VIDEO_SUFFIXES = (".mp4", ".mov", ".mkv", ".webm")


@dataclass(frozen=True)
class Request:
    paths: list[Path]
    model: str
    options: VideoOptions
    sequence: bool
    cropped: bool
    json: bool
    csv: Path | None
    summary: Path | None
    plot: Path | None
    annotate: Path | None
    force: bool


def run(request: Request) -> int:
    """Returns how many inputs failed."""
    labels = analyzer_for(request.model).model.labels
    columns = frame_columns(labels, points=request.options.points)
    with ExitStack() as stack:
        jobs = _plan(request, columns, Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="mien-"))))
        frames = _open_table(request.csv, [column.name for column in columns], stack)
        summaries = _open_table(request.summary, tables.summary_header(labels), stack)
        console = Console(stderr=True)
        bar = Progress(
            console=console,
            transient=True,
            redirect_stdout=sys.stdout.isatty(),
            disable=not console.is_terminal,
        )
        task, done, failed = stack.enter_context(bar).add_task("Analysing", total=len(jobs)), 0, 0
        outcomes = run_jobs(jobs, lambda fraction: bar.update(task, completed=done + fraction))
        for done, (job, outcome) in enumerate(zip(jobs, outcomes, strict=True), start=1):
            bar.update(task, completed=done)
            if outcome.error:
                failed += 1
                _report_failure(job, outcome)
            else:
                _report(job, outcome, frames, summaries)
    return failed


def _plan(request: Request, columns: list[Column], scratch: Path) -> list[Job]:
    found = find_inputs(request.paths, sequence=request.sequence)
    inputs = [source for source in found if source.kind != "other"]
    if not inputs:
        raise InvalidRequestError("There are no images or videos there.")
    if request.plot and not importlib.util.find_spec("matplotlib"):
        raise InvalidRequestError("--plot needs matplotlib. Install mien with its `train` extra.")
    in_folder = len(inputs) > 1 or inputs[0].path not in request.paths
    plots = picture_paths(request.plot, inputs, in_folder=in_folder, for_moving=".png")
    annotated = picture_paths(request.annotate, inputs, in_folder=in_folder, for_moving=".mp4")
    outputs = [path for path in (request.csv, request.summary, *plots, *annotated) if path]
    read = (path for source in inputs for path in source.frames or (source.path,))
    check_outputs(outputs, read, force=request.force)
    _check_suffix("--plot", plots[0], _PLOT_SUFFIXES)
    _check_suffix(
        "--annotate", annotated[0], _PICTURE_SUFFIXES if inputs[0].kind == "image" else _VIDEO_SUFFIXES
    )
    _mention_others([source for source in found if source.kind == "other"])
    return [
        Job(
            source,
            request.model,
            request.options,
            request.cropped,
            columns,
            scratch / f"{index}.json" if request.json else None,
            scratch / f"{index}.csv" if request.csv else None,
            plots[index],
            annotated[index],
        )
        for index, source in enumerate(inputs)
    ]


def _check_suffix(flag: str, path: Path | None, suffixes: tuple[str, ...]) -> None:
    if path and path.suffix.lower() not in suffixes:
        raise InvalidRequestError(f"For this input, {flag} writes {', '.join(suffixes)}; not {path.suffix}.")


def _mention_others(others: list[Input]) -> None:
    if others:
        names = ", ".join(str(source.path) for source in others[:3])
        more = f" and {len(others) - 3} more" if len(others) > 3 else ""
        print(printable(f"Skipped, as neither image nor video: {names}{more}"), file=sys.stderr)


def _open_table(path: Path | None, header: tables.Row, stack: ExitStack) -> TextIO | None:
    if path is None:
        return None
    table = stack.enter_context(stack.enter_context(replacing(path)).open("w", encoding="utf-8", newline=""))
    table.write(csv_line(header))
    return table


def _report(job: Job, outcome: Outcome, frames: TextIO | None, summaries: TextIO | None) -> None:
    if job.json_part:
        _move(job.json_part, sys.stdout)
        print()
    else:
        print(*map(printable, outcome.lines), sep="\n")
    if job.csv_part and frames:
        _move(job.csv_part, frames)
    if summaries:
        summaries.writelines(map(csv_line, outcome.summary_rows))
    sys.stdout.flush()


def _report_failure(job: Job, outcome: Outcome) -> None:
    print(printable(f"{job.name}: {outcome.error}"), file=sys.stderr)
    if job.json_part and outcome.error:
        print(
            json.dumps(
                {"file": job.name, "error": {"code": outcome.error.code, "detail": str(outcome.error)}}
            )
        )


def _move(part: Path, target: TextIO) -> None:
    with part.open(encoding="utf-8", newline="") as text:
        shutil.copyfileobj(text, target)
    part.unlink()
