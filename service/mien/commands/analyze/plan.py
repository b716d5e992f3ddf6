"""From a request to its jobs. Whatever can be refused without reading a recording is refused here."""

import importlib.util
from dataclasses import dataclass, replace
from pathlib import Path

from mien.columns import frame_columns
from mien.commands.analyze.inputs import Input, find_inputs, named_input
from mien.commands.analyze.job import Engine, Job, Task
from mien.commands.analyze.local import LocalEngine
from mien.commands.analyze.outputs import picture_paths
from mien.commands.analyze.request import Request
from mien.commands.output_files import check_outputs
from mien.commands.terminal import say
from mien.core.text import as_typed
from mien.errors import InvalidRequestError
from mien.reports.study.design import Design, DesignRow, read_design
from mien.reports.study.tables import Tables
from mien.reports.study.windows import Window

_PLOT_SUFFIXES = (".png", ".svg", ".pdf", ".jpg")
_PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp")
_VIDEO_SUFFIXES = (".mp4", ".mov", ".mkv", ".webm")
_NAMED_OTHERS = 3


@dataclass(frozen=True)
class Plan:
    task: Task
    jobs: list[Job]
    design: Design | None
    outputs: list[Path]


def plan(request: Request) -> Plan:
    _check_flags(request)
    design = read_design(request.design) if request.design else None
    task = _task(request, design)
    jobs = _jobs_of_design(request, task, design) if design else _jobs_of_paths(request, task)
    jobs = _with_pictures(request, jobs) if jobs else []
    pictures = [path for job in jobs for path in (job.annotated, job.plot)]
    named = (request.summary, request.csv, request.episodes, request.report_page, *pictures)
    outputs = [path for path in named if path]
    read = (path for job in jobs for path in (*job.source.files, job.baseline_file, request.design) if path)
    check_outputs(outputs, read, force=request.force)
    return Plan(task, jobs, design, outputs)


def _check_flags(request: Request) -> None:
    if request.plot and not importlib.util.find_spec("matplotlib"):
        raise InvalidRequestError("--plot needs matplotlib. Install mien with its `train` extra.")
    if request.report_faces and not request.report:
        raise InvalidRequestError("--report-faces puts faces in the report. Add --report FOLDER.")


def _task(request: Request, design: Design | None) -> Task:
    engine: Engine = LocalEngine(request.model)
    if request.server:
        from mien.commands.analyze.remote import ServerEngine  # Only this needs the HTTP client loaded.

        engine = ServerEngine(request.server, request.model)
    model = engine.describe()
    changes: dict[str, object] = {"model": model.name}
    if design and "max_faces" not in request.options.model_fields_set:
        changes["max_faces"] = 1
    options = request.options.model_copy(update=changes)
    columns = frame_columns(model.labels, options.gesture_names, points=options.points)
    return Task(
        engine=engine,
        model=model,
        options=options,
        cropped=request.cropped,
        tables=Tables(model.labels, columns, options.gesture_names, design.headings if design else ()),
        wants_json=request.json,
        wants_frames=bool(request.csv),
        wants_tally=bool(design or request.summary or request.episodes or request.report),
        wants_overview=bool(request.report),
        wants_portrait=request.report_faces,
    )


def _jobs_of_paths(request: Request, task: Task) -> list[Job]:
    found = find_inputs(request.paths, sequence=request.sequence)
    inputs = [source for source in found if source.kind != "other"]
    if not inputs:
        raise InvalidRequestError("There are no images or videos there.")
    _mention_others([source for source in found if source.kind == "other"])
    return [
        Job(
            task=task,
            source=source,
            name=as_typed(str(source.path)),
            windows=(Window(row=row),),
            baseline=request.baseline_from,
        )
        for row, source in enumerate(inputs, start=1)
    ]


def _jobs_of_design(request: Request, task: Task, design: Design) -> list[Job]:
    """Rows that share a file, an area and a baseline share a job."""
    groups: dict[object, list[DesignRow]] = {}
    for row in design.rows:
        baseline = row.baseline or request.baseline_from
        key = row.path.resolve(), row.area, row.rest_window or (baseline and baseline.resolve())
        groups.setdefault(key, []).append(row)
    return [
        Job(
            task=task,
            source=named_input(rows[0].path),
            name=rows[0].name,
            windows=tuple(row.window for row in rows),
            baseline=None if rows[0].rest_window else rows[0].baseline or request.baseline_from,
            area=rows[0].area,
            rest_window=rows[0].rest_window,
        )
        for rows in groups.values()
    ]


def _with_pictures(request: Request, jobs: list[Job]) -> list[Job]:
    inputs = [job.source for job in jobs]
    in_folder = len(inputs) > 1 or inputs[0].path not in request.paths
    plots = picture_paths(request.plot, inputs, in_folder=in_folder, for_moving=".png")
    annotated = picture_paths(request.annotate, inputs, in_folder=in_folder, for_moving=".mp4")
    _check_suffix("--plot", plots[0], _PLOT_SUFFIXES)
    _check_suffix(
        "--annotate", annotated[0], _PICTURE_SUFFIXES if inputs[0].kind == "still" else _VIDEO_SUFFIXES
    )
    return [replace(job, plot=plots[index], annotated=annotated[index]) for index, job in enumerate(jobs)]


def _check_suffix(flag: str, path: Path | None, suffixes: tuple[str, ...]) -> None:
    if path and path.suffix.lower() not in suffixes:
        raise InvalidRequestError(f"For this input, {flag} writes {', '.join(suffixes)}; not {path.suffix}.")


def _mention_others(others: list[Input]) -> None:
    if others:
        names = ", ".join(str(source.path) for source in others[:_NAMED_OTHERS])
        more = f" and {len(others) - _NAMED_OTHERS} more" if len(others) > _NAMED_OTHERS else ""
        say([f"Skipped, as neither image nor video: {names}{more}"], error=True)
