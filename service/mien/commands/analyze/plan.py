"""Turns a request into tasks, and names the files that they read and write."""

import importlib.util
import os
from dataclasses import dataclass, replace
from pathlib import Path

from mien.columns import frame_columns
from mien.commands.analyze.inputs import Input, find_inputs, named_input
from mien.commands.analyze.local import LocalEngine
from mien.commands.analyze.task import Engine, RunSettings, Task
from mien.commands.terminal import say
from mien.core.options import VideoOptions
from mien.core.text import as_typed
from mien.errors import InvalidRequestError
from mien.reports.study.design import Design, DesignRow, read_design
from mien.reports.study.tables import Tables

_PLOT_SUFFIXES = (".png", ".svg", ".pdf", ".jpg")
_PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp")
_VIDEO_SUFFIXES = (".mp4", ".mov", ".mkv", ".webm")
_NAMED_OTHERS = 3


@dataclass(frozen=True, kw_only=True)
class AnalyzeRequest:
    """What `mien analyze` was asked to do. Each field is the flag of that name."""

    paths: list[Path]
    design: Path | None
    model: str
    server: str | None
    jobs: int | None
    options: VideoOptions
    baseline_from: Path | None
    sequence: bool
    cropped: bool
    json: bool
    csv: Path | None
    summary: Path | None
    episodes: Path | None
    report: Path | None
    report_faces: bool
    plot: Path | None
    annotate: Path | None
    force: bool

    @property
    def report_page(self) -> Path | None:
        if self.report is None or (self.report.suffix == ".html" and not self.report.is_dir()):
            return self.report
        return self.report / "index.html"


@dataclass(frozen=True)
class RunPlan:
    settings: RunSettings
    tasks: list[Task]
    design: Design | None
    inputs: list[Path]
    """Every file that is read."""
    outputs: list[Path]


def plan(request: AnalyzeRequest) -> RunPlan:
    _check_flags(request)
    design = read_design(request.design) if request.design else None
    settings = _settings(request, design)
    tasks = _tasks_of_design(request, settings, design) if design else _tasks_of_paths(request, settings)
    tasks = _with_pictures(request, tasks) if tasks else []
    pictures = [path for task in tasks for path in (task.annotated, task.plot)]
    named = (request.summary, request.csv, request.episodes, request.report_page, *pictures)
    outputs = [path for path in named if path]
    read = [request.design, *(path for task in tasks for path in (*task.source.files, task.baseline_file))]
    return RunPlan(settings, tasks, design, [path for path in read if path], outputs)


def _check_flags(request: AnalyzeRequest) -> None:
    if request.plot and not importlib.util.find_spec("matplotlib"):
        raise InvalidRequestError("--plot needs matplotlib. Install mien with its `train` extra.")
    if request.report_faces and not request.report:
        raise InvalidRequestError("--report-faces puts faces in the report. Add --report FOLDER.")


def _settings(request: AnalyzeRequest, design: Design | None) -> RunSettings:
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
    return RunSettings(
        engine=engine,
        model=model,
        options=options,
        cropped=request.cropped,
        tables=Tables(model.labels, columns, options.gesture_names),
        wants_json=request.json,
        wants_frames=bool(request.csv),
        wants_summary=bool(design or request.summary or request.episodes or request.report),
        wants_overview=bool(request.report),
        wants_portrait=request.report_faces,
    )


def _tasks_of_paths(request: AnalyzeRequest, settings: RunSettings) -> list[Task]:
    found = find_inputs(request.paths, sequence=request.sequence)
    inputs = [source for source in found if source.kind != "other"]
    if not inputs:
        raise InvalidRequestError("There are no images or videos there.")
    _mention_others([source for source in found if source.kind == "other"])
    return [
        Task(
            settings=settings,
            source=source,
            name=as_typed(str(source.path)),
            baseline=request.baseline_from,
        )
        for source in inputs
    ]


def _tasks_of_design(request: AnalyzeRequest, settings: RunSettings, design: Design) -> list[Task]:
    """Rows that share a file, an area and a baseline share a task."""
    groups: dict[object, list[DesignRow]] = {}
    for row in design.rows:
        baseline = row.baseline or request.baseline_from
        key = row.path.resolve(), row.area, row.baseline_window or (baseline and baseline.resolve())
        groups.setdefault(key, []).append(row)
    return [
        Task(
            settings=settings,
            source=named_input(rows[0].path),
            name=rows[0].name,
            rows=tuple(rows),
            baseline=None if rows[0].baseline_window else rows[0].baseline or request.baseline_from,
            area=rows[0].area,
            baseline_window=rows[0].baseline_window,
        )
        for rows in groups.values()
    ]


def _with_pictures(request: AnalyzeRequest, tasks: list[Task]) -> list[Task]:
    inputs = [task.source for task in tasks]
    in_folder = len(inputs) > 1 or inputs[0].path not in request.paths
    plots = _picture_paths(request.plot, inputs, in_folder=in_folder, for_moving=".png")
    annotated = _picture_paths(request.annotate, inputs, in_folder=in_folder, for_moving=".mp4")
    _check_suffix("--plot", plots[0], _PLOT_SUFFIXES)
    _check_suffix(
        "--annotate", annotated[0], _PICTURE_SUFFIXES if inputs[0].kind == "still" else _VIDEO_SUFFIXES
    )
    return [replace(task, plot=plots[index], annotated=annotated[index]) for index, task in enumerate(tasks)]


def _check_suffix(flag: str, path: Path | None, suffixes: tuple[str, ...]) -> None:
    if path and path.suffix.lower() not in suffixes:
        raise InvalidRequestError(f"For this input, {flag} writes {', '.join(suffixes)}; not {path.suffix}.")


def _mention_others(others: list[Input]) -> None:
    if others:
        names = ", ".join(str(source.path) for source in others[:_NAMED_OTHERS])
        more = f" and {len(others) - _NAMED_OTHERS} more" if len(others) > _NAMED_OTHERS else ""
        say([f"Skipped, as neither image nor video: {names}{more}"], error=True)


def _picture_paths(
    target: Path | None, inputs: list[Input], *, in_folder: bool, for_moving: str
) -> list[Path | None]:
    """One path for each input: `target` itself, or files in it that are named after the inputs."""
    if target is None or not (in_folder or target.is_dir() or not target.suffix):
        return [target] * len(inputs)
    if target.is_file():
        raise InvalidRequestError(f"{target} is a file. With several inputs, name a folder.")
    paths: list[Path | None] = []
    taken: set[str] = set()
    for source in inputs:
        stem = Path(os.path.normpath(source.path.absolute())).stem
        suffix = ".png" if source.kind == "still" else for_moving
        name, copy = stem + suffix, 1
        while name.casefold() in taken:
            copy += 1
            name = f"{stem}-{copy}{suffix}"
        taken.add(name.casefold())
        paths.append(target / name)
    return paths
