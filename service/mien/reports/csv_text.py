"""Cells as CSV text, by rules so plain that the page repeats them in JavaScript."""

import re
from collections.abc import Iterable

from mien.columns import Cell

LINE_END = "\r\n"
_FORMULA = re.compile(r" *[=+\-@\t\r\n]")
_NUMBER = re.compile(r"[+-]?[0-9]*\.?[0-9]+([eE][+-]?[0-9]+)?")
_NEEDS_QUOTES = re.compile(r'[",\r\n]')


def csv_line(cells: Iterable[Cell]) -> str:
    return csv_cells(cells) + LINE_END


def csv_cells(cells: Iterable[Cell]) -> str:
    """Numbers have at most seven decimals and no exponent, and None is an empty cell."""
    return ",".join(
        [_text(cell) if isinstance(cell, str) else "" if cell is None else _number(cell) for cell in cells]
    )


def _number(value: float) -> str:
    return f"{value:z.7f}".rstrip("0").rstrip(".")


def _text(text: str) -> str:
    """An apostrophe keeps a spreadsheet from running a file name or a label as a formula."""
    if _FORMULA.match(text) and not _NUMBER.fullmatch(text):
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
