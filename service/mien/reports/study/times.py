"""Finds a design's columns of times, under our headings or those that ELAN, BORIS and BIDS write.

A column whose meaning is certain is read. One that may be a window's is refused by name, since carrying it
along as a remark would score the whole recording in the window's place.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from mien.core.text import folded
from mien.reports.spreadsheet import Row, Sheet, SpreadsheetError, readings_of

Role = Literal["start", "end", "duration"]
Unit = Literal["ms", "s", "mm:ss", "hh:mm:ss"]

_ROLES: dict[Role, str] = {
    "start": "start|begin|onset|from",
    "end": "end|stop|offset|finish|until|to",
    "duration": "duration|dur|length",
}
_UNITS: dict[Unit, str] = {
    "ms": "ms|msecs?|millis|milliseconds?",
    "s": "s|secs?|seconds?|ssmsec",
    "mm:ss": "mm?ss(ms)?",
    "hh:mm:ss": "hh?mmss(ms|msec)?",
}
_INFLECTED = "(ed|ped|s|ing|ning)?(time|frame|ms|s|secs?)?"
_LIKE_A_TIME = re.compile(r"[+-]?[\d:., ]*\d(e[+-]?\d+)? ?(ms|s|sec|min)?|\[[\d., ]+\]")
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):([0-5]\d(?:[.,]\d+)?)")


@dataclass(frozen=True)
class TimeColumn:
    heading: str
    unit: Unit

    def read(self, row: Row) -> float | None:
        """In milliseconds."""
        if self.unit == "ms":
            return row.number(self.heading)
        if (text := row.value(self.heading)) is None:
            return None
        if self.unit == "s":
            # 1.500 and 1,500 are a second and a half: nobody groups the thousands of so few.
            seconds = min(readings_of(text, "s").values(), key=abs, default=None)
        elif (clock := _CLOCK.fullmatch(text)) and (clock[1] is None) == (self.unit == "mm:ss"):
            seconds = 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3].replace(",", "."))
        else:
            seconds = None
        if seconds is None:
            written = "a number of seconds" if self.unit == "s" else f"written as {self.unit}"
            raise row.refusal(f"the {self.heading} {text!r} is not {written}.")
        return round(1000 * seconds, 6)


@dataclass(frozen=True)
class WindowColumns:
    columns: dict[Role, TimeColumn]

    @classmethod
    def find(cls, file: Path, sheet: Sheet) -> WindowColumns:
        """`sheet` was asked for start_ms and end_ms."""
        columns = {role: TimeColumn(f"{role}_ms", "ms") for role in _ROLES if f"{role}_ms" in sheet.columns}
        suspects = [
            (heading, role) for heading in sheet.other_headings if (role := _role_of(heading, sheet.rows))
        ]
        is_bids = {"onset", "duration"} <= set(sheet.other_headings)
        if is_bids and ("duration", "duration") not in suspects:
            suspects.append(("duration", "duration"))
        for role in [role for role in _ROLES if role not in columns]:
            headings = [heading for heading, its_role in suspects if its_role == role]
            # Beside an end, or with no start, a duration is a remark on the recording.
            if not headings or (role == "duration" and columns.keys() != {"start"}):
                continue
            certain = [
                TimeColumn(heading, unit)
                for heading in headings
                if (unit := "s" if is_bids and heading in ("onset", "duration") else _unit_of(heading, role))
            ]
            # ELAN writes one time in several units, but two columns in one unit are two times.
            if not certain or len({column.unit for column in certain}) < len(certain):
                raise SpreadsheetError(
                    f"{file} has the column {' and the column '.join(headings)}, which may be the "
                    f"window's {role}. If so, give it in milliseconds from the recording's start, as "
                    f"{role}_ms; if not, rename it."
                )
            columns[role] = min(certain, key=lambda column: list(_UNITS).index(column.unit))
        return cls(columns)

    @property
    def headings(self) -> list[str]:
        return [column.heading for column in self.columns.values()]

    def read(self, row: Row) -> tuple[float | None, float | None]:
        """The start and the end, each None for the recording's own."""
        times = {role: column.read(row) for role, column in self.columns.items()}
        for role, column in self.columns.items():
            if (
                times[role] is None
                and row.text(column.heading)
                and any(time is not None for time in times.values())
            ):
                raise row.refusal(
                    f"the {column.heading} is {row.text(column.heading)}, so the window is not known. "
                    f"Give its {role}, or leave the cell empty for the recording's own."
                )
        start_ms, duration_ms = times.get("start"), times.get("duration")
        return start_ms, times.get("end") if duration_ms is None else (start_ms or 0) + duration_ms


def _role_of(heading: str, rows: Iterable[Row]) -> Role | None:
    """If one of its words is a time's, and so are its cells. A date of birth or a remark is none."""
    if not any(_LIKE_A_TIME.fullmatch(row.others[heading].lower()) for row in rows) or "date" in folded(
        heading
    ):
        return None
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).lower())
    for role, names in _ROLES.items():
        for word in words:
            # "from" and "to" are too common within a longer heading.
            is_plain = word not in ("from", "to") or _unit_of(heading, role) or len(words) == 1
            if is_plain and re.fullmatch(f"t?({names}){_INFLECTED}", word):
                return role
    return None


def _unit_of(heading: str, role: Role) -> Unit | None:
    """Only of a heading that says nothing but its role and its unit."""
    letters = "".join(filter(str.isalpha, folded(heading)))
    for unit, names in _UNITS.items():
        if re.fullmatch(f"(time)?({_ROLES[role]})(time)?(in)?({names})", letters):
            return unit
    return None
