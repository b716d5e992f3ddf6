"""Analyses one input in one pass. Its rows go to files of its own, so memory stays flat."""

import functools
import json
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace

from mien.commands.analyze.annotate import Portrait, draw
from mien.commands.analyze.inputs import Picture
from mien.commands.analyze.job import Failure, Job, Outcome, Playback
from mien.commands.analyze.own_rest import resting_clip
from mien.commands.analyze.readable import describe_sequence, describe_still, describe_windows
from mien.commands.workers import Progress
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
from mien.reports.study.overview import Overviewer
from mien.reports.study.tables import FrameLines, episode_lines
from mien.reports.study.tally import Tally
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


def run_job(job: Job, progress: Progress) -> Outcome:
    """What every other job would fail on too is raised, so that the run stops and can go on later."""
    try:
        return job.task.engine.with_model(job.task.model, lambda: _analyse(job, progress))
    except (MienError, OSError) as error:
        if isinstance(error, _NOT_THE_INPUTS_FAULT) or is_out_of_room(error):
            raise
        return Outcome(failure=Failure.of(error))


def _analyse(job: Job, progress: Progress) -> Outcome:
    if job.rest_window:
        clip = resting_clip(job.source, job.options, job.rest_window)
        job = replace(job, baseline=clip, rest=job.task.engine.resting_face(clip))
    with ExitStack() as files:
        if job.source.kind == "still":
            result = job.task.engine.still(job)
            playback, lines = _as_playback(job, result), describe_still(job.name, result)
        else:
            playback, lines = files.enter_context(job.task.engine.play(job)), []
        outputs, stated = _Outputs(job, files), playback.stated
        for result, picture in playback.frames:
            outputs.add(result, picture)
            if stated:
                progress((result.timestamp_ms - stated.start_ms) / (stated.end_ms - stated.start_ms))
        summary = playback.summary()
        return outputs.finish(summary, stated, lines or describe_sequence(job.name, summary))


def _as_playback(job: Job, still: FrameResult) -> Playback:
    """A still as a recording of one frame, so that every output serves both."""
    faces = [
        FaceSummary(face.id, face.posterior, face.verdict, face.time_ms, episodes=[], seat=face.id)
        for face in still.faces
    ]
    summary = Summary(1, still.verdict, faces, episodes_omitted=0, faces_omitted=0, options=job.options)
    return Playback(iter([(still, functools.partial(colour_picture, job.source.path))]), lambda: summary)


class _Outputs:
    """Hands each frame to whatever was asked for."""

    def __init__(self, job: Job, files: ExitStack) -> None:
        self._job, task = job, job.task
        self._takers: list[Callable[[FrameResult, Picture], object]] = []
        self._document = self._write_json(files) if task.wants_json else None
        if task.wants_frames:
            table = files.enter_context(job.part("frames").open("w", encoding="utf-8", newline=""))
            lines = FrameLines(task.tables, job.name, job.windows)
            self._takers.append(lambda result, _: table.writelines(lines.of(result)))
        self._overviewer = (
            Overviewer(task.tables.columns, job.windows, task.options.sample_fps)
            if task.wants_overview
            else None
        )
        self._tally = self._count() if task.wants_tally else None
        self._portrait, self._plotted = Portrait(), list[FrameResult]()
        if task.wants_portrait:
            self._takers.append(self._portrait.offer)
        if job.plot:
            self._takers.append(lambda result, _: self._plotted.append(result))
        if job.annotated:
            self._annotate(files)

    def add(self, result: FrameResult, picture: Picture) -> None:
        for take in self._takers:
            take(result, picture)

    def finish(self, summary: Summary, stated: Extent | None, lines: list[str]) -> Outcome:
        job, outcome = self._job, Outcome(lines)
        if self._document:
            self._document.finish(summary)
        if job.plot:
            from mien.commands.analyze.plot import save_plot  # matplotlib is an extra.

            save_plot(job.pictures()["plot"][0], job.name, self._plotted)
        if self._tally is None:
            return outcome
        found = self._tally.findings(summary, stated.end_ms if stated else None)
        done = [(window, found.faces[window.row]) for window in job.windows if window.row in found.faces]
        for window, faces in done:
            rows = (job.task.tables.summary_line(job.name, window, face) for face in faces)
            outcome.summary[window.row] = "".join(rows)
        with job.part("episodes").open("w", encoding="utf-8", newline="") as table:
            table.writelines(episode_lines(job.name, job.windows, found.occurrences))
        mains = [(window, main) for window, (main, *_) in done]
        outcome.lines += describe_windows((window, main.label) for window, main in mains)
        outcome.problems = found.problems
        if self._overviewer:
            portrait = self._portrait.base64
            outcome.overview = self._overviewer.overview(found.extent, found.occurrences, mains, portrait)
        return outcome

    def _count(self) -> Tally:
        job, task = self._job, self._job.task
        tally = Tally(task.tables, task.options, job.windows, self._overviewer)
        self._takers.append(lambda result, _: tally.add(result))
        return tally

    def _write_json(self, files: ExitStack) -> VideoJson | None:
        file = files.enter_context(self._job.part("json").open("wb"))
        opening = f'{{"file":{json.dumps(self._job.name)},'.encode()
        if self._job.source.kind == "still":
            self._takers.append(lambda result, _: file.write(opening + result.to_json().removeprefix(b"{")))
            return None
        document = VideoJson(file, opening)
        self._takers.append(lambda result, _: document.add([result.to_json()]))
        return document

    def _annotate(self, files: ExitStack) -> None:
        part, _ = self._job.pictures()["annotated"]
        if self._job.source.kind == "still":
            self._takers.append(lambda result, picture: draw(picture(), result).save(part))
        else:
            from mien.commands.analyze.video_writer import VideoWriter  # Stills do not need FFmpeg loaded.

            video = files.enter_context(closing(VideoWriter(part)))
            self._takers.append(
                lambda result, picture: video.write(draw(picture(), result), result.timestamp_ms)
            )
