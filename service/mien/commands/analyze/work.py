"""Analyses one input in one pass. Frame results go to files as they come, so memory stays flat."""

import functools
import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import TextIO

from mien.columns import RowReader, table_ms
from mien.commands.analyze.annotate import Portrait, VideoWriter, draw
from mien.commands.analyze.clips import baseline_clip
from mien.commands.analyze.inputs import LazyPicture
from mien.commands.analyze.printout import describe_sequence, describe_still
from mien.commands.analyze.task import Failure, Outcome, ResultStream, Task
from mien.commands.workers import OnProgress
from mien.core.results import FaceSummary, FrameResult, Summary
from mien.errors import (
    DamagedModelError,
    ForbiddenError,
    MienError,
    ModelChangedError,
    ModelNotFoundError,
    OverloadedError,
    UnauthorizedError,
    UnreachableError,
    is_out_of_room,
)
from mien.media.sources import colour_picture
from mien.reports.csv_text import csv_cells
from mien.reports.study.overview import OverviewBuilder
from mien.reports.study.summary import Summariser
from mien.reports.study.windows import Extent
from mien.reports.video_json import VideoJson

_NOT_THE_INPUTS_FAULT = (
    DamagedModelError,
    ForbiddenError,
    ModelChangedError,
    ModelNotFoundError,
    OverloadedError,
    UnauthorizedError,
    UnreachableError,
)


def run_task(task: Task, progress: OnProgress) -> Outcome:
    """A fault of the input becomes the outcome. Any other is raised, so that the run stops and can go on."""
    try:
        return task.settings.engine.with_model(task.settings.model, lambda: _analyse(task, progress))
    except (MienError, OSError) as error:
        if isinstance(error, _NOT_THE_INPUTS_FAULT) or is_out_of_room(error):
            raise
        return Outcome(failure=Failure.of(error))


def saved_frames(task: Task) -> Iterator[tuple[float, str]]:
    """The time and the own cells, as CSV, of each row that a finished task has for the frame table."""
    with task.part("frames").open(encoding="utf-8") as part:
        yield from map(json.loads, part)


def _save_frame(part: TextIO, reader: RowReader, name: str, result: FrameResult, _: LazyPicture) -> None:
    for row in reader.rows(name, result):
        print(json.dumps([table_ms(result.timestamp_ms), csv_cells(row)]), file=part)


def _analyse(task: Task, progress: OnProgress) -> Outcome:
    if task.baseline_window:
        clip = baseline_clip(task.source, task.options, task.baseline_window)
        task = replace(task, baseline=clip, rest=task.settings.engine.resting_face(clip))
    with ExitStack() as files:
        if task.source.kind == "still":
            result = task.settings.engine.still(task)
            stream, lines = _as_stream(task, result), describe_still(task.name, result)
        else:
            stream, lines = files.enter_context(task.settings.engine.play(task)), []
        writers, stated = _Writers(task, files), stream.stated
        for result, picture in stream.frames:
            writers.add(result, picture)
            if stated:
                progress((result.timestamp_ms - stated.start_ms) / (stated.end_ms - stated.start_ms))
        summary = stream.summary()
        return writers.finish(summary, stated, lines or describe_sequence(task.name, summary))


def _as_stream(task: Task, still: FrameResult) -> ResultStream:
    """A still as a recording of one frame, so that every output serves both."""
    faces = [
        FaceSummary(face.id, face.posterior, face.verdict, face.time_ms, episodes=[], seat=face.id)
        for face in still.faces
    ]
    summary = Summary(1, still.verdict, faces, episodes_omitted=0, faces_omitted=0, options=task.options)
    return ResultStream(iter([(still, functools.partial(colour_picture, task.source.path))]), lambda: summary)


class _Writers:
    """Hands each frame to whatever was asked for."""

    def __init__(self, task: Task, files: ExitStack) -> None:
        self._task, settings = task, task.settings
        self._consumers: list[Callable[[FrameResult, LazyPicture], object]] = []
        self._document = self._write_json(files) if settings.wants_json else None
        if settings.wants_frames:
            table = files.enter_context(task.part("frames").open("w", encoding="utf-8"))
            self._consumers.append(
                functools.partial(_save_frame, table, RowReader(settings.tables.columns), task.name)
            )
        self._overview = None
        if settings.wants_overview:
            self._overview = OverviewBuilder(
                settings.tables.columns, task.windows, settings.options.sample_fps
            )
        self._summariser = None
        if settings.wants_summary:
            self._summariser = summariser = Summariser(
                settings.tables, settings.options, task.windows, self._overview
            )
            self._consumers.append(lambda result, _: summariser.add(result))
        self._portrait, self._plotted = Portrait(), list[FrameResult]()
        if settings.wants_portrait:
            self._consumers.append(self._portrait.offer)
        if task.plot:
            self._consumers.append(lambda result, _: self._plotted.append(result))
        if task.annotated:
            self._annotate(files)

    def add(self, result: FrameResult, picture: LazyPicture) -> None:
        for consume in self._consumers:
            consume(result, picture)

    def finish(self, summary: Summary, stated: Extent | None, lines: list[str]) -> Outcome:
        task, outcome = self._task, Outcome(lines)
        if self._document:
            self._document.finish(summary)
        if task.plot:
            from mien.reports.plot import save_plot  # matplotlib is an extra.

            save_plot(task.pictures()["plot"][0], task.name, self._plotted)
        if self._summariser:
            outcome.summary = self._summariser.finish(summary, stated.end_ms if stated else None)
            if self._overview:
                outcome.overview = self._overview.finish(outcome.summary.extent, self._portrait.base64)
        return outcome

    def _write_json(self, files: ExitStack) -> VideoJson | None:
        file = files.enter_context(self._task.part("json").open("wb"))
        opening = f'{{"file":{json.dumps(self._task.name)},'.encode()
        if self._task.source.kind == "still":
            self._consumers.append(
                lambda result, _: file.write(opening + result.to_json().removeprefix(b"{"))
            )
            return None
        document = VideoJson(file, opening)
        self._consumers.append(lambda result, _: document.add([result.to_json()]))
        return document

    def _annotate(self, files: ExitStack) -> None:
        part, _ = self._task.pictures()["annotated"]
        if self._task.source.kind == "still":
            self._consumers.append(lambda result, picture: draw(picture(), result).save(part))
        else:
            video = files.enter_context(closing(VideoWriter(part)))
            self._consumers.append(
                lambda result, picture: video.write(draw(picture(), result), result.timestamp_ms)
            )
