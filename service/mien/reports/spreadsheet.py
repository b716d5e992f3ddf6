"""Reads a CSV file as people and spreadsheets save it. What could mean two things is refused, by line."""

import csv
import io
import itertools
import math
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from mien.core.text import folded, tidy
from mien.errors import MienError

_DELIMITERS = ",;\t|"
_ROWS_SEARCHED_FOR_HEADER = 100
_NO_VALUE = frozenset({"", "na", "n/a", "#n/a", "nan", "null"})
"""What R, pandas, databases and people write in an empty cell."""
_FORMULA_ERROR = re.compile(r"#[A-Z/0]+[!?]|Err:\d+")

_Line = tuple[int, list[str]]
_NUMBER_WITH_DECIMAL_MARK = {
    mark: re.compile(
        rf"[+-]?([1-9]\d{{0,2}}([{other} '’]\d{{3}})+|\d+|(?=[{mark}]\d))([{mark}]\d*)?(e[+-]?\d+)?"
    )
    for mark, other in (".,", ",.")
}


class SpreadsheetError(MienError):
    code = "invalid_table"


@dataclass(frozen=True)
class Row:
    file: Path
    line: int
    """Where the row begins, counted from 1."""
    cells: dict[str, str]
    """Every column that was asked for, without surrounding spaces; empty where the file lacks it."""
    others: dict[str, str]
    """The remaining columns, under their headings as written."""
    decimal_marks: str
    """Those that the file's numbers leave possible."""

    def refusal(self, problem: str) -> SpreadsheetError:
        return _refusal(self.file, self.line, problem)

    def text(self, column: str) -> str:
        """For a name, where NA may be somebody's initials."""
        text = tidy(self.cells[column])
        if _FORMULA_ERROR.fullmatch(text):
            raise self.refusal(f"the {column} is {text}, which a failed formula leaves. Type its value.")
        return text

    def value(self, column: str) -> str | None:
        """None if the cell is empty, or says so with NA or the like."""
        text = self.text(column)
        return None if text.casefold() in _NO_VALUE else text

    def path(self, column: str) -> Path | None:
        """Relative to the table's folder. It may have been typed on another system, and need not exist."""
        if not self.value(column):
            return None
        name = self.cells[column].replace("\\", "/")
        spellings = (name, unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name))
        # By way of bytes, since an ASCII locale cannot otherwise name an accented file.
        paths = [self.file.parent / os.fsdecode(spelling.encode()) for spelling in spellings]
        return next(filter(os.path.exists, paths), paths[0])

    def number(self, column: str) -> float | None:
        """With either decimal mark, any usual thousands mark, and the unit that ends the column's name."""
        if not (text := self.value(column)):
            return None
        readings = readings_of(text, _unit(column))
        if not readings:
            raise self.refusal(f"the {column} {text!r} is not a number. Write it in digits only.")
        possible = {number for mark, number in readings.items() if mark in self.decimal_marks}
        if len(meanings := possible or set(readings.values())) > 1:
            raise self.refusal(
                f"the {column} {text!r} could mean {min(meanings):g} or {max(meanings):.0f}. "
                "Write it without a thousands mark, or with more or fewer than three decimals."
            )
        return meanings.pop()


@dataclass(frozen=True)
class Sheet:
    rows: list[Row]
    columns: tuple[str, ...]
    """Those asked for that the file has."""
    other_headings: tuple[str, ...]
    """The keys of `Row.others`, in the file's order."""


def read_sheet(
    file: Path, *, required: Sequence[str], optional: Sequence[str] = (), numbers: Sequence[str] = ()
) -> Sheet:
    """The rows below the header, wherever it is and whichever delimiter it has.

    Headings match whatever their case, spaces and punctuation: "Start (ms)" is `start_ms`. `numbers` names
    the columns whose plain cells, such as 12,5, may settle what a cell such as 1,500 means.
    """
    text, wanted = _text(file), {_key(column): column for column in (*required, *optional)}
    delimiter, header_line, header = _find_header(file, text, required, wanted)
    body = [(line, cells) for line, cells in _lines(file, text, delimiter) if line > header_line]
    if any("\n" in cell for _, cells in body for cell in cells):
        # A remark may run over lines, but an unclosed quote would swallow the rows below it.
        list(_lines(file, text, delimiter, strict=True))
    names = _column_names(file, header, wanted, body)
    records = list(_records(file, header, names, body))
    marks = _decimal_marks(
        readings_of(record.get(column, ""), _unit(column)) for _, record in records for column in numbers
    )
    others = tuple(name for name in names if name and name not in wanted.values())
    rows = []
    for line, record in records:
        cells = {column: record.get(column, "") for column in wanted.values()}
        if broken := [column for column, cell in cells.items() if "\n" in cell]:
            raise _refusal(
                file, line, f"the {broken[0]} runs over several lines. Look for an unclosed quote."
            )
        rows.append(Row(file, line, cells, {name: record.get(name, "") for name in others}, marks))
    return Sheet(rows, tuple(column for column in wanted.values() if column in names), others)


def _text(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig").replace("\0", "")
    except UnicodeDecodeError:
        raise SpreadsheetError(
            f'{file} is not UTF-8 text. In a spreadsheet, save it as "CSV UTF-8".'
        ) from None


def _lines(file: Path, text: str, delimiter: str, *, strict: bool = False) -> Iterator[_Line]:
    """The rows that hold something, other than the fence of a table copied from Markdown."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells) and not cells[0].startswith("```"):
                yield line, [cell.strip() for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        raise _refusal(file, line, f"{error}. Look for an unclosed quote.") from None


def _find_header(
    file: Path, text: str, required: Sequence[str], wanted: dict[str, str]
) -> tuple[str, int, list[str]]:
    """The delimiter, line and cells of the first row that names the most columns."""
    opening = "\n".join(text.split("\n", _ROWS_SEARCHED_FOR_HEADER)[:_ROWS_SEARCHED_FOR_HEADER])
    candidates = [
        ({wanted[key] for key in map(_key, cells) if key in wanted}, delimiter, line, cells)
        for delimiter in _DELIMITERS
        for line, cells in _lines(file, opening, delimiter)
    ]
    optional = [column for column in wanted.values() if column not in required]
    advice = f"Begin it with: {','.join(required)}" + (
        f" (and optionally {','.join(optional)})." if optional else "."
    )
    if not candidates:
        raise SpreadsheetError(f"{file} is empty. {advice}")
    found, delimiter, line, header = max(
        candidates, key=lambda each: (each[0] >= set(required), len(each[0]), -each[2], len(each[3]))
    )
    if not found:
        raise SpreadsheetError(f"{file} has no header that names the column {required[0]}. {advice}")
    if missing := [column for column in required if column not in found]:
        raise _refusal(
            file,
            line,
            f"the header lacks the column {' and the column '.join(missing)}; it has "
            f"{', '.join(filter(None, header))}. Add or rename one.",
        )
    return delimiter, line, header


def _column_names(file: Path, header: list[str], wanted: dict[str, str], body: list[_Line]) -> list[str]:
    """Our name for a wanted column, the heading of any other, and no name for one that is wholly empty."""
    names: list[str] = []
    for place, heading in enumerate(header):
        name = wanted.get(_key(heading), heading)
        if not name and any(any(cells[place : place + 1]) for _, cells in body):
            name = f"column_{place + 1}"
        if name in wanted.values() and name in names:
            raise SpreadsheetError(f"{file} has two columns named {name}. Rename one.")
        names.append(f"{name}_{place + 1}" if name and name in names else name)
    return names


def _records(
    file: Path, header: list[str], names: list[str], body: list[_Line]
) -> Iterator[tuple[int, dict[str, str]]]:
    for line, cells in body:
        if any(cells[len(header) :]):
            raise _refusal(file, line, "more cells than columns. Quote any cell that holds a delimiter.")
        pairs = itertools.zip_longest(cells, header, fillvalue="")
        # Files that were joined repeat their header.
        if any(cell.casefold().lstrip("\ufeff") != heading.casefold() for cell, heading in pairs):
            yield line, dict(zip(names, cells, strict=False))


def _key(heading: str) -> str:
    return "".join(filter(str.isalnum, folded(heading)))


def _unit(column: str) -> str:
    return column.partition("_")[2]


def _refusal(file: Path, line: int, problem: str) -> SpreadsheetError:
    return SpreadsheetError(f"{file}, line {line}: {problem}")


def readings_of(written: str, unit: str) -> dict[str, float]:
    """What it means with each decimal mark that it could have been written with. `unit` may follow it."""
    text = unicodedata.normalize("NFKC", written).lower().replace("−", "-").removesuffix(unit).strip()
    readings = {
        mark: float(re.sub(rf"[^\d{mark}e+-]", "", text).replace(mark, "."))
        for mark, pattern in _NUMBER_WITH_DECIMAL_MARK.items()
        if pattern.fullmatch(text)
    }
    return {mark: number for mark, number in readings.items() if math.isfinite(number)}


def _decimal_marks(readings: Iterable[dict[str, float]]) -> str:
    """The one mark that every number can be read with, or else both."""
    numbers = list(filter(None, readings))
    return "".join(mark for mark in ".," if all(mark in each for each in numbers)) or ".,"
