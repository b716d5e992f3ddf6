"""Names the pictures that are written for each input."""

import os
from pathlib import Path

from mien.commands.analyze.inputs import Input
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
        suffix = ".png" if source.kind == "still" else for_moving
        name, copy = stem + suffix, 1
        while name.casefold() in taken:
            copy += 1
            name = f"{stem}-{copy}{suffix}"
        taken.add(name.casefold())
        paths.append(target / name)
    return paths
