"""Recorded frames, put through the served pipeline with a model that they were not recorded for."""

from collections.abc import Iterable

from mien.labels import NEUTRAL
from mien.model import Model
from mien.options import SessionOptions, Stamp
from mien.pipeline.reading import read_still
from mien.results import FrameResult
from mien.sessions.record import Arrival, Record
from mien.training.recording import Frame


def replay(model: Model, frames: Iterable[Frame], record: Record | None = None) -> list[FrameResult]:
    """What a session with default options answers to these frames."""
    record = record or Record(SessionOptions(), model.version)
    return [
        record.apply(
            model,
            frame.seen_as(model.project(frame.features)) if frame.sighting.observations else frame.sighting,
            Arrival(Stamp(timestamp_ms=frame.timestamp_ms)),
        )
        for frame in frames
    ]


def label_still(model: Model, frame: Frame) -> str:
    return model.labels[read_still(model, model.project(frame.features)).label]


def label_expression(model: Model, apex: Frame, rest: Frame | None) -> str:
    """The likeliest label other than neutral, with `rest` as the baseline if it is given."""
    embedding = model.project(apex.features)
    if rest:
        embedding = model.relative_to(embedding, model.project(rest.features).tolist())
    shares = model.gallery.neighbourhood(embedding, model.settings.k)
    shares[model.neutral] = 0
    # With only neutral neighbours no expression has been recognised, and none is guessed.
    return model.labels[int(shares.argmax())] if shares.any() else NEUTRAL
