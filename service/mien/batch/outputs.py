"""Where results go. Every refusal to overwrite comes before any work."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mien.batch.inputs import Input
from mien.errors import InvalidRequestError


def picture_paths(
    target: Path | None, inputs: list[Input], *, in_folder: bool, for_moving: str
) -> list[Path | None]:
    """One path for each input: `target` itself, or files in it that are named after the inputs."""
    if target is None or not (in_folder or target.is_dir() or not target.suffix):
        return [target] * len(inputs)
    if target.is_file():
        raise InvalidRequestError(f"{target} is a file. With several inputs, name a folder.")
    paths: list[Path | None] = []
    taken: set[str] = set()
    for source in inputs:
        stem = Path(os.path.normpath(source.path.absolute())).stem
        suffix = ".png" if source.kind == "image" else for_moving
        name, copy = stem + suffix, 1
        while name.casefold() in taken:
            copy += 1
            name = f"{stem}-{copy}{suffix}"
        taken.add(name.casefold())
        paths.append(target / name)
    return paths


def check_outputs(outputs: list[Path], inputs: list[Input], *, force: bool) -> None:
    read = {_identity(path) for source in inputs for path in source.frames or (source.path,)}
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
