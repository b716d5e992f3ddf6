"""Keeps the finished tasks of a run until its outputs are written, so that a stopped run can go on."""

import hashlib
import os
import shutil
import tempfile
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import mien
from mien.commands.analyze.task import Outcome, RunSettings, Task
from mien.commands.output_files import short_name
from mien.core.jsonable import Jsonable
from mien.core.manifest import MANIFEST, SHIPPED

_RECORD = "done"


@dataclass
class _Record(Jsonable):
    outcome: Outcome
    windows: set[str]
    """Those that it has summed up."""
    sizes: dict[str, int]
    """Of its parts, which a power cut may have left shorter."""


def checkpoint_folder(beside: Path) -> Path:
    """Hidden beside an output, so that results never lie anywhere but where they were asked for."""
    return beside.resolve().with_name(f".{short_name(beside.resolve())}.unfinished")


class Checkpoints:
    """A task's files are named by a hash of all that its results depend on, so a stale one is never found.

    Without a `folder`, a temporary one is used, and nothing is kept.
    """

    def __init__(self, folder: Path | None) -> None:
        self._lasts = folder is not None
        self.folder = folder or Path(tempfile.mkdtemp(prefix="mien-"))

    def __enter__(self) -> Self:
        self.folder.mkdir(parents=True, exist_ok=True)
        # The workers of a run that was killed may still be writing to theirs.
        self._drop_unfinished()
        return self

    def __exit__(self, fault: type[BaseException] | None, *_: object) -> None:
        if not (fault and self._lasts and self._drop_unfinished()):
            shutil.rmtree(self.folder, ignore_errors=True)

    def place(self, settings: RunSettings, tasks: list[Task]) -> list[Task]:
        """The tasks, each with its `stem` in the folder."""
        if not self._lasts:
            return [replace(task, stem=self.folder / str(index)) for index, task in enumerate(tasks)]
        shared = _hash(settings, _program())
        return [replace(task, stem=self.folder / _hash(shared, *_dependencies(task))) for task in tasks]

    def has_finished(self, task: Task) -> bool:
        try:
            record = _record(task)
            is_whole = all(task.part(name).stat().st_size == size for name, size in record.sizes.items())
        except OSError, ValueError:
            return False
        return is_whole and record.windows.issuperset(map(str, task.windows))

    def outcome_of(self, task: Task) -> Outcome:
        return _record(task).outcome

    def keep(self, task: Task, outcome: Outcome) -> None:
        """A failure is not kept, so that the task is tried again."""
        if self._lasts and not outcome.failure:
            parts = [
                *map(task.part, ("json", "frames")),
                *(each for each, _ in task.pictures().values()),
            ]
            sizes = {part.name.partition(".")[2]: part.stat().st_size for part in parts if part.exists()}
            task.part(_RECORD).write_bytes(_Record(outcome, set(map(str, task.windows)), sizes).to_json())

    def drop_json(self, task: Task) -> None:
        """Once it has been printed, if the folder is a temporary one, which may be in memory."""
        if not self._lasts:
            task.part("json").unlink(missing_ok=True)

    def _drop_unfinished(self) -> bool:
        """Deletes the parts of unfinished tasks, and returns whether any finished one is left."""
        files = defaultdict(list)
        for file in self.folder.iterdir():
            files[file.name.partition(".")[0]].append(file)
        for stem in [stem for stem in files if not (self.folder / f"{stem}.{_RECORD}").exists()]:
            for file in files.pop(stem):
                file.unlink()
        return bool(files)


def _record(task: Task) -> _Record:
    return _Record.from_json(task.part(_RECORD).read_bytes())


def _dependencies(task: Task) -> list[object]:
    """Not its design rows, which are joined to the results only as the outputs are written."""
    read = [*task.source.files, *filter(None, [task.baseline_file])]
    formats = [path and path.suffix for path in (task.plot, task.annotated)]
    return [
        task.name,
        task.source.kind,
        task.area,
        task.baseline_window,
        bool(task.baseline),
        formats,
        *map(_state, read),
    ]


def _state(path: Path) -> object:
    """Changes whenever the file does. Copying can keep its size and mtime, but not its ctime."""
    if not os.path.isfile(path):  # noqa: PTH113
        return os.urandom(16)
    status = path.stat()
    return path.resolve(), status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _program() -> list[object]:
    """Digests of mien's own code and of its shipped networks."""
    files = [*Path(mien.__file__).parent.rglob("*.py"), *SHIPPED.glob(f"*/{MANIFEST}")]
    return [hashlib.sha256(file.read_bytes()).digest() for file in sorted(files)]


def _hash(*things: object) -> str:
    return hashlib.sha256(ascii(things).encode()).hexdigest()[:32]
