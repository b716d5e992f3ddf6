"""Analyses one input in one pass. Its rows go to files of its own, so memory stays flat."""

import functools
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path

from PIL import Image, ImageOps

from mien.analyzer import Analyzer
from mien.batch import tables
from mien.batch.inputs import Input
from mien.batch.readable import describe_sequence, describe_still
from mien.columns import Column, RowReader
from mien.errors import MienError
from mien.media.frame_files import FrameFiles
from mien.options import VideoOptions
from mien.output.csv_text import csv_line
from mien.output.files import replacing
from mien.output.video_json import VideoJson
from mien.results import FaceSummary, FrameResult, Summary
from mien.text import as_typed
from mien.videos import VideoAnalysis

Progress = Callable[[float], None]
"""Told what fraction of an input is done."""

_Picture = Callable[[], Image.Image]
analyzer_for = functools.cache(Analyzer)


@dataclass(frozen=True)
class Job:
    source: Input
    model: str
    options: VideoOptions
    cropped: bool
    columns: list[Column]
    json_part: Path | None
    csv_part: Path | None
    plot: Path | None
    annotated: Path | None

    @property
    def name(self) -> str:
        """The input's path as text that any encoder takes, whatever bytes the file system holds."""
        return as_typed(str(self.source.path))


@dataclass
class Outcome:
    lines: list[str] = field(default_factory=list)
    summary_rows: list[tables.Row] = field(default_factory=list)
    error: MienError | None = None


def run_job(job: Job, progress: Progress = lambda _: None) -> Outcome:
    try:
        return _still(job) if job.source.kind == "image" else _moving(job, progress)
    except MienError as error:
        return Outcome(error=error)
    except OSError as error:
        return Outcome(error=MienError(f"{error.strerror or error}."))


def _still(job: Job) -> Outcome:
    result = analyzer_for(job.model).image(
        job.source.path,
        cropped=job.cropped,
        max_faces=job.options.max_faces,
        actions=job.options.actions,
        points=job.options.points,
    )
    with ExitStack() as files:
        _row_writer(job, files)(result)
    if job.json_part:
        job.json_part.write_bytes(_opening(job) + result.to_json().removeprefix(b"{"))
    if job.annotated:
        from mien.batch.annotate import draw

        with replacing(job.annotated) as draft:
            draw(_in_colour(job.source.path), result).save(draft)
    _plot(job, [result])
    faces = [
        FaceSummary(face.id, face.posterior, face.verdict, dict.fromkeys(face.posterior, 0), [])
        for face in result.faces
    ]
    rows = tables.summary_rows(job.name, Summary(1, result.verdict, faces, 0, 0, job.options))
    return Outcome(describe_still(job.name, result), list(rows))


def _moving(job: Job, progress: Progress) -> Outcome:
    analyzer = analyzer_for(job.model)
    with ExitStack() as files:
        if job.source.kind == "sequence":
            options = job.options.model_copy(update={"model": analyzer.model_name})
            analysis = VideoAnalysis(analyzer.model, FrameFiles(job.source.frames, options.fps), options)
        else:
            choices = job.options.model_dump(exclude={"model"})
            analysis = files.enter_context(analyzer.open_video(job.source.path, **choices))

        def frames() -> Iterator[tuple[FrameResult, _Picture]]:
            for frame, result in analysis.with_frames():
                progress(result.timestamp_ms / 1000 / (analysis.video.duration_s or float("inf")))
                yield result, functools.partial(analysis.video.in_colour, frame)

        summary = _record(job, frames(), analysis.summary, files)
    return Outcome(describe_sequence(job.name, summary), list(tables.summary_rows(job.name, summary)))


def _record(
    job: Job,
    frames: Iterable[tuple[FrameResult, _Picture]],
    summarize: Callable[[], Summary],
    files: ExitStack,
) -> Summary:
    write_rows, annotate = _row_writer(job, files), _annotator(job, files)
    document = (
        VideoJson(files.enter_context(job.json_part.open("wb")), _opening(job)) if job.json_part else None
    )
    plotted = []
    for result, picture in frames:
        write_rows(result)
        annotate(result, picture)
        if document:
            document.add([result.to_json()])
        if job.plot:
            plotted.append(result)
    summary = summarize()
    if document:
        document.finish(summary)
    _plot(job, plotted)
    return summary


def _row_writer(job: Job, files: ExitStack) -> Callable[[FrameResult], None]:
    if job.csv_part is None:
        return lambda _: None
    table = files.enter_context(job.csv_part.open("w", encoding="utf-8", newline=""))
    reader, name = RowReader(job.columns), job.name
    return lambda result: table.writelines(map(csv_line, reader.rows(name, result)))


def _annotator(job: Job, files: ExitStack) -> Callable[[FrameResult, _Picture], None]:
    if job.annotated is None:
        return lambda *_: None
    from mien.batch.annotate import VideoWriter, draw

    writer = files.enter_context(closing(VideoWriter(files.enter_context(replacing(job.annotated)))))
    return lambda result, picture: writer.write(draw(picture(), result), result.timestamp_ms)


def _plot(job: Job, results: list[FrameResult]) -> None:
    if job.plot:
        from mien.batch.plot import save_plot

        with replacing(job.plot) as draft:
            save_plot(draft, job.name, results)


def _in_colour(path: Path) -> Image.Image:
    with Image.open(path) as image:
        return ImageOps.exif_transpose(image).convert("RGB")


def _opening(job: Job) -> bytes:
    return f'{{"file":{json.dumps(job.name)},'.encode()
