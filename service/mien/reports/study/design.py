"""A design file: which recording, or which part of one, shows which participant in which condition."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from mien.columns import Cell
from mien.core.areas import read_area
from mien.core.text import as_typed, counted, folded
from mien.reports.spreadsheet import Row, Sheet, SpreadsheetError, read_sheet
from mien.reports.study.times import WindowColumns
from mien.reports.study.windows import Window

_TIMES = ("start_ms", "end_ms")
_BASELINE_TIMES = ("baseline_start_ms", "baseline_end_ms")
_NAMES = ("participant", "condition")
_HEADINGS = ("design_row", *_NAMES, *_TIMES, "baseline_file")
_WITH_DECIMAL_COMMA = re.compile(r"[+-]?\d+(,\d+)?|NA|")
_MAYBE_THOUSANDS = re.compile(r"[+-]?([1-9]\d{0,2},\d{3}|\d+)|NA|")


class DesignError(SpreadsheetError):
    """Names every row that needs mending, so that one try finds them all."""

    def __init__(self, problems: Iterable[str]) -> None:
        self.problems = list(problems)
        super().__init__(f"Nothing was analysed: the design has {counted(len(self.problems), 'problem')}.")


@dataclass(frozen=True)
class DesignRow:
    number: int
    """Its place in the design, from 1."""
    place: str
    """The design file and the line, for messages."""
    path: Path
    name: str
    """The path as the design spells it."""
    participant: str
    condition: str
    window: Window
    baseline: Path | None
    area: str | None
    baseline_window: Window | None
    cells: tuple[Cell, ...]
    """What it adds to its rows in the tables, under the design's `headings`."""


@dataclass(frozen=True)
class Design:
    file: Path
    rows: list[DesignRow]
    headings: tuple[str, ...]
    """Of each row's `cells`."""
    problems: list[tuple[int, str]]
    """For the rows that are left out of `rows`, each after its number."""


def read_design(file: Path) -> Design:
    sheet = _read(file, _TIMES)
    if not sheet.rows:
        raise SpreadsheetError(f"{file} has no rows below its header. Add one for each recording.")
    times = WindowColumns.find(file, sheet)
    sheet = _read(file, times.headings)
    is_named = any(row.cells["participant"] for row in sheet.rows)
    choices = [name for name in ("area", *_BASELINE_TIMES) if name in sheet.columns]
    carried = [_carried([row.others[name] for row in sheet.rows]) for name in sheet.other_headings]
    rows, problems, spellings = [], [], dict[tuple[str, str], Row]()
    for index, row in enumerate(sheet.rows):
        try:
            _check_spelling(row, spellings)
            if is_named and not row.cells["participant"]:
                raise row.refusal(
                    "the participant is empty, as merged cells leave it. Name one in every row."
                )
            others = [*(row.cells[name] for name in choices), *(column[index] for column in carried)]
            rows.append(_read_row(row, index + 1, times, others))
        except SpreadsheetError as error:
            problems.append((index + 1, str(error)))
    return Design(file, rows, (*_HEADINGS, *choices, *sheet.other_headings), problems)


def cells_outside_windows(rows: Sequence[DesignRow]) -> tuple[Cell, ...]:
    """The design's cells for time between a recording's windows: empty, except for its one participant."""
    cells: list[Cell] = [None] * len(rows[0].cells)
    if len({row.participant for row in rows}) == 1:
        cells[_HEADINGS.index("participant")] = rows[0].participant
    return tuple(cells)


def _read(file: Path, times: Sequence[str]) -> Sheet:
    optional = [*_NAMES, *times, "baseline", *_BASELINE_TIMES, "area"]
    return read_sheet(file, required=["path"], optional=optional, numbers=[*times, *_BASELINE_TIMES])


def _read_row(row: Row, number: int, times: WindowColumns, carried: list[str]) -> DesignRow:
    path, baseline = _existing(row, "path"), _existing(row, "baseline")
    if path is None:
        raise row.refusal("the path is empty. Name the recording in every row.")
    start_ms, end_ms = times.read(row)
    if min(start_ms or 0, end_ms or 0) < 0:
        raise row.refusal("the window has a negative time. Count from the recording's start.")
    if end_ms is not None and end_ms <= (start_ms or 0):
        raise row.refusal("the window's end must be later than its start.")
    participant, condition = map(row.text, _NAMES)
    baseline_name = _spelling(row, "baseline") if baseline else None
    window = Window(
        start_ms=-math.inf if start_ms is None else start_ms,
        end_ms=math.inf if end_ms is None else end_ms,
    )
    return DesignRow(
        number=number,
        place=f"{as_typed(str(row.file))}, line {row.line}",
        path=path,
        name=_spelling(row, "path"),
        participant=participant,
        condition=condition,
        window=window,
        baseline=baseline,
        area=_area(row),
        baseline_window=_baseline_window(row, has_file=baseline is not None),
        cells=(number, participant, condition, start_ms, end_ms, baseline_name, *carried),
    )


def _area(row: Row) -> str | None:
    if area := row.value("area"):
        try:
            read_area(area)
        except ValueError as error:
            raise row.refusal(f"the area {area!r} is not understood: {error}.") from None
    return area


def _baseline_window(row: Row, *, has_file: bool) -> Window | None:
    start_ms, end_ms = map(row.number, _BASELINE_TIMES)
    if start_ms is None and end_ms is None:
        return None
    if has_file:
        raise row.refusal("there is a baseline file and also baseline times. Give one or the other.")
    if end_ms is None or not 0 <= (start_ms or 0) < end_ms:
        raise row.refusal("baseline_end_ms must be given, and be later than baseline_start_ms.")
    return Window(start_ms or 0.0, end_ms)


def _existing(row: Row, column: str) -> Path | None:
    path = row.path(column)
    if path and not (path.is_file() or path.is_dir()):
        what = "baseline" if column == "baseline" else "file"
        raise row.refusal(
            f"the {what} {row.cells[column]} does not exist. Paths are relative to the design's folder."
        )
    return path


def _spelling(row: Row, column: str) -> str:
    return row.cells[column].replace("\\", "/")


def _check_spelling(row: Row, first_rows: dict[tuple[str, str], Row]) -> None:
    """Refuses names that differ only in case: Happy and happy may be one name, and Aa and AA two."""
    for column in _NAMES:
        name = row.text(column)
        first = first_rows.setdefault((column, folded(name)), row)
        if first.text(column) != name:
            raise row.refusal(
                f"the {column} {name!r} is nearly {first.text(column)!r} of line {first.line}. "
                "Spell them alike if they are the same, and further apart if they are not."
            )


def _carried(cells: list[str]) -> list[str]:
    """As typed, except that numbers with a decimal comma get the point that the tables use."""
    are_decimals = all(map(_WITH_DECIMAL_COMMA.fullmatch, cells))
    if are_decimals and not all(map(_MAYBE_THOUSANDS.fullmatch, cells)):
        return [cell.replace(",", ".") for cell in cells]
    return cells
