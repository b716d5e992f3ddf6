"""The frame table: a row for each frame and face, whose columns follow from the fields of `FaceResult`."""

import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from typing import TYPE_CHECKING, Annotated, Any, get_args

from mien.actions import ACTIONS
from mien.face.points import POINT_NAMES
from mien.labels import LABELS
from mien.results import FaceResult, FrameResult, InTable, Keys, about

if TYPE_CHECKING:
    from pandas import DataFrame

Cell = str | float | None


@dataclass(frozen=True)
class Column:
    """One column of the frame table."""

    name: Annotated[str, about("Its heading.")]
    path: Annotated[
        tuple[str | int, ...],
        about(
            "The keys that lead to its value from `{file, frame, face, face_found}`. "
            "The cell is empty if they lead through null, and a list is joined with spaces."
        ),
    ]
    description: Annotated[str, about("What it holds.")]


def frame_columns(
    labels: Sequence[str], gestures: Sequence[str] = (), *, points: bool = False
) -> list[Column]:
    """The posterior's columns are the labels themselves, and any other column of the same name gives way."""
    keys: dict[Keys, Sequence[str]] = {
        "labels": labels,
        "actions": ACTIONS,
        "gestures": gestures,
        "points": POINT_NAMES if points else (),
    }
    of_frame = {name: Column(name, ("frame", name), text) for name, _, text, _ in _fields(FrameResult)}
    columns = [
        Column("file", ("file",), "The input that the frame is from."),
        of_frame["seq"],
        of_frame["timestamp_ms"],
        *_columns_of(FaceResult, ("face",), keys),
        of_frame["frame_index"],
        Column("face_found", ("face_found",), "1, or 0 in the one row of a frame that has no face."),
    ]
    taken: set[str] = set()
    for index, column in enumerate(columns):
        name = column.name
        while name in taken:
            name = f"{str(column.path[1]).removesuffix('s')}_{name}" if column.path[1:] else f"_{name}"
        taken.add(name)
        columns[index] = Column(name, column.path, column.description)
    return columns


def frame_rows(columns: Sequence[Column], file: str | None, frame: FrameResult) -> Iterator[list[Cell]]:
    """A frame with no face has one row, so that lost tracking can be seen."""
    faces: Sequence[FaceResult | None] = frame.faces
    for face in faces or [None]:
        row = {"file": file, "frame": frame, "face": face, "face_found": int(face is not None)}
        yield [_cell(row, column.path) for column in columns]


def to_pandas(frames: Iterable[FrameResult], file: str | None = None) -> "DataFrame":
    """Frame results as one table. pandas is not installed with mien."""
    import pandas

    frames = list(frames)
    face = next((face for frame in frames for face in frame.faces), None)
    columns = (
        frame_columns(list(face.posterior), list(face.gestures), points=face.points is not None)
        if face
        else frame_columns(LABELS)
    )
    rows = [row for frame in frames for row in frame_rows(columns, file, frame)]
    return pandas.DataFrame(rows, columns=[column.name for column in columns])


def _cell(value: Any, path: tuple[Any, ...]) -> Cell:
    for key in path:
        value = value[key] if isinstance(value, dict | tuple) else getattr(value, key)
        if value is None:
            return None
    return " ".join(value) if isinstance(value, list) else value


def _columns_of(kind: type, path: tuple[str, ...], keys: Mapping[Keys, Sequence[str]]) -> Iterator[Column]:
    for name, inner, text, in_table in _fields(kind):
        if in_table.name is None:
            continue
        if is_dataclass(inner):
            yield from _columns_of(inner, (*path, name), keys)
        elif in_table.keys == "points":
            for key in keys["points"]:
                yield from (
                    Column(f"{key}_{axis}", (*path, name, key, at), text) for at, axis in enumerate("xy")
                )
        elif in_table.keys:
            yield from (
                Column(in_table.name.format(key), (*path, name, key), text) for key in keys[in_table.keys]
            )
        else:
            yield Column(in_table.name, (*path, name), text)


@functools.cache
def _fields(kind: type) -> list[tuple[str, type, str, InTable]]:
    """The name, type, description and place in the table of each."""
    declared = {field.name: get_args(field.type) for field in fields(kind)}
    return [
        (name, inner, described.description, next(iter(in_table), InTable(name)))
        for name, (inner, described, *in_table) in declared.items()
    ]
