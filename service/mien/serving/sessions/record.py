"""A session as it is stored."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field

from pydantic import ValidationError

from mien.core.jsonable import Jsonable
from mien.core.options import ServedOptions
from mien.core.pipeline.sequence import State
from mien.core.results import Event
from mien.errors import LaterFormatError
from mien.serving.sessions.logs import LOGS_FORMAT, LogLengths
from mien.serving.sessions.migrations import MIGRATIONS
from mien.serving.stores.store import damaged

FORMAT_VERSION = 4
"""A new field with a default needs no new version. Any other change does, with a step in `migrations`."""


@dataclass(slots=True)
class Record(Jsonable):
    format_version: int
    options: ServedOptions
    model_version: str
    state: State
    tenant: str | None = None
    """None if the release that made it knew no tenants."""
    created_ms: float = 0.0
    grace_ms: int = 0
    """How much longer than the session the store keeps it, so that what is under way can still be ended."""
    logs: LogLengths = field(default_factory=LogLengths)
    is_fed_by_token: bool = False
    untold: list[Event] = field(default_factory=list)
    """What has ended unknown to the sender of frames. Its next frame's result says so."""

    @classmethod
    def read(cls, stored: bytes, labels_of: Callable[[str], tuple[str, ...]]) -> Record:
        """A record of this or any earlier format. `labels_of` gives the labels of a model by its name."""
        try:
            record = cls.from_json(stored if is_current(stored) else _migrated(stored, labels_of))
        except ValidationError, LookupError, TypeError, ValueError:
            raise damaged() from None
        if record.logs.format_version > LOGS_FORMAT:
            raise from_later_release()
        return record


def is_current(stored: bytes) -> bool:
    return stored.startswith(b'{"format_version":%d,' % FORMAT_VERSION)


def from_later_release() -> LaterFormatError:
    return LaterFormatError("A later release of mien wrote this. Try again, to reach a newer worker.")


def _migrated(stored: bytes, labels_of: Callable[[str], tuple[str, ...]]) -> str:
    record = json.loads(stored)
    if record["format_version"] > FORMAT_VERSION:
        raise from_later_release()
    while record["format_version"] != FORMAT_VERSION:
        record = MIGRATIONS[record["format_version"]](record, labels_of)
    return json.dumps(record)
