"""A session as it is stored."""

import json
from collections.abc import Callable
from dataclasses import dataclass

from pydantic import ValidationError

from mien.core.jsonable import Jsonable
from mien.core.options import SessionOptions
from mien.core.pipeline.sequence import State
from mien.serving.sessions.migrations import MIGRATIONS
from mien.serving.stores.store import from_later_release

FORMAT_VERSION = 4
"""A new field with a default needs no new version. Any other change does, with a step in `migrations`."""
_OPENING = b'{"format_version":%d,' % FORMAT_VERSION


@dataclass(slots=True)
class Record(Jsonable):
    format_version: int
    options: SessionOptions
    model_version: str
    state: State

    @classmethod
    def read(cls, stored: bytes, labels_of: Callable[[str], tuple[str, ...]]) -> Record:
        """A record of this or any earlier format. `labels_of` gives the labels of a model by its name."""
        try:
            if stored.startswith(_OPENING):
                return cls.from_json(stored)
            record = json.loads(stored)
            while record["format_version"] != FORMAT_VERSION:
                record = MIGRATIONS[record["format_version"]](record, labels_of(record["options"]["model"]))
            return cls.from_json(json.dumps(record))
        except ValidationError, LookupError, TypeError, ValueError:
            raise from_later_release() from None
