"""Tells which layout some data has, and reads it."""

import re
from dataclasses import replace
from pathlib import Path

from mien.datasets import ckplus, fer
from mien.datasets.dataset import Clip, DataError, Dataset
from mien.datasets.folders import read_folders
from mien.datasets.table import read_table


def read_dataset(path: Path, subject_pattern: str | None = None) -> Dataset:
    data = _read(path)
    if not data.clips:
        raise DataError(
            f"{path} holds no labelled faces. Give a CK+ folder, a FER2013 folder, "
            "a folder with a subfolder for each class, or a CSV with the columns path and label."
        )
    if subject_pattern is None:
        return data
    try:
        pattern = re.compile(subject_pattern)
    except re.error as error:
        raise DataError(f"--subject-pattern is not a regular expression: {error}.") from None
    return replace(data, clips=[_with_subject(clip, pattern) for clip in data.clips])


def _read(path: Path) -> Dataset:
    if not path.exists():
        raise DataError(f"There is no file or folder {path}.")
    if not path.is_dir():
        return fer.read_fer(path.parent) if path.name == fer.IMAGES else read_table(path)
    if (path / ckplus.IMAGES).is_dir():
        return ckplus.read_ckplus(path)
    return fer.read_fer(path) if (path / fer.IMAGES).exists() else read_folders(path)


def _with_subject(clip: Clip, pattern: re.Pattern[str]) -> Clip:
    """The person is the pattern's first group, or its whole match."""
    match = pattern.search(clip.name)
    if not (subject := match and match[min(pattern.groups, 1)]):
        raise DataError(f"--subject-pattern finds no person in {clip.name}. It must match every path.")
    return replace(clip, subject=subject.casefold())
