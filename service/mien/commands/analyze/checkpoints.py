"""Keeps the finished jobs of a run until its outputs are written, so that a stopped run can go on."""

import hashlib
import os
import shutil
import tempfile
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import mien
from mien.commands.analyze.job import Job, Outcome, Task
from mien.core.jsonable import Jsonable
from mien.core.manifest import MANIFEST, SHIPPED

_RECORD = "done"
_NAME_LETTERS = 50
"""At four bytes a letter, the folder's name stays within the usual limit of 255."""


@dataclass
class _Record(Jsonable):
    outcome: Outcome
    sizes: dict[str, int]
    """Of its parts, which a power cut may have left shorter."""


class Checkpoints:
    """A hidden folder beside the first output, so results never lie anywhere but where they were asked for.

    A job's files are named by a hash of all that its results depend on, so a stale one is never found. A run
    that writes no file has a temporary folder, and keeps nothing.
    """

    def __init__(self, beside: Path | None) -> None:
        self._lasts = beside is not None
        if beside is None:
            self.folder, self._made = Path(tempfile.mkdtemp(prefix="mien-")), []
        else:
            self.folder = beside.resolve().with_name(f".{beside.name[-_NAME_LETTERS:]}.unfinished")
            self._made = [folder for folder in self.folder.parents if not folder.exists()]
            self.folder.mkdir(parents=True, exist_ok=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, fault: type[BaseException] | None, *_: object) -> None:
        if fault and self._lasts and self._drop_unfinished():
            return
        shutil.rmtree(self.folder, ignore_errors=True)
        with suppress(OSError):
            for folder in self._made:
                folder.rmdir()

    def place(self, task: Task, jobs: list[Job]) -> list[Job]:
        if not self._lasts:
            return [replace(job, stem=self.folder / str(index)) for index, job in enumerate(jobs)]
        shared = _hash(task, _program())
        return [replace(job, stem=self.folder / _hash(shared, *_particulars(job))) for job in jobs]

    def has_finished(self, job: Job) -> bool:
        try:
            return all(job.part(name).stat().st_size == size for name, size in _record(job).sizes.items())
        except OSError, ValueError:
            return False

    def outcome_of(self, job: Job) -> Outcome:
        return _record(job).outcome

    def keep(self, job: Job, outcome: Outcome) -> None:
        """One that failed is tried again."""
        if self._lasts and not outcome.failure:
            parts = [
                *map(job.part, ("json", "frames", "episodes")),
                *(each for each, _ in job.pictures().values()),
            ]
            sizes = {part.name.partition(".")[2]: part.stat().st_size for part in parts if part.exists()}
            job.part(_RECORD).write_bytes(_Record(outcome, sizes).to_json())

    def printed(self, job: Job) -> None:
        """A temporary folder may be in memory, so it holds no JSON longer than it must."""
        if not self._lasts:
            job.part("json").unlink(missing_ok=True)

    def _drop_unfinished(self) -> bool:
        """Returns whether any job is left."""
        files = defaultdict(list)
        for file in self.folder.iterdir():
            files[file.name.partition(".")[0]].append(file)
        for stem in [stem for stem in files if not (self.folder / f"{stem}.{_RECORD}").exists()]:
            for file in files.pop(stem):
                file.unlink()
        return bool(files)


def _record(job: Job) -> _Record:
    return _Record.from_json(job.part(_RECORD).read_bytes())


def _particulars(job: Job) -> list[object]:
    read = [*job.source.files, *filter(None, [job.baseline_file])]
    formats = [path and path.suffix for path in (job.plot, job.annotated)]
    return [
        job.name,
        job.source.kind,
        job.windows,
        job.area,
        job.rest_window,
        bool(job.baseline),
        formats,
        *map(_state, read),
    ]


def _state(path: Path) -> object:
    """Copying can carry a file's size and date over to another, but not the time of its last change."""
    if not os.path.isfile(path):  # noqa: PTH113
        return os.urandom(16)
    status = path.stat()
    return path.resolve(), status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _program() -> list[object]:
    """mien's own code and its networks for finding faces."""
    files = [*Path(mien.__file__).parent.rglob("*.py"), *SHIPPED.glob(f"*/{MANIFEST}")]
    return [hashlib.sha256(file.read_bytes()).digest() for file in sorted(files)]


def _hash(*things: object) -> str:
    return hashlib.sha256(ascii(things).encode()).hexdigest()[:32]
