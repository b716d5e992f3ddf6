"""Checks outputs before any work, locks them against other runs, and writes each whole or not at all."""

import hashlib
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from mien.commands.locks import locked
from mien.errors import InvalidRequestError

_MOST_LETTERS = 55
"""At four bytes a letter, a hidden file's name then stays within the usual limit of 255."""


@contextmanager
def reserving(
    outputs: list[Path], inputs: Iterable[Path] = (), *, force: bool, also: Iterable[Path] = ()
) -> Iterator[None]:
    """Refuses outputs that must not be written, and keeps other runs off them, and off `also`."""
    check_outputs(outputs, inputs, force=force)
    with locked([*outputs, *also]):
        # Another run may have finished in between.
        check_outputs(outputs, (), force=force)
        yield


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
        check_writable(path.resolve().parent)
        written.add(identity)


def check_writable(folder: Path) -> None:
    """The folder need not exist yet."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InvalidRequestError(f"{nearest} is not a folder that can be written to. Choose another place.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft beside `path` that takes its place, and its permissions, only when it is complete."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(_draft_name(path))
    try:
        yield draft
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def replacing_folder(folder: Path, *, outdated: Iterable[str] = ()) -> Iterator[Path]:
    """An empty draft folder, whose files all enter `folder` when it is complete, or else none does.

    They replace their namesakes and the files named in `outdated`. Everything else in `folder` stays, and so
    does the folder itself, which may be a mount or the working directory.
    """
    folder = folder.resolve()
    is_new = not folder.exists()
    scratch = (folder.parent if is_new else folder) / _draft_name(folder)
    draft = scratch / "new"
    try:
        draft.mkdir(parents=True)
        yield draft
        names = sorted(path.name for path in draft.iterdir())
        for name in names:
            _flush(draft / name)
        if is_new:
            draft.rename(folder)
        else:
            (aside := scratch / "old").mkdir()
            old = [name for name in {*names, *outdated} if (folder / name).is_file()]
            _move_all(
                [(folder / name, aside / name) for name in old]
                + [(draft / name, folder / name) for name in names]
            )
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """If one fails or is interrupted, those before it are undone."""
    begun = []
    try:
        for source, target in moves:
            begun.append((source, target))
            source.replace(target)
    except BaseException:
        for source, target in reversed(begun):
            if not os.path.lexists(source):
                target.replace(source)
        raise


def _flush(path: Path) -> None:
    """Some file systems report a full disk only when the data is written out."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def short_name(path: Path) -> str:
    """The file's name, or a digest with its suffix if it is too long to be part of another name."""
    if len(path.name) <= _MOST_LETTERS:
        return path.name
    return hashlib.sha256(os.fsencode(path.name)).hexdigest()[:16] + path.suffix[: _MOST_LETTERS // 2]


def _draft_name(path: Path) -> str:
    """Hidden, and ending as `path` does, since writers choose a format by the suffix."""
    return f".{os.getpid()}-{short_name(path)}"


def _identity(path: Path) -> object:
    """The same for every spelling of a file, and every link to it."""
    return (path.stat().st_dev, path.stat().st_ino) if path.exists() else path.resolve()
