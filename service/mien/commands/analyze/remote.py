"""The engine that has a server read the faces."""

import functools
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from mien.client import Client, RemoteJob
from mien.client.urls import checked_url
from mien.commands.analyze.clips import write_lossless_video
from mien.commands.analyze.inputs import open_footage, with_pictures
from mien.commands.analyze.local import LocalEngine
from mien.commands.analyze.task import ResultStream, Task
from mien.core.results import FrameResult, ModelInfo
from mien.core.temporal.baseline import RestingFace
from mien.errors import (
    MienError,
    ModelChangedError,
    ModelNotFoundError,
    UnauthorizedError,
    UnreachableError,
)
from mien.media.frame_files import USUAL_FPS

_UPLOADS = 8
"""As many videos as one worker of a server receives at once by default, so even the smallest refuses none."""


@dataclass(frozen=True)
class ServerEngine:
    url: str
    model: str

    def __post_init__(self) -> None:
        checked_url(self.url, "--server", ("http", "https"))

    @property
    def usual_workers(self) -> int:
        return _UPLOADS

    def describe(self) -> ModelInfo:
        try:
            models = {model.name: model for model in _client(self).models()}
        except UnauthorizedError:
            raise UnauthorizedError(
                "The server wants a key. Put one that it knows in MIEN_API_KEY."
            ) from None
        if self.model not in models:
            raise ModelNotFoundError(f"The server has no model {self.model!r}. It has {', '.join(models)}.")
        return models[self.model]

    def resting_face(self, file: Path | bytes) -> RestingFace:
        """Only checks the baseline early, which any model can do. The server gets the file itself."""
        return LocalEngine("default").resting_face(file)

    def still(self, task: Task) -> FrameResult:
        return _client(self).image(task.source.path, baseline_from=task.baseline, **task.still_choices)

    @contextmanager
    def play(self, task: Task) -> Iterator[ResultStream]:
        options = task.options
        # Unless it was given, `max_faces` is as many as this server follows.
        choices = options.model_dump(exclude={"model"}, exclude_unset=True)
        with ExitStack() as opened:
            footage, stated = opened.enter_context(open_footage(task.source, options.fps))
            video: Path | IO[bytes] = task.source.path
            if task.source.kind == "sequence":
                video = opened.enter_context(tempfile.TemporaryFile())
                write_lossless_video(
                    (footage.upright(frame) for _, frame in footage.frames()), options.fps or USUAL_FPS, video
                )
            job = _client(self).submit_job(video, baseline_from=task.baseline, **choices)
            opened.push(functools.partial(_erase, job))
            results = opened.enter_context(closing(job.results()))
            frames = opened.enter_context(with_pictures(results, task.source, options.fps))
            yield ResultStream(frames, job.wait, stated)

    def with_model[Result](self, model: ModelInfo, work: Callable[[], Result]) -> Result:
        result = work()
        if self.describe().version != model.version:
            raise ModelChangedError(f"The server's model {self.model} changed during the run. Run it again.")
        return result


def _erase(job: RemoteJob, _: object, error: BaseException | None, __: object) -> None:
    """Also cancels it. If the server cannot be told, the results expire by themselves."""
    if not isinstance(error, UnreachableError):
        with suppress(MienError):
            job.delete()


@functools.cache
def _client(engine: ServerEngine) -> Client:
    return Client(engine.url, api_key=os.environ.get("MIEN_API_KEY"), model=engine.model)
