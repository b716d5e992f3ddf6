"""What `mien train` and `mien evaluate` both ask about the data."""

import importlib.util
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mien.errors import MienError

Data = Annotated[
    Path,
    Argument(
        metavar="DATA",
        help="A CK+ or FER2013 folder, a folder with a subfolder for each class, or a CSV of path,label.",
    ),
]
SubjectPattern = Annotated[
    str | None, Option(metavar="REGEX", help="Finds the person in each path: its first group, or all of it.")
]
Cropped = Annotated[bool, Option("--cropped", help="Each picture is one face already; none is rejected.")]
Fps = Annotated[float, Option(min=0.1, max=1000, help="The frame rate of sequences of images.")]
Onset = Annotated[
    bool | None,
    Option("--onset/--no-onset", help="Whether sequences begin at rest.  [default: judged from the data]"),
]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, help="The same data and seed give the same result.")]


def require_train_extra() -> None:
    if missing := [name for name in ("scipy", "sklearn", "matplotlib") if not importlib.util.find_spec(name)]:
        raise MienError(
            f"Training and evaluation need {', '.join(missing)}. "
            "Install mien with its `train` extra; in a checkout: pip install '.[train]'"
        )
