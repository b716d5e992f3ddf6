"""What `mien train` and `mien evaluate` both ask about the data."""

import importlib.util
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Option

from mien.errors import MienError

if TYPE_CHECKING:
    from mien.commands.train.datasets.layouts import Naming

Data = Annotated[
    Path,
    Argument(
        metavar="DATA",
        help="A folder of labelled faces, a CSV of path,label, or a CK+ or FER2013 folder.",
    ),
]
SubjectPattern = Annotated[
    str | None, Option(metavar="REGEX", help="Finds the person in each path: its first group, or all of it.")
]
LabelPattern = Annotated[
    str | None,
    Option(
        metavar="REGEX",
        help="Finds the label in each file's name, or with a / in its path: the first group, or all of it.",
    ),
]
RenameLabel = Annotated[
    list[str] | None, Option(metavar="OLD=NEW", help="Gives a label another name. May be repeated.")
]
Cropped = Annotated[bool, Option("--cropped", help="Each picture is one face already; none is rejected.")]
Fps = Annotated[float, Option(min=0.1, max=1000, help="The frame rate of sequences of images.")]
Onset = Annotated[
    bool | None,
    Option("--onset/--no-onset", help="Whether sequences begin at rest.  [default: judged from the data]"),
]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, help="The same data and seed give the same result.")]


def read_naming(
    *, subject_pattern: str | None, label_pattern: str | None, renamings: list[str] | None
) -> Naming:
    from mien.commands.train.datasets.layouts import Naming

    renamed = {}
    for pair in renamings or []:
        old, _, new = pair.rpartition("=")
        if not (old.strip() and new.strip()) or "=" in old:
            raise BadParameter(f"--rename-label takes one OLD=NEW, such as 03=joy, and not {pair!r}.")
        renamed[old] = new
    return Naming(subject_pattern=subject_pattern, label_pattern=label_pattern, renamed_labels=renamed)


def require_train_extra() -> None:
    if missing := [name for name in ("scipy", "sklearn", "matplotlib") if not importlib.util.find_spec(name)]:
        raise MienError(
            f"Training and evaluation need {', '.join(missing)}. "
            "Install mien with its `train` extra; in a clone: pip install '.[train]'"
        )
