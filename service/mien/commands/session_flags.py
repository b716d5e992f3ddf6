"""Gives a command a flag for each session option."""

import functools
import inspect
import json
import os
import re
from collections.abc import Callable, Collection
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from typer import Option

from mien.core.options import checked
from mien.errors import InvalidRequestError

_Command = Callable[..., None]


def with_flags(kind: type[BaseModel], leave_out: Collection[str] = ()) -> Callable[[_Command], _Command]:
    """The command's argument `options` gives way to the fields of `kind`, and receives them checked.

    Only the flags that were given are in its `model_fields_set`.
    """
    fields = {name: field for name, field in kind.model_fields.items() if name not in leave_out}

    def decorate(command: _Command) -> _Command:
        @functools.wraps(command)
        def run(**arguments: Any) -> None:
            given = {name: value for name in fields if (value := arguments.pop(name)) is not None}
            if "gestures" in given:
                given["gestures"] = [_text_or_file(value) for value in given["gestures"]]
            command(**arguments, options=checked(kind, given))

        signature = inspect.signature(command)
        own = [each for each in signature.parameters.values() if each.name != "options"]
        flags = [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=None,
                annotation=_flag(name, field),
            )
            for name, field in fields.items()
        ]
        run.__signature__ = signature.replace(parameters=own + flags)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in own + flags}
        return run

    return decorate


def _flag(name: str, field: FieldInfo) -> Any:
    if name == "gestures":
        help_text = f"{field.description} Repeat it or use commas. A .json file may hold them."
        return Annotated[list[str] | None, Option(metavar="NAMES_JSON_OR_FILE", help=help_text)]
    return Annotated[
        _plain(field.annotation) | None, Option(help=field.description, show_default=_shown(field.default))
    ]


def _text_or_file(value: str) -> str:
    """What one `--gestures` holds, with each file that it names replaced by its JSON."""
    if "{" in value or "[" in value:
        return value
    parts = [value] if os.path.isfile(value) else value.split(",")  # noqa: PTH113
    return ",".join(part if re.fullmatch(r"[\w\s]*", part) else _read(Path(part.strip())) for part in parts)


def _read(file: Path) -> str:
    try:
        return json.dumps(json.loads(file.read_bytes()))
    except OSError as error:
        raise InvalidRequestError(
            f"gestures: {file} is no preset, and as a file: {error.strerror}."
        ) from None
    except (ValueError, RecursionError) as error:
        raise InvalidRequestError(f"gestures: {file} is not valid JSON. {error}.") from None


def _plain(annotation: Any) -> Any:
    """Without None and without bounds, which `checked` enforces."""
    if get_origin(annotation) in (Union, UnionType, Annotated):
        return _plain(next(part for part in get_args(annotation) if part is not NoneType))
    return annotation


def _shown(default: object) -> str | bool:
    return False if default is None else str(default).lower()
