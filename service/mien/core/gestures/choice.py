"""Reads and checks the option `gestures`: a list of preset names and definitions."""

import functools
import json
import re
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError, ValidationInfo, WrapValidator
from pydantic_core import PydanticCustomError

from mien.core.actions import ACTIONS
from mien.core.gestures.definitions import DEFAULT_HOLD_MS, Gesture, name_of
from mien.core.gestures.presets import PRESETS, PresetName

MAX_GESTURES = 32
"""A session's record holds its definitions, and is read and written for every frame."""
_ITEM = re.compile(r"(?P<json>[\[{])|[^,\s]+")
_LONGEST_QUOTE = 40


def _checked(given: Any, _: object, info: ValidationInfo) -> list[str | Gesture]:
    """In place of pydantic's own check, which would report each fault once for each kind of entry."""
    if info.mode == "json":
        if not isinstance(given, list):
            raise _refusal("give a list of preset names and definitions")
        entries = given
    else:
        parts = given if isinstance(given, list | tuple) else [given]
        entries = [entry for part in parts for entry in (_in_text(part) if isinstance(part, str) else [part])]
    if len(entries) > MAX_GESTURES:
        raise _refusal(f"a session has at most {MAX_GESTURES}, not {len(entries)}")
    gestures: dict[str, str | Gesture] = {}
    for place, entry in enumerate(entries, start=1):
        gesture = _preset(entry) if isinstance(entry, str) else _definition(entry, place)
        if (name := name_of(gesture)) in gestures:
            raise _refusal(f"{name!r} is there twice, and each needs a name of its own")
        gestures[name] = gesture
    return list(gestures.values())


GestureChoice = Annotated[list[PresetName | Gesture], Field(max_length=MAX_GESTURES), WrapValidator(_checked)]


def _in_text(text: str) -> Iterator[Any]:
    """A query string or a flag holds names and JSON, with commas between them."""
    position = 0
    while item := _ITEM.search(text, position):
        if not item["json"]:
            position = item.end()
            yield item[0]
            continue
        try:
            value, position = json.JSONDecoder().raw_decode(text, item.start())
        except (ValueError, RecursionError) as error:
            raise _refusal(f"this is not valid JSON. {error}") from None
        yield from value if isinstance(value, list) else [value]


def _preset(name: str) -> str:
    if name not in PRESETS:
        raise _refusal(f"there is no preset {name[:_LONGEST_QUOTE]!r}. The presets are {', '.join(PRESETS)}")
    return name


def _definition(entry: Any, place: int) -> Gesture:
    try:
        gesture = _definitions().validate_python(entry, strict=True)
    except ValidationError as error:
        raise _refusal(f"in number {place}, {_fault(error)}") from None
    for action, limit in gesture.get("below", {}).items():
        if gesture["actions"].get(action, 0) >= limit:
            raise _refusal(f"in number {place}, {action} cannot both reach its level and stay below {limit}")
    if "max_ms" in gesture and (hold_ms := gesture.get("hold_ms", DEFAULT_HOLD_MS)) >= gesture["max_ms"]:
        raise _refusal(f"in number {place}, max_ms must be more than hold_ms, which is {hold_ms:g}")
    return gesture


@functools.cache
def _definitions() -> TypeAdapter[Gesture]:
    return TypeAdapter(Gesture)


def _fault(error: ValidationError) -> str:
    first = error.errors()[0]
    path = [str(part)[:_LONGEST_QUOTE] for part in first["loc"]]
    if not path:
        return "give a preset's name, or an object with `name` and `actions`"
    if first["type"] == "literal_error":
        return f"there is no action {path[-2]!r}. The actions are {', '.join(ACTIONS)}"
    if first["type"] == "extra_forbidden" and len(path) == 1:
        return f"there is no field {path[0]!r}. The fields are {', '.join(Gesture.__annotations__)}"
    return f"{'.'.join(path)}: {first['msg']}"


def _refusal(message: str) -> PydanticCustomError:
    return PydanticCustomError("gestures", "{message}", {"message": message})
