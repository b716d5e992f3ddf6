"""JSON for plain dataclasses, which are several times cheaper to build than validated models."""

from typing import Any, ClassVar, Self

from pydantic import TypeAdapter


class Jsonable:
    __slots__ = ()
    __dataclass_fields__: ClassVar[dict[str, Any]]

    def to_json(self) -> bytes:
        return _adapters[type(self)].dump_json(self)

    def to_dict(self) -> dict[str, Any]:
        return dict(_adapters[type(self)].dump_python(self, mode="json"))

    def fields(self) -> dict[str, Any]:
        """The fields as they are, to build a subclass from."""
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @classmethod
    def from_json(cls, text: bytes | str) -> Self:
        value: Self = _adapters[cls].validate_json(text)
        return value


class _Adapters(dict[type, TypeAdapter[Any]]):
    def __missing__(self, kind: type) -> TypeAdapter[Any]:
        return self.setdefault(kind, TypeAdapter(kind))


_adapters = _Adapters()
