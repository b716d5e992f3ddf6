"""A part of the picture to which faces are confined."""

import functools
import re
from typing import NamedTuple

_NAMED = {"left": "0 0 0.3334 1", "middle": "0.3333 0 0.3334 1", "right": "0.6666 0 0.3334 1"}
_ROUNDING = 0.011
"""Shares are typed with two decimals, so 0.67 and 0.34 reach the edge."""


class Area(NamedTuple):
    """In shares of the picture's width and height."""

    x: float
    y: float
    width: float
    height: float

    def holds(self, x: float, y: float) -> bool:
        return 0 <= x - self.x <= self.width and 0 <= y - self.y <= self.height


@functools.lru_cache(256)
def read_area(text: str) -> Area:
    """Raises ValueError with words for the user."""
    numbers = _NAMED.get(text.strip().lower(), text).strip()
    # With spaces between the numbers, a comma within one is a decimal mark.
    parts = (
        numbers.split(",")
        if numbers.count(",") == len(Area._fields) - 1 and "." in numbers
        else numbers.split()
    )
    try:
        area = Area(*(float(re.sub(r"(?<=\d),(?=\d)", ".", part).strip(" ,")) for part in parts))
    except TypeError, ValueError:
        raise ValueError('give left, middle, right, or "x y width height" in shares of the picture') from None
    is_inside = min(area) >= 0 and max(area.x + area.width, area.y + area.height) <= 1 + _ROUNDING
    # The sum fails for a NaN, which `min` and `max` can pass over.
    if not (is_inside and area.width > 0 and area.height > 0 and sum(area) > 0):
        raise ValueError(
            "x, y, width and height are shares from 0 to 1, of a part that lies within the picture"
        )
    return area
