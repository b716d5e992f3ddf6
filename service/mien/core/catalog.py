"""Finds models by name."""

import shutil
from pathlib import Path

from mien.core.labels import colour_of
from mien.core.manifest import MANIFEST, SHIPPED
from mien.core.model import Model
from mien.core.model_files import read_model
from mien.core.results import ModelInfo
from mien.errors import DamagedModelError, ModelNotFoundError

SHIPPED_NAMES = ("default", "lbp", "daf")


def load_model(name_or_folder: str | Path) -> Model:
    if name_or_folder in SHIPPED_NAMES:
        return read_model(SHIPPED / name_or_folder)
    if not Path(name_or_folder).is_dir():
        raise ModelNotFoundError(
            f"There is no model {str(name_or_folder)!r}. Give {', '.join(SHIPPED_NAMES)} or a trained folder."
        )
    return read_model(Path(name_or_folder))


class Catalog:
    """The shipped models and the subfolders of `model_dir`, all checked and loaded at once."""

    def __init__(self, model_dir: Path | None = None) -> None:
        self._models = {name: load_model(name) for name in SHIPPED_NAMES}
        for folder in _model_folders(model_dir) if model_dir else []:
            if folder.name in SHIPPED_NAMES:
                raise DamagedModelError(f"The model folder {folder} has a shipped model's name. Rename it.")
            self._models[folder.name] = read_model(folder)

    def get(self, name: str) -> Model:
        if name not in self._models:
            raise ModelNotFoundError(f"There is no such model. Choose one of: {', '.join(self._models)}.")
        return self._models[name]

    def describe(self) -> list[ModelInfo]:
        return [describe_model(name, model) for name, model in self._models.items()]


def describe_model(name: str, model: Model) -> ModelInfo:
    return ModelInfo(
        name=name,
        version=model.version,
        recipe=model.settings.recipe,
        labels=list(model.labels),
        colors={label: colour_of(label, model.labels) for label in model.labels},
    )


def copy_models(model_dir: Path, target: Path) -> Path:
    """The models as they are at this moment, in a new folder."""
    target.mkdir()
    for folder in _model_folders(model_dir):
        shutil.copytree(folder, target / folder.name, ignore_dangling_symlinks=True)
    return target


def _model_folders(model_dir: Path) -> list[Path]:
    if (model_dir / MANIFEST).exists():
        raise DamagedModelError(
            f"{model_dir} is itself a model. Set MIEN_MODEL_DIR to the folder that holds it."
        )
    # Volume mounts bring folders of their own, such as ..data and lost+found.
    return sorted(
        path for path in model_dir.iterdir() if path.is_dir() and not path.name.startswith((".", "lost+"))
    )
