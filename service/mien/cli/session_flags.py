"""Gives a command a flag for each session option."""

import functools
import inspect
from collections.abc import Callable, Collection
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import BaseModel
from typer import Option

from mien.options import checked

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
            command(**arguments, options=checked(kind, given))

        signature = inspect.signature(command)
        own = [each for each in signature.parameters.values() if each.name != "options"]
        flags = [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=None,
                annotation=Annotated[
                    _plain(field.annotation) | None,
                    Option(help=field.description, show_default=_shown(field.default)),
                ],
            )
            for name, field in fields.items()
        ]
        run.__signature__ = signature.replace(parameters=own + flags)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in own + flags}
        return run

    return decorate


def _plain(annotation: Any) -> Any:
    """Without None and without bounds, which `checked` enforces."""
    if get_origin(annotation) in (Union, UnionType, Annotated):
        return _plain(next(part for part in get_args(annotation) if part is not NoneType))
    return annotation


def _shown(default: object) -> str | bool:
    return False if default is None else str(default).lower()
