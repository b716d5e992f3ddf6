"""A design file: which recording, or which part of one, shows which participant in which condition."""

import functools
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from mien.output.csv_text import Cell
from mien.spreadsheet import Row, Sheet, SpreadsheetError, read_sheet
from mien.study.windows import Window
from mien.text import as_typed, counted, folded

_TIMES = ("start_ms", "end_ms")
_NAMES = ("participant", "condition")
_HEADINGS = ("design_row", *_NAMES, *_TIMES, "baseline_file")
_TIME_IN_ANOTHER_UNIT = re.compile(r"(start|end|stop)[\W_]*(time)?[\W_]*(s|secs?|seconds)?\W*")
_WITH_DECIMAL_COMMA = re.compile(r"[+-]?\d+(,\d+)?|NA|")
_MAYBE_THOUSANDS = re.compile(r"[+-]?([1-9]\d{0,2},\d{3}|\d+)|NA|")


class DesignError(SpreadsheetError):
    """Names every row that needs mending, so that one try finds them all."""

    def __init__(self, problems: Iterable[str]) -> None:
        self.problems = list(problems)
        super().__init__(f"Nothing was analysed: the design has {counted(len(self.problems), 'problem')}.")


@dataclass(frozen=True)
class DesignRow:
    place: str
    """The design file and the line, for messages."""
    path: Path
    name: str
    """The path as the design spells it."""
    participant: str
    condition: str
    window: Window
    baseline: Path | None


@dataclass(frozen=True)
class Design:
    file: Path
    rows: list[DesignRow]
    headings: tuple[str, ...]
    """Of each window's `cells`."""
    problems: list[tuple[int, str]]
    """For the rows that are left out of `rows`, each after its number."""

    @functools.cached_property
    def rows_by_number(self) -> dict[int, DesignRow]:
        return {row.window.row: row for row in self.rows}


def read_design(file: Path) -> Design:
    sheet = read_sheet(file, required=["path"], optional=[*_NAMES, *_TIMES, "baseline"], numbers=_TIMES)
    if not sheet.rows:
        raise SpreadsheetError(f"{file} has no rows below its header. Add one for each recording.")
    _check_times_are_named(file, sheet)
    carried = [_carried([row.others[name] for row in sheet.rows]) for name in sheet.other_headings]
    rows, problems, spellings = [], [], dict[tuple[str, str], Row]()
    for index, row in enumerate(sheet.rows):
        try:
            _check_spelling(row, spellings)
            rows.append(_read_row(row, index + 1, [column[index] for column in carried]))
        except SpreadsheetError as error:
            problems.append((index + 1, str(error)))
    return Design(file, rows, (*_HEADINGS, *sheet.other_headings), problems)


def cells_outside_windows(windows: Iterable[Window]) -> tuple[Cell, ...]:
    """Between the windows there is no condition, but it is still the same participant."""
    rows, place = [window.cells for window in windows], _HEADINGS.index("participant")
    return tuple(
        cell if index == place and all(row[place] == cell for row in rows) else None
        for index, cell in enumerate(rows[0])
    )


def _read_row(row: Row, number: int, carried: list[str]) -> DesignRow:
    path, baseline = _existing(row, "path"), _existing(row, "baseline")
    if path is None:
        raise row.refusal("the path is empty. Name the recording in every row.")
    start_ms, end_ms = map(row.number, _TIMES)
    if min(start_ms or 0, end_ms or 0) < 0:
        raise row.refusal("the window has a negative time. Count from the recording's start.")
    if end_ms is not None and end_ms <= (start_ms or 0):
        raise row.refusal("the window's end_ms must be later than its start_ms.")
    participant, condition = map(row.text, _NAMES)
    baseline_name = _spelling(row, "baseline") if baseline else None
    window = Window(
        start_ms=-math.inf if start_ms is None else start_ms,
        end_ms=math.inf if end_ms is None else end_ms,
        row=number,
        cells=(number, participant, condition, start_ms, end_ms, baseline_name, *carried),
    )
    return DesignRow(
        place=f"{as_typed(str(row.file))}, line {row.line}",
        path=path,
        name=_spelling(row, "path"),
        participant=participant,
        condition=condition,
        window=window,
        baseline=baseline,
    )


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
    """Happy and happy are probably one condition, but Aa and AA are probably two."""
    for column in _NAMES:
        name = row.text(column)
        first = first_rows.setdefault((column, folded(name)), row)
        if first.text(column) != name:
            raise row.refusal(
                f"the {column} {name!r} is nearly {first.text(column)!r} of line {first.line}. "
                "Spell them alike if they are the same, and further apart if they are not."
            )


def _check_times_are_named(file: Path, sheet: Sheet) -> None:
    """Carried along as remarks, such columns would leave every row covering its whole recording."""
    times = [name for name in sheet.other_headings if _TIME_IN_ANOTHER_UNIT.fullmatch(folded(name))]
    if len(times) > 1 and not set(_TIMES) & set(sheet.columns):
        raise SpreadsheetError(
            f"{file} has the columns {' and '.join(times)}. If they are windows, give them in milliseconds "
            "as start_ms and end_ms; if not, give them other names."
        )


def _carried(cells: list[str]) -> list[str]:
    """As typed, except that numbers with a decimal comma get the point that the tables use."""
    are_decimals = all(map(_WITH_DECIMAL_COMMA.fullmatch, cells))
    if are_decimals and not all(map(_MAYBE_THOUSANDS.fullmatch, cells)):
        return [cell.replace(",", ".") for cell in cells]
    return cells
