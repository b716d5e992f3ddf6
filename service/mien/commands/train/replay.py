"""Recorded frames, put through the served pipeline with a model that they were not recorded for."""

from collections.abc import Iterable

from mien.commands.train.recording import RecordedFrame
from mien.core.labels import NEUTRAL
from mien.core.model import Model
from mien.core.options import SessionOptions, StillChoices
from mien.core.pipeline.clock import Timing
from mien.core.pipeline.sequence import Sequence
from mien.core.pipeline.still import report_still
from mien.core.results import FrameResult

_STILL = StillChoices(actions=False)


def replay(
    model: Model, frames: Iterable[RecordedFrame], sequence: Sequence | None = None
) -> list[FrameResult]:
    """What a session with default options answers to these frames."""
    sequence = sequence or Sequence(model, SessionOptions(actions=False))
    return [sequence.apply(frame.observed, Timing(timestamp_ms=frame.timestamp_ms)) for frame in frames]


def label_still(model: Model, frame: RecordedFrame) -> str:
    return report_still(model, frame.observed, _STILL).faces[0].label


def label_expression(model: Model, apex: RecordedFrame, rest: RecordedFrame | None) -> str:
    """The likeliest label other than neutral, with `rest` as the baseline if it is given."""
    embedding = model.project(apex.features)
    if rest:
        embedding = model.relative_to(embedding, model.project(rest.features).tolist())
    shares = model.gallery.neighbourhood(embedding, model.settings.k)
    shares[model.neutral] = 0
    # With only neutral neighbours no expression has been recognised, and none is guessed.
    return model.labels[int(shares.argmax())] if shares.any() else NEUTRAL
