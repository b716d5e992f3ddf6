"""The work on one input, the engine that does it, and its outcome."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from mien.commands.analyze.inputs import Input, LazyPicture
from mien.core.jsonable import Jsonable
from mien.core.options import StillChoices, VideoOptions
from mien.core.results import FrameResult, ModelInfo, Summary
from mien.core.temporal.baseline import RestingFace
from mien.core.text import as_typed
from mien.errors import MienError
from mien.reports.study.design import DesignRow
from mien.reports.study.overview import Overview
from mien.reports.study.summary import RecordingSummary
from mien.reports.study.tables import Tables
from mien.reports.study.windows import Extent, Window


@dataclass(frozen=True)
class ResultStream:
    frames: Iterator[tuple[FrameResult, LazyPicture]]
    summary: Callable[[], Summary]
    """To be called after the last frame."""
    stated: Extent | None = None
    """The time that the file's header says it covers."""


class Engine(Protocol):
    """Where the faces are read: in this process, or on a server."""

    @property
    def usual_workers(self) -> int: ...

    def describe(self) -> ModelInfo: ...

    def resting_face(self, file: Path | bytes) -> RestingFace: ...

    def still(self, task: Task) -> FrameResult: ...

    def play(self, task: Task) -> AbstractContextManager[ResultStream]: ...

    def with_model[Result](self, model: ModelInfo, work: Callable[[], Result]) -> Result:
        """Runs `work`, and raises ModelChangedError if `model` has been replaced."""


@dataclass(frozen=True, kw_only=True)
class RunSettings:
    """What is the same for every task of a run."""

    engine: Engine
    model: ModelInfo
    options: VideoOptions
    cropped: bool
    tables: Tables
    wants_json: bool
    wants_frames: bool
    wants_summary: bool
    wants_overview: bool
    wants_portrait: bool


@dataclass(frozen=True, kw_only=True)
class Task:
    settings: RunSettings
    source: Input
    name: str
    """For the tables and messages."""
    rows: tuple[DesignRow, ...] = ()
    """The design's rows that it serves."""
    baseline: Path | bytes | None
    """A file, or a short video that was cut from the recording."""
    area: str | None = None
    """A design's, in place of the run's."""
    baseline_window: Window | None = None
    """Where in the recording its baseline is to be cut."""
    plot: Path | None = None
    annotated: Path | None = None
    rest: RestingFace | None = None
    """The baseline, once it has been read."""
    stem: Path = Path()
    """What the names of its parts begin with. `Checkpoints.place` sets it."""

    @property
    def windows(self) -> list[Window]:
        """Each once. Without a design, the whole recording."""
        return list(dict.fromkeys(row.window for row in self.rows)) or [Window()]

    @property
    def options(self) -> VideoOptions:
        options = self.settings.options
        return options.model_copy(update={"area": self.area}) if self.area else options

    @property
    def still_choices(self) -> dict[str, Any]:
        """The keyword arguments of `image`."""
        shared = self.options.model_dump(include=set(StillChoices.model_fields))
        return shared | {"cropped": self.settings.cropped}

    @property
    def baseline_file(self) -> Path | None:
        return self.baseline if isinstance(self.baseline, Path) else None

    def part(self, name: str) -> Path:
        """A file that holds one of its results until the run's outputs are written."""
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
    """A task's results, except for those in its parts. Neither holds any of the design's cells."""

    lines: list[str] = field(default_factory=list)
    """For the terminal."""
    summary: RecordingSummary | None = None
    overview: Overview | None = None
    failure: Failure | None = None
