"""The three recipes, and the training that they share."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from mien.commands.train.corpus import Corpus, Viewing
from mien.commands.train.datasets.dataset import Clip, DataError, Dataset
from mien.commands.train.differential import References, fit_sequences, with_differences
from mien.commands.train.dynamics import learn_dynamics, shrink_for
from mien.commands.train.embedding import Block, ManifoldPlan
from mien.commands.train.examples import choose_examples, targets_of
from mien.commands.train.fitting import balanced_weights, fit_manifold
from mien.commands.train.recording import Recorder
from mien.core.catalog import load_model
from mien.core.features import lbp
from mien.core.features.aam import AamFeatures
from mien.core.features.extractor import Extractor
from mien.core.labels import LABELS, NEUTRAL
from mien.core.manifest import RecipeName
from mien.core.model import Model, ModelSettings

TAU = 0.05
"""The likelihood that is kept for a class with no neighbour near the face (Shan 2006, Eq. 6)."""
_LARGEST_K = 25
"""The neighbours that vote on a face. Small sets get fewer, or every class would always be among them."""
_NEIGHBOURS = 400
"""Those of its own class that each face is joined to in SLPP's graph."""
_MIN_EXAMPLES = 4
_SAMPLED_CLIPS = 100


@dataclass(frozen=True)
class Recipe:
    settings: ModelSettings
    """`k` is the most that it may be; the labels are replaced by the data's."""
    plan: ManifoldPlan
    network: bytes | None = None
    aam: AamFeatures | None = None
    balance: float = 0.5
    """How far rare classes are weighed up, from not at all (0) to level with the rest (1)."""
    neutral_weight: float = 1.0
    differential: bool = False

    @property
    def extractor(self) -> Extractor:
        return Extractor(self.settings.lbp, self.network, self.aam)


def lbp_recipe(features: lbp.LbpFeatures) -> Recipe:
    settings = ModelSettings(recipe="lbp", labels=LABELS, lbp=features, k=_LARGEST_K, tau=TAU)
    return Recipe(settings, ManifoldPlan((Block(lbp.LENGTH, 200),), _NEIGHBOURS, ridge=0.2))


def daf_recipe(aam: AamFeatures) -> Recipe:
    settings = ModelSettings(recipe="daf", labels=LABELS, k=_LARGEST_K, tau=TAU, vote="sequences")
    shape, texture = aam.lengths
    return Recipe(
        settings,
        ManifoldPlan((Block(shape, 40), Block(texture, 110)), _NEIGHBOURS, ridge=0.3),
        aam=aam,
        balance=0.9,
        differential=True,
    )


def default_recipe(features: lbp.LbpFeatures) -> Recipe:
    """The shipped model's network and filter, with LBP beside it; the manifold is fitted anew."""
    shipped = load_model("default")
    network_length = len(shipped.arrays["projection"]) - (lbp.LENGTH if shipped.settings.lbp else 0)
    blocks = (Block(lbp.LENGTH, 150), Block(network_length, 30))
    # A user's examples show how strong each expression is meant to be, so no change is amplified.
    settings = shipped.settings.model_copy(update={"lbp": features, "k": 16, "taper": False, "gain": 1.0})
    return Recipe(settings, ManifoldPlan(blocks, _NEIGHBOURS, ridge=0.2), shipped.network)


def choose_recipe(name: RecipeName, data: Dataset, viewing: Viewing) -> Recipe:
    if len(data.labels) < 2:
        raise DataError(f"Training needs at least two labels, and the data has only {data.labels[0]}.")
    if name != "daf":
        features = lbp.LbpFeatures(measure_detail(data.clips, viewing))
        return lbp_recipe(features) if name == "lbp" else default_recipe(features)
    if NEUTRAL not in data.labels:
        raise DataError(
            "daf compares each face with a neutral one. Add a neutral class, or use another recipe."
        )
    return daf_recipe(AamFeatures.from_arrays(load_model("daf").arrays))


def measure_detail(clips: list[Clip], viewing: Viewing) -> float:
    """Pixels between the eyes in the sharper of the training faces, from the first frames of a sample."""
    sample = clips[:: math.ceil(len(clips) / _SAMPLED_CLIPS)]
    recorder = Recorder(Extractor(), cropped=viewing.cropped)
    distances = [
        math.dist(*frame.observed.faces[0].fit.anchors[:2])
        for clip in sample
        for frame in recorder.glance(clip)
    ]
    return round(
        min(float(np.percentile(distances or [math.inf], 75, method="nearest")), lbp.EYE_DISTANCE), 1
    )


def train(recipe: Recipe, corpus: Corpus, seed: int = 0) -> Model:
    """Everything that is learned from the data is learned here, so a fold of `corpus` sees nothing else."""
    labels, examples = corpus.labels, choose_examples(corpus)
    shown = {example.frame.label for example in examples}
    if len(examples) < _MIN_EXAMPLES or len(shown) < 2 or (recipe.differential and NEUTRAL not in shown):
        needs = " and a neutral one" if recipe.differential else ""
        raise DataError(
            f"Too few faces to train on: {len(examples)}, labelled {', '.join(sorted(map(str, shown)))}. "
            f"It takes at least {_MIN_EXAMPLES}, with two labels{needs}; in evaluation, outside each fold."
        )
    features, targets = np.array([each.frame.features for each in examples]), targets_of(examples, labels)
    if (features == features[0]).all():
        raise DataError("Every training face is the same picture. Check that the paths differ.")
    references = References(corpus, examples) if recipe.differential else None
    if references:
        features, targets = with_differences(features, targets, examples, references)
    settings = _settings_for(recipe.settings, labels, len(features))
    weights = balanced_weights(targets, recipe.balance)
    weights *= [recipe.neutral_weight if label == NEUTRAL else 1 for label in labels]
    arrays = fit_manifold(labels, features, targets, recipe.plan, weights, seed) | learn_dynamics(corpus)
    if recipe.aam:
        arrays |= vars(recipe.aam)
    if references:
        per_frame = Model(settings.model_copy(update={"vote": "majority"}), arrays, recipe.network)
        arrays |= fit_sequences(per_frame, corpus, references, seed)
    return Model(settings, arrays, recipe.network)


def _settings_for(settings: ModelSettings, labels: tuple[str, ...], faces: int) -> ModelSettings:
    changes: dict[str, Any] = {
        "labels": labels,
        "k": min(max(round(math.sqrt(faces) / 3), 3), settings.k, max(faces // len(labels), 1)),
        "tau": settings.tau and shrink_for(len(labels), settings.tau),
        "floor": shrink_for(len(labels), settings.floor),
    }
    return settings.model_copy(update=changes)
