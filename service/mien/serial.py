"""JSON for plain dataclasses, which are several times cheaper to build than validated models."""

import functools
from typing import Any, Self

from pydantic import TypeAdapter


class Serial:
    __slots__ = ()

    def to_json(self) -> bytes:
        return _adapter(self.__class__).dump_json(self)

    def to_dict(self) -> dict[str, Any]:
        return dict(_adapter(self.__class__).dump_python(self, mode="json"))

    @classmethod
    def from_json(cls, text: bytes | str) -> Self:
        value: Self = _adapter(cls).validate_json(text)
        return value


@functools.cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
