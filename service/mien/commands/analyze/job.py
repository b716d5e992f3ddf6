"""One input's share of a run, and what comes of it."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from mien.commands.analyze.inputs import Input, Picture
from mien.core.jsonable import Jsonable
from mien.core.options import StillChoices, VideoOptions
from mien.core.results import FrameResult, ModelInfo, Summary
from mien.core.temporal.baseline import RestingFace
from mien.core.text import as_typed
from mien.errors import MienError
from mien.reports.study.overview import Overview
from mien.reports.study.tables import Tables
from mien.reports.study.windows import Extent, Window


@dataclass(frozen=True)
class Playback:
    frames: Iterator[tuple[FrameResult, Picture]]
    summary: Callable[[], Summary]
    """For when the frames are through."""
    stated: Extent | None = None


class Engine(Protocol):
    """Where the faces are read: in this process, or on a server."""

    @property
    def usual_workers(self) -> int: ...

    def describe(self) -> ModelInfo: ...

    def resting_face(self, file: Path | bytes) -> RestingFace: ...

    def still(self, job: Job) -> FrameResult: ...

    def play(self, job: Job) -> AbstractContextManager[Playback]: ...

    def with_model[Result](self, model: ModelInfo, work: Callable[[], Result]) -> Result:
        """The result of work that this very model did, or else an error."""


@dataclass(frozen=True, kw_only=True)
class Task:
    """What is the same for every job of a run."""

    engine: Engine
    model: ModelInfo
    options: VideoOptions
    cropped: bool
    tables: Tables
    wants_json: bool
    wants_frames: bool
    wants_tally: bool
    wants_overview: bool
    wants_portrait: bool


@dataclass(frozen=True, kw_only=True)
class Job:
    task: Task
    source: Input
    name: str
    """For the tables and messages."""
    windows: tuple[Window, ...]
    baseline: Path | bytes | None
    """A file, or a short video that was cut from the recording."""
    area: str | None = None
    """A design's, in place of the task's."""
    rest_window: Window | None = None
    """Where in the recording its baseline is to be cut."""
    plot: Path | None = None
    annotated: Path | None = None
    rest: RestingFace | None = None
    """The baseline, once it has been read."""
    stem: Path = Path()
    """What the names of its parts begin with, once it has a place among the checkpoints."""

    @property
    def options(self) -> VideoOptions:
        return self.task.options.model_copy(update={"area": self.area}) if self.area else self.task.options

    @property
    def still_choices(self) -> dict[str, Any]:
        """The keyword arguments of `image`."""
        return self.options.model_dump(include=set(StillChoices.model_fields)) | {
            "cropped": self.task.cropped
        }

    @property
    def baseline_file(self) -> Path | None:
        return self.baseline if isinstance(self.baseline, Path) else None

    def part(self, name: str) -> Path:
        return self.stem.with_name(f"{self.stem.name}.{name}")

    def pictures(self) -> dict[str, tuple[Path, Path]]:
        """For each that is wanted, its part and its final place."""
        wanted = {"plot": self.plot, "annotated": self.annotated}
        return {kind: (self.part(kind + path.suffix), path) for kind, path in wanted.items() if path}


@dataclass(frozen=True)
class Failure:
    code: str
    detail: str

    @classmethod
    def of(cls, error: MienError | OSError) -> Failure:
        if isinstance(error, MienError):
            return cls(error.code, as_typed(str(error)))
        return cls(MienError.code, f"{error.strerror or error}.")


@dataclass
class Outcome(Jsonable):
    """All but what grows with the input's length, which is in its parts. Windows are known by their `row`."""

    lines: list[str] = field(default_factory=list)
    summary: dict[int, str] = field(default_factory=dict)
    """Each window's rows, as CSV."""
    problems: dict[int, str] = field(default_factory=dict)
    overview: Overview | None = None
    failure: Failure | None = None
