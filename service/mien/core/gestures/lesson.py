"""A request to teach a gesture, in Python and over HTTP."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from mien.core.gestures.definitions import GestureName
from mien.errors import InvalidImageError, InvalidRequestError, NoFaceError, TooLargeError

MAX_PICTURES = 20
"""In each list."""
PARTS = ("rest", "examples", "others")

_Pictures = Annotated[list[Any], Field(max_length=MAX_PICTURES)]
_Encoded = Annotated[list[str], Field(max_length=MAX_PICTURES)]


class LessonArguments(BaseModel):
    """What Python's `teach_gesture` takes."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    name: GestureName
    rest: _Pictures = Field(min_length=1)
    examples: _Pictures = Field(min_length=1)
    others: _Pictures = []

    @classmethod
    def of(cls, name: str, **parts: Any) -> Self:
        """From Python, where a part may also be a lone picture, or an iterator such as `Path.glob` gives."""
        lists = {
            part: list(given) if isinstance(given, list | tuple | Iterator) else [given]
            for part, given in parts.items()
            if given is not None
        }
        try:
            return cls.model_validate({"name": name, **lists})
        except ValidationError as error:
            fault = error.errors()[0]
            raise InvalidRequestError(f"{fault['loc'][0]}: {fault['msg']}.") from None

    def pictures(self) -> Mapping[str, Any]:
        """Each by its place, such as `examples[0]`."""
        return {f"{part}[{index}]": each for part in PARTS for index, each in enumerate(getattr(self, part))}


class Lesson(LessonArguments):
    """Pictures of one person, each as base64 or a data URL. Together they may be as large as one image."""

    rest: _Encoded = Field(min_length=1, description="The face at rest.")
    examples: _Encoded = Field(min_length=1, description="The face making the gesture; five are enough.")
    others: _Encoded = Field(default=[], description="What must not trigger it.")


def part_of(place: str) -> str:
    """`examples`, of `examples[0]`."""
    return place.partition("[")[0]


@contextmanager
def naming(place: str) -> Iterator[None]:
    """Says which picture a refusal is about."""
    try:
        yield
    except (InvalidImageError, InvalidRequestError, NoFaceError, TooLargeError) as error:
        raise type(error)(f"{place}: {error}") from None
