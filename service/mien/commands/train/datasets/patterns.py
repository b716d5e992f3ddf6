"""The regular expressions with which users point at a label or a person in a path."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from mien.commands.train.datasets.dataset import DataError
from mien.core.text import as_typed, tidy


class Found(NamedTuple):
    text: str
    level: int
    """Which part of the path it ends in, from 0."""


@dataclass(frozen=True)
class PathPattern:
    regex: re.Pattern[str]

    @classmethod
    def given_as(cls, option: str, text: str | None) -> PathPattern | None:
        try:
            return None if text is None else cls(re.compile(as_typed(text)))
        except re.error as error:
            raise DataError(f"{option} is not a regular expression: {error}.") from None

    def find(self, path: str) -> Found | None:
        """The first group that took part in the match, or else the whole match."""
        if not (match := self.regex.search(path)):
            return None
        group = next((index for index, text in enumerate(match.groups(), 1) if text is not None), 0)
        text = tidy(match[group].strip("/"))
        return Found(text, path.count("/", 0, match.end(group) - 1)) if text else None


def find_labels(pattern: PathPattern, paths: Iterable[str]) -> dict[str, Found]:
    """By path, for those that match. Files' own names are searched if they can be, so that ANNA/HA1.jpg is
    not taken for AN. Whole paths are searched if the pattern has a slash, or if it matches no name."""
    paths = list(paths)
    in_names = {
        path: Found(found.text, path.count("/"))
        for path in ([] if "/" in pattern.regex.pattern else paths)
        if (found := pattern.find(path.rpartition("/")[2]))
    }
    labels = in_names or {path: found for path in paths if (found := pattern.find(path))}
    if paths and not labels:
        raise DataError(f"--label-pattern finds no label in any path, such as {paths[0]}.")
    return labels
