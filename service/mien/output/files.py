"""Output files: every refusal to overwrite comes before any work, and each appears whole or not at all."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from mien.errors import InvalidRequestError


def check_outputs(outputs: list[Path], inputs: Iterable[Path], *, force: bool) -> None:
    read = set(map(_identity, inputs))
    written = set()
    for path in outputs:
        identity = _identity(path)
        if identity in read:
            raise InvalidRequestError(f"{path} is an input, and is never overwritten. Choose another name.")
        if identity in written:
            raise InvalidRequestError(f"{path} is named for two outputs. Give each its own.")
        if path.exists() and not path.is_file():
            raise InvalidRequestError(f"{path} is not an ordinary file. Name one.")
        if path.exists() and not force:
            raise InvalidRequestError(f"{path} exists. Choose another name, or add --force to replace it.")
        written.add(identity)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft beside `path` that takes its place only when it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.getpid()}-{path.name}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _identity(path: Path) -> object:
    """The same for every spelling of a file, and every link to it."""
    return (path.stat().st_dev, path.stat().st_ino) if path.exists() else path.resolve()
