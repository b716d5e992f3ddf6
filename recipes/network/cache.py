"""Keeps what is slow to make on disk, so that a stopped run need not make it again."""

from collections.abc import Callable
from pathlib import Path

import joblib


def cached[T](path: Path, make: Callable[[], T], *, mapped: bool = True) -> T:
    """What `make` gave the first time, with its arrays `mapped` from the file, as suits large ones."""
    if not path.exists():
        save(path, make())
    return joblib.load(path, mmap_mode="r" if mapped else None)


def save(path: Path, value: object, write: Callable[[object, Path], object] = joblib.dump) -> None:
    """Whole or not at all, whenever the run is stopped."""
    path.parent.mkdir(parents=True, exist_ok=True)
    write(value, draft := path.with_suffix(".partial"))
    draft.replace(path)
