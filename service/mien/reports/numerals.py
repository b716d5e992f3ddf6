"""Numbers as they are written around the world: 1,234.5, 1.234,5 and 1 234,5."""

import math
import re
import unicodedata
from collections.abc import Iterable

_NUMBER_WITH_DECIMAL_MARK = {
    mark: re.compile(
        rf"[+-]?([1-9]\d{{0,2}}([{other} '’]\d{{3}})+|\d+|(?=[{mark}]\d))([{mark}]\d*)?(e[+-]?\d+)?"
    )
    for mark, other in (".,", ",.")
}


def readings_of(written: str, unit: str) -> dict[str, float]:
    """What it means with each decimal mark that it could have been written with. `unit` may follow it."""
    text = unicodedata.normalize("NFKC", written).lower().replace("−", "-").removesuffix(unit).strip()
    readings = {
        mark: float(re.sub(rf"[^\d{mark}e+-]", "", text).replace(mark, "."))
        for mark, pattern in _NUMBER_WITH_DECIMAL_MARK.items()
        if pattern.fullmatch(text)
    }
    return {mark: number for mark, number in readings.items() if math.isfinite(number)}


def decimal_marks(readings: Iterable[dict[str, float]]) -> str:
    """The one mark that every number can be read with, or else both."""
    numbers = list(filter(None, readings))
    return "".join(mark for mark in ".," if all(mark in each for each in numbers)) or ".,"
