"""Puts a trained model in its folder, whole or not at all, and touches no file that is not a model's."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mien.commands.locks import LOCK_FILE, locked
from mien.commands.output_files import check_writable, replacing_folder
from mien.core.manifest import ARRAYS, MANIFEST, NETWORK
from mien.core.model import Model
from mien.core.model_files import write_model
from mien.errors import InvalidRequestError, MienError

_MODEL_FILES = (MANIFEST, ARRAYS, NETWORK)


@contextmanager
def reserving_model_folder(folder: Path, *, force: bool) -> Iterator[None]:
    """Refuses a folder that must not be written to, and keeps other runs off it until the block ends."""
    check_writable(folder)
    with locked([folder / MANIFEST]):
        check_model_folder(folder, force=force)
        yield


def check_model_folder(folder: Path, *, force: bool) -> None:
    old = _old_model_files(folder)
    if in_the_way := [name for name in _MODEL_FILES if (folder / name).exists() and name not in old]:
        raise InvalidRequestError(
            f"{folder / in_the_way[0]} is not part of a mien model, and is never overwritten. "
            "Choose another folder."
        )
    if any(path.name != LOCK_FILE for path in folder.iterdir()) and not force:
        holds = "already holds a model" if old else "is not empty"
        raise InvalidRequestError(f"{folder} {holds}. Choose another folder, or add --force to write there.")


def save_model(model: Model, folder: Path) -> None:
    try:
        with replacing_folder(folder, outdated=_old_model_files(folder)) as draft:
            write_model(model, draft)
    except OSError as error:
        raise MienError(
            f"The model could not be written to {folder}: {error.strerror or error}. Nothing was changed."
        ) from error


def _old_model_files(folder: Path) -> list[str]:
    """A manifest that cannot be read is a damaged model's, if the model's arrays lie beside it."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except FileNotFoundError:
        return []
    except OSError, ValueError:
        return list(_MODEL_FILES) if (folder / ARRAYS).exists() else []
    if not (isinstance(manifest, dict) and isinstance(manifest.get("sha256"), dict)):
        return []
    return [MANIFEST, *(name for name in _MODEL_FILES if name in manifest["sha256"])]
