"""The engine that reads faces on this machine."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from mien.analyzer import Analyzer
from mien.commands.analyze.inputs import open_footage, with_pictures
from mien.commands.analyze.task import ResultStream, Task
from mien.core.catalog import describe_model
from mien.core.results import FrameResult, ModelInfo
from mien.core.temporal.baseline import RestingFace
from mien.errors import ModelChangedError
from mien.media.analysis import VideoAnalysis

_analyzer = functools.cache(Analyzer)


@dataclass(frozen=True)
class LocalEngine:
    model: str

    @property
    def usual_workers(self) -> int:
        from joblib import cpu_count  # It takes a while to load, and one input does not need it.

        return int(cpu_count())

    def describe(self) -> ModelInfo:
        analyzer = _analyzer(self.model)
        return describe_model(analyzer.model_name, analyzer.model)

    def resting_face(self, file: Path | bytes) -> RestingFace:
        return _analyzer(self.model).resting_face(file)

    def still(self, task: Task) -> FrameResult:
        return _analyzer(self.model).image(task.source.path, baseline_from=task.rest, **task.still_choices)

    @contextmanager
    def play(self, task: Task) -> Iterator[ResultStream]:
        options = task.options
        with open_footage(task.source, options.fps) as (footage, stated):
            analysis = VideoAnalysis(_analyzer(self.model).model, footage, options, task.rest)
            with with_pictures(analysis, task.source, options.fps) as frames:
                yield ResultStream(frames, analysis.summary, stated)

    def with_model[Result](self, model: ModelInfo, work: Callable[[], Result]) -> Result:
        if _analyzer(self.model).model.version != model.version:
            raise ModelChangedError(f"The model {self.model} was replaced during the run. Run it again.")
        return work()
