"""A model folder on disk: files, and a manifest with their checksums and the format version."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any, Literal

from mien.errors import DamagedModelError

RecipeName = Literal["lbp", "daf", "default"]
FORMAT_VERSION = 3
"""Each format has added only what a model may do without, so earlier ones are read as they are."""
MANIFEST, ARRAYS, NETWORK = "manifest.json", "arrays.npz", "network.onnx"
SHIPPED = Path(str(resources.files("mien_models")))


@dataclass(frozen=True)
class Folder:
    settings: dict[str, Any]
    files: dict[str, bytes]
    version: str
    """Changes whenever a setting or a file does, and not when the folder is moved or renamed."""


def read_folder(path: Path) -> Folder:
    try:
        manifest = json.loads((path / MANIFEST).read_bytes())
        if manifest["format_version"] not in range(1, FORMAT_VERSION + 1):
            raise ValueError(
                f"it has format {manifest['format_version']}, and this mien reads up to {FORMAT_VERSION}"
            )
        files = {name: (path / Path(name).name).read_bytes() for name in manifest["sha256"]}
        for name, checksum in _checksums(files).items():
            if checksum != manifest["sha256"][name]:
                raise ValueError(f"{name} does not match its checksum")
        version = hashlib.sha256(json.dumps(manifest, sort_keys=True).encode()).hexdigest()[:12]
        return Folder(manifest["settings"], files, version)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise damaged(path, error) from error


def write_folder(path: Path, settings: Mapping[str, Any], files: Mapping[str, bytes]) -> None:
    path.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (path / name).write_bytes(content)
    manifest = {"format_version": FORMAT_VERSION, "settings": settings, "sha256": _checksums(files)}
    (path / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")


def reseal(path: Path) -> None:
    """Write the manifest of a folder that holds networks only."""
    write_folder(path, {}, {file.name: file.read_bytes() for file in sorted(path.glob("*.onnx"))})


def damaged(path: Path, cause: Exception) -> DamagedModelError:
    reason = f"it lacks {cause}" if isinstance(cause, KeyError) else " ".join(str(cause).split())
    return DamagedModelError(f"The model folder {path} cannot be used: {reason}. Restore or retrain it.")


def _checksums(files: Mapping[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
