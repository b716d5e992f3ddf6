"""The frame table: a row for each frame and face, whose columns follow from the fields of `FaceResult`."""

import functools
import itertools
import math
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any, get_args

from mien.core.actions import ACTIONS
from mien.core.face.points import POINT_NAMES
from mien.core.labels import LABELS
from mien.core.results import FaceResult, FrameResult, InTable, Keys, about

if TYPE_CHECKING:
    from pandas import DataFrame

Cell = str | float | None
_Path = tuple[str | int, ...]
_FRACTIONAL = (float, float | None, dict[str, float], dict[str, float] | None)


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
    """A name that an earlier column has taken gets its field's in front, as in `action_smile`."""
    keys: dict[Keys, Sequence[str]] = {
        "labels": labels,
        "actions": ACTIONS,
        "gestures": gestures,
        "points": POINT_NAMES if points else (),
    }
    of_frame = {name: Column(name, ("frame", name), text) for name, _, text, _ in _fields(FrameResult)}
    of_face = list(_columns_of(FaceResult, ("face",), keys))
    last = {name for name, _, _, in_table in _fields(FaceResult) if in_table.is_last}
    columns = [
        Column("file", ("file",), "The input that the frame is from."),
        of_frame["seq"],
        of_frame["timestamp_ms"],
        *(column for column in of_face if column.path[1] not in last),
        of_frame["frame_index"],
        Column("face_found", ("face_found",), "1, or 0 in the one row of a frame that has no face."),
        *(column for column in of_face if column.path[1] in last),
    ]
    names = distinct((column.name, str(column.path[:2][-1]).removesuffix("s")) for column in columns)
    return [replace(column, name=name) for column, name in zip(columns, names, strict=True)]


def distinct(names_and_prefixes: Iterable[tuple[str, str]]) -> list[str]:
    """The names, where each that is already taken has its prefix in front."""
    taken: dict[str, None] = {}
    for name, prefix in names_and_prefixes:
        while name in taken:
            name = f"{prefix}_{name}"
        taken[name] = None
    return list(taken)


def measures(columns: Sequence[Column]) -> list[Column]:
    """Those that are worth averaging: the face's own fractional numbers, which its box and pose are not.

    Speech is summed up as a share of the frames instead.
    """
    fractional = {
        ("face", name)
        for name, kind, _, in_table in _fields(FaceResult)
        if kind in _FRACTIONAL and not in_table.is_last
    }
    return [column for column in columns if column.path[:2] in fractional]


def table_ms(milliseconds: float) -> float:
    """A time to the microsecond, rounded as JavaScript's `Math.round` would."""
    return math.floor(milliseconds * 1000 + 0.5) / 1000


class RowReader:
    """Takes the cells of these columns out of frame results."""

    def __init__(self, columns: Sequence[Column]) -> None:
        # Neighbours in one mapping or object are fetched in one call, which is four times as quick.
        runs = itertools.groupby((column.path for column in columns), key=lambda path: path[:-1])
        self._readers = [_reader(parent, [path[-1] for path in paths]) for parent, paths in runs]

    def rows(self, file: str | None, frame: FrameResult) -> list[list[Cell]]:
        """A frame with no face has one row, so that lost tracking can be seen."""
        faces: Sequence[FaceResult | None] = frame.faces
        return [self.row(file, frame, face) for face in faces or [None]]

    def row(self, file: str | None, frame: FrameResult, face: FaceResult | None) -> list[Cell]:
        roots = {"file": file, "frame": frame, "face": face, "face_found": int(face is not None)}
        cells: list[Cell] = []
        for read in self._readers:
            cells += read(roots)
        return cells


def to_pandas(frames: Iterable[FrameResult], file: str | None = None) -> DataFrame:
    """Frame results as one table. pandas is not installed with mien."""
    import pandas

    frames = list(frames)
    face = next((face for frame in frames for face in frame.faces), None)
    columns = (
        frame_columns(list(face.posterior), list(face.gestures), points=face.points is not None)
        if face
        else frame_columns(LABELS)
    )
    reader = RowReader(columns)
    table = pandas.DataFrame(
        [row for frame in frames for row in reader.rows(file, frame)],
        columns=[column.name for column in columns],
    )
    # A column that is empty throughout would not otherwise be one of numbers.
    return table.astype({column.name: float for column in measures(columns)})


def _reader(parent: _Path, keys: list[Any]) -> Callable[[Any], Sequence[Cell]]:
    empty, items = [None] * len(keys), operator.itemgetter(*keys)

    def read(value: Any) -> Sequence[Cell]:
        for key in parent:
            value = value[key] if isinstance(value, dict) else getattr(value, str(key))
            # A still has no scores for the gestures that its table has columns for.
            if value is None or value == {}:
                return empty
        if isinstance(value, dict | tuple):
            return items(value) if len(keys) > 1 else [items(value)]
        return [_cell(key, getattr(value, key)) for key in keys]

    return read


def _cell(name: str, value: Any) -> Cell:
    if isinstance(value, list):
        return " ".join(value)
    return int(value) if isinstance(value, bool) else table_ms(value) if name == "timestamp_ms" else value


def _columns_of(kind: type, path: tuple[str, ...], keys: Mapping[Keys, Sequence[str]]) -> Iterator[Column]:
    for name, inner, text, in_table in _fields(kind):
        if in_table.name is None:
            continue
        if nested := next(filter(is_dataclass, (inner, *get_args(inner))), None):
            pattern = in_table.name if "{}" in in_table.name else "{}"
            for column in _columns_of(nested, (*path, name), keys):
                yield replace(column, name=pattern.format(column.name))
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
