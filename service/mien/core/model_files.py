"""A model as a folder of files."""

import io
from pathlib import Path

import numpy as np

from mien.core.face.geometry import KEY_POINTS, Face
from mien.core.manifest import ARRAYS, NETWORK, damaged, read_folder, write_folder
from mien.core.model import Model, ModelSettings
from mien.core.temporal.baseline import FoundBaseline
from mien.core.temporal.sequences import Trail

_TRIAL_SIDE = 64
_MESH_VERTICES = 468


def read_model(path: Path) -> Model:
    folder = read_folder(path)
    try:
        with np.load(io.BytesIO(folder.files[ARRAYS]), allow_pickle=False) as arrays:
            settings = ModelSettings.model_validate(folder.settings)
            model = Model(settings, dict(arrays), folder.files.get(NETWORK), folder.version)
        _try_out(model)
    # onnxruntime's and OpenCV's errors derive from Exception alone.
    except Exception as error:
        raise damaged(path, error) from error
    return model


def write_model(model: Model, path: Path) -> None:
    arrays = io.BytesIO()
    np.savez(arrays, **model.arrays)
    files = {ARRAYS: arrays.getvalue()} | ({NETWORK: model.network} if model.network else {})
    write_folder(path, model.settings.model_dump(mode="json"), files)


def _try_out(model: Model) -> None:
    """Parts that do not fit together must fail here, not on the first frame."""
    for name, array in model.arrays.items():
        if not np.isfinite(array).all():
            raise ValueError(f"its array {name} holds numbers that are not finite")
    if len(model.gallery.points) != len(model.gallery.votes):
        raise ValueError("its gallery's points and votes differ in number")
    random = np.random.default_rng(0)
    mesh = random.uniform(0, _TRIAL_SIDE, (_MESH_VERTICES, 3))
    image = random.integers(256, size=(_TRIAL_SIDE, _TRIAL_SIDE), dtype=np.uint8)
    features = model.extractor.describe(image, Face.from_points(mesh[KEY_POINTS], mesh)).features
    if len(features) != (expected := len(model.arrays["projection"])):
        raise ValueError(f"its features have {len(features):,} values, and its projection takes {expected:,}")
    embedding = model.relative_to(model.project(features), model.rest.tolist())
    likelihood = model.likelihood(embedding)
    posterior = model.filter.step(model.filter.start(likelihood), likelihood, 1.0)
    model.by_label(posterior)
    model.intensity(embedding, posterior)
    if model.baseline_finder:
        model.baseline_finder.observe(FoundBaseline(), embedding, 1.0, 1.0)
    if model.sequences:
        trail = Trail()
        trail.extend(embedding, 1.0)
        model.by_label(model.sequences.vote(trail))
