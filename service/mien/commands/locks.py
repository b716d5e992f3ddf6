"""Keeps two runs from writing the same file. The system frees a run's locks however the run ends.

Each folder has one hidden lock file, in which each file's name stands for one byte, so a run with thousands
of outputs needs few open files. Every run in the folder shares the byte 0, and the last to leave deletes the
file. One that a killed run left holds no lock, and goes with the next run.
"""

import hashlib
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from mien.errors import InvalidRequestError

# Windows has no such locks, and runs without them.
if sys.platform != "win32":
    import fcntl

LOCK_FILE = ".mien.lock"


@contextmanager
def locked(paths: Iterable[Path]) -> Iterator[None]:
    """Refuses at once if another process holds one of them. Their folders are made if need be."""
    if sys.platform == "win32":
        yield
        return
    with ExitStack() as held:
        lock_files: dict[Path, int] = {}
        for path in paths:
            real = path.resolve()
            if real.parent not in lock_files:
                lock_files[real.parent] = held.enter_context(_lock_file(real.parent))
            if not _try_lock(lock_files[real.parent], _byte_of(real.name)):
                raise InvalidRequestError(
                    f"Another run of mien is writing {path}. Wait for it, stop it, or choose another name."
                )
        yield


@contextmanager
def _lock_file(folder: Path) -> Iterator[int]:
    path = folder / LOCK_FILE
    with ExitStack() as cleanup:
        for new in reversed([each for each in path.parents if not each.exists()]):
            cleanup.callback(_remove_if_empty, new)
        file = _open_shared(path)
        cleanup.callback(os.close, file)
        try:
            yield file
        finally:
            fcntl.lockf(file, fcntl.LOCK_UN)
            if _try_lock(file, 0) and _is_at(file, path):
                path.unlink()


def _open_shared(path: Path) -> int:
    """Tries again if a run that was leaving has just deleted the file or its folder."""
    while True:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            file = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
        except FileNotFoundError:
            if path.parent.exists():
                raise
            continue
        fcntl.lockf(file, fcntl.LOCK_SH, 1)
        if _is_at(file, path):
            return file
        os.close(file)


def _try_lock(file: int, byte: int) -> bool:
    try:
        fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, byte)
    except BlockingIOError, PermissionError:
        return False
    return True


def _byte_of(name: str) -> int:
    """Whatever its case, since a Mac takes a.csv and A.csv for one file."""
    return 1 + int.from_bytes(hashlib.sha256(os.fsencode(name.casefold())).digest()[:7])


def _is_at(file: int, path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(file), path.stat())
    except FileNotFoundError:
        return False


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
