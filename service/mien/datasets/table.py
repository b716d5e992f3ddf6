"""A CSV with the columns path and label, and optionally subject, sequence and frame."""

import csv
import io
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from mien.datasets.dataset import Clip, DataError, Dataset, FrameFile
from mien.datasets.folders import frames_in
from mien.datasets.label_names import LabelNames, tidy
from mien.labels import NEUTRAL
from mien.media.files import is_video, natural_key

_COLUMNS = ("path", "label", "subject", "sequence", "frame")
_DELIMITERS = ",;\t|"
_NO_VALUE = frozenset({"", "na", "n/a", "#n/a", "nan", "null"})
_WHOLE_NUMBER = re.compile(r"(\d+)(?:[.,]0{1,2})?")


@dataclass(frozen=True)
class _Row:
    place: str
    """The file and line, for messages."""
    name: str
    path: Path
    label: str | None
    subject: str | None
    sequence: str | None
    frame: str | None


def read_table(table: Path) -> Dataset:
    data = Dataset([])
    sequences: defaultdict[tuple[str | None, str], list[_Row]] = defaultdict(list)
    for row in _rows(table):
        if not row.name:
            data.left_out.append((row.place, "no path"))
        elif row.sequence and not (is_video(row.path) or row.path.is_dir()):
            sequences[row.subject, row.sequence].append(row)
        elif row.label:
            source = frames_in(row.path) if row.path.is_dir() else row.path
            data.clips.append(Clip(row.name, row.label, source, row.subject))
        else:
            data.left_out.append((row.name, "no label"))
    for rows in sequences.values():
        if any(row.label for row in rows):
            data.clips.append(_sequence(rows))
        else:
            data.left_out.append((rows[0].name, "its sequence has no label"))
    return data


def _sequence(rows: list[_Row]) -> Clip:
    """One label, on any number of its rows, is the sequence's. Several label the frames one by one."""
    numbered = _numbered(rows)
    counts = Counter(row.label for _, row in numbered if row.label)
    label = max(counts, key=lambda label: (label != NEUTRAL, counts[label]))
    frames = tuple(
        FrameFile(row.path, number, row.label if len(counts) > 1 else None) for number, row in numbered
    )
    return Clip(numbered[0][1].name, label, frames, rows[0].subject)


def _numbered(rows: list[_Row]) -> list[tuple[int, _Row]]:
    if not any(row.frame for row in rows):
        return list(enumerate(sorted(rows, key=lambda row: natural_key(row.path))))
    by_number: dict[int, _Row] = {}
    for row in rows:
        if not (match := _WHOLE_NUMBER.fullmatch(row.frame or "")):
            raise DataError(
                f"{row.place}: the frame {row.frame or ''!r} is not a whole number. Write it in digits only."
            )
        if by_number.setdefault(int(match[1]), row) is not row:
            raise DataError(
                f"{row.place}: sequence {row.sequence!r} already has a frame {match[1]}. "
                "Give each of a person's sequences its own name."
            )
    return sorted(by_number.items())


def _rows(table: Path) -> Iterator[_Row]:
    names = LabelNames()
    for line, cells in _records(table):
        if any("\n" in cells.get(column, "").strip() for column in _COLUMNS):
            raise DataError(
                f"{table}, line {line}: a cell runs over several lines. Look for an unclosed quote."
            )
        name = cells.get("path", "").strip().replace("\\", "/")
        label, subject, sequence, frame = (_value(cells.get(column, "")) for column in _COLUMNS[1:])
        person = subject.casefold() if subject else None
        yield _Row(
            f"{table.name}, line {line}",
            name,
            table.parent / name,
            label and names(label),
            person,
            sequence,
            frame,
        )


def _value(cell: str) -> str | None:
    value = tidy(cell)
    return None if value.casefold() in _NO_VALUE else value


def _records(table: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """The rows below the header, wherever it is and whichever delimiter it has."""
    text = _text(table)
    for delimiter in _DELIMITERS:
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
        try:
            rows = [(reader.line_num, cells) for cells in reader if any(cell.strip() for cell in cells)]
        except csv.Error as error:
            raise DataError(
                f"{table}, line {reader.line_num}: {error}. Look for an unclosed quote."
            ) from None
        for index, (_, cells) in enumerate(rows):
            if {"path", "label"} <= set(_headings(cells)):
                return _below_header(table, _headings(cells), rows[index + 1 :])
    raise DataError(
        f"{table} has no header. Begin it with: path,label (and optionally subject,sequence,frame)."
    )


def _below_header(
    table: Path, header: list[str], rows: list[tuple[int, list[str]]]
) -> Iterator[tuple[int, dict[str, str]]]:
    if twice := [column for column in _COLUMNS if header.count(column) > 1]:
        raise DataError(f"{table} has two columns named {twice[0]}. Rename one.")
    for line, cells in rows:
        if any(cell.strip() for cell in cells[len(header) :]):
            raise DataError(
                f"{table}, line {line}: more cells than columns. Quote any cell that holds a delimiter."
            )
        if _headings(cells) != header:
            yield line, dict(zip(header, cells, strict=False))


def _headings(cells: list[str]) -> list[str]:
    return [tidy(cell).casefold() for cell in cells]


def _text(table: Path) -> str:
    try:
        return table.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise DataError(f'{table} is not UTF-8 text. In a spreadsheet, save it as "CSV UTF-8".') from None
