"""A model: features, their projection onto the manifold, the gallery there, and the filter."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from mien.core.arrays import Floats
from mien.core.features.aam import AamFeatures
from mien.core.features.extractor import Extractor
from mien.core.features.lbp import LbpFeatures
from mien.core.labels import JOY, NEUTRAL
from mien.core.manifest import RecipeName
from mien.core.manifold.gallery import Gallery, raise_floor, reserve_for_absent
from mien.core.temporal.allowance import Allowance, Visibility, explained_away
from mien.core.temporal.baseline import BaselineFinder, RestingMean, SteadyRest
from mien.core.temporal.dfepdm import Dfepdm
from mien.core.temporal.filter import BayesFilter, FilterSettings
from mien.core.temporal.gain import amplified
from mien.core.temporal.sequences import SequenceGallery
from mien.core.temporal.verdict import Vote

_PLAIN, _PLAIN_BY_EQUATION_6 = 0.2, 0.9
"""The neutrality of a stern but calm face. It is higher by Eq. 6, which keeps every face nearer neutral."""
_NEUTRAL_AT_FIRST = 2.0
"""The odds that a face begins neutral and not with a given expression, for a filter whose label is steady."""


class ModelSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    recipe: RecipeName
    labels: tuple[str, ...] = Field(min_length=2)
    lbp: LbpFeatures | None = None
    k: int = Field(ge=1)
    taper: bool = False
    """Whether nearer neighbours count for more."""
    tau: float | None = None
    """Eq. 6's likelihood for absent classes; None puts `floor` under every class in its place."""
    floor: float = Field(default=0.01, gt=0)
    filter: FilterSettings = FilterSettings()
    vote: Vote = "majority"
    baseline_trust: float = 0.0
    """How far a baseline found as a resting mean is followed; 0 looks for none."""
    gain: float | None = Field(default=None, ge=1)
    """If set, a baseline is a `SteadyRest`, followed fully, and a steady change from it is amplified so."""
    allowance: Allowance = Allowance()
    rest_below: float = 0.0
    """A face whose actions are all under this level may become a baseline, whatever its label."""


class Model:
    """`arrays` holds:

    projection (features, dimensions), offset (dimensions)   embedding = features @ projection + offset
    points (n, dimensions), votes (n, classes)               the gallery
    rest (dimensions)                                        where the average neutral face lies
    prior (classes), transitions (classes, classes)          the filter
    action_steps (actions, dimensions)                       shipped `default` only: how actions move a face
    action_strengths (actions, classes)                      and what they add to its intensity
    steps, paths, path_labels                                `daf` only: DFEPDM and the gallery of sequences
    mean_shape, corners, weights                             `daf` only: the AAM's reference frame
    """

    def __init__(
        self,
        settings: ModelSettings,
        arrays: Mapping[str, Any],
        network: bytes | None = None,
        version: str = "unsaved",
    ) -> None:
        self.settings, self.arrays, self.network, self.version = settings, arrays, network, version
        self.labels = settings.labels
        self.neutral = self.labels.index(NEUTRAL) if NEUTRAL in self.labels else None
        self.aam = AamFeatures.from_arrays(arrays) if "mean_shape" in arrays else None
        self.extractor = Extractor(settings.lbp, network, self.aam)
        self.gallery = Gallery(arrays["points"], arrays["votes"])
        self.filter = BayesFilter(self._prior(), arrays["transitions"], settings.filter)
        self.rest: Floats = arrays["rest"]
        self.gain = settings.gain or 1.0
        self._neighbourhood = (
            self.gallery.tapered_neighbourhood if settings.taper else self.gallery.neighbourhood
        )
        self.baseline_finder = self._baseline_finder()
        self.sequences = (
            SequenceGallery(arrays["paths"], arrays["path_labels"], self.rest, len(self.labels))
            if settings.vote == "sequences"
            else None
        )
        self._is_joy = np.array([label == JOY for label in self.labels], float)
        self._projection = np.ascontiguousarray(arrays["projection"].T, np.float32)
        self._offset = arrays["offset"].astype(np.float64)

    def project(self, features: Floats) -> Floats:
        embedding: Floats = self._projection @ features + self._offset
        return embedding

    def with_actions(self, embedding: Floats, actions: Floats) -> Floats:
        """The point that is compared with a baseline. Actions differ too much from person to person to judge
        a stranger by, but their change in one person is telling."""
        if "action_steps" not in self.arrays:
            return embedding
        moved: Floats = embedding + actions @ self.arrays["action_steps"]
        return moved

    def relative_to(self, embedding: Floats, baseline: list[float], steadiness: float = 1.0) -> Floats:
        """Where the face would lie if its owner's resting face were the average one.

        The projection is linear, so this is the embedding of the differential features (Cheon 2009). With a
        gain, the difference is amplified as far as the face is holding still, in the baseline's pose.
        """
        relative: Floats = self.rest + amplified(embedding - baseline, self.gain, steadiness)
        return relative

    def likelihood(self, embedding: Floats) -> Floats:
        shares = self._neighbourhood(embedding, self.settings.k)
        if self.settings.tau is None:
            return raise_floor(shares, self.settings.floor)
        # Weighted votes can be smaller than τ, and a present class must not rank far below the absent.
        return reserve_for_absent(shares * (shares >= self.settings.tau), self.settings.tau)

    def evidence(self, embedding: Floats, view: Visibility, talking: float = 0.0) -> Floats:
        """The likelihood, less what speech or a poor view could explain. An unreadable face has none left."""
        likelihood = self.likelihood(embedding)
        if self.neutral is None:
            return likelihood if view.readable else np.full_like(likelihood, 1 / len(likelihood))
        shares = self.settings.allowance.shares(self._is_joy, view, talking) if view.readable else 1.0
        return explained_away(likelihood, shares, self.neutral)

    def neutrality(self, embedding: Floats) -> float:
        """How neutral a face looks without a baseline."""
        # Eq. 6 spends much of the total on absent classes, so there neutral is set against its best rival.
        if self.settings.tau is not None:
            return self.neutral_lead(embedding)
        return float(self.likelihood(embedding)[self.neutral or 0])

    def plainness(self, embedding: Floats) -> float:
        """Neutrality, scaled so that the sternest look that calm people often have gives 1."""
        return self.neutrality(embedding) / (_PLAIN if self.settings.tau is None else _PLAIN_BY_EQUATION_6)

    def neutral_lead(self, embedding: Floats) -> float:
        """Neutral's share against its best rival. From one half up, a face may become a baseline: it shows no
        expression that could be lost so, even if it is stern and no label is likely."""
        likelihood = self.likelihood(embedding).tolist()
        neutral: float = likelihood.pop(self.neutral or 0)
        return neutral / (neutral + float(max(likelihood)))

    def intensity(self, embedding: Floats, posterior: Floats, actions: Floats | None = None) -> float:
        """From 0 at rest to 1 at strong examples of the expressions that are likely.

        Actions grade it best: a classifier is as sure of an ordinary smile as of a broad one.
        """
        axes, expressive = self._expression_axes
        if actions is not None and "action_strengths" in self.arrays:
            strengths = actions @ self.arrays["action_strengths"]
        else:
            strengths = axes @ (embedding - self.rest)
        along = posterior @ strengths / (posterior @ expressive + 1e-12)
        return min(max(float(along), 0.0), 1.0)

    def by_label(self, values: Floats | list[float], digits: int = 7) -> dict[str, float]:
        return dict(zip(self.labels, np.asarray(values).round(digits).tolist(), strict=True))

    @functools.cached_property
    def _expression_axes(self) -> tuple[Floats, Floats]:
        steps, classes = self.gallery.points - self.rest, self.gallery.votes.argmax(axis=1)
        axes = np.zeros((len(self.labels), len(self.rest)))
        for label in set(classes.tolist()) - {self.neutral}:
            members = steps[classes == label]
            direction = members.mean(axis=0)
            axes[label] = direction / max(np.percentile(members @ direction, 90), 1e-12)
        return axes, np.asarray(axes.any(axis=1), np.float64)

    def _prior(self) -> Floats:
        """A label changes only for a clear lead. Without these odds, noise would pick a face's first one."""
        prior = np.array(self.arrays["prior"], np.float64)
        if self.settings.filter.lead and self.neutral is not None:
            prior[self.neutral] = max(prior[self.neutral], _NEUTRAL_AT_FIRST * np.median(prior))
            prior /= prior.sum()
        return prior

    def _baseline_finder(self) -> BaselineFinder | None:
        if self.neutral is None:
            return None
        if "steps" in self.arrays:
            return Dfepdm(self.arrays["steps"])
        if self.settings.gain:
            return SteadyRest(self.gain, lambda change: self.neutrality(self.rest + change))
        return RestingMean(self.settings.baseline_trust) if self.settings.baseline_trust else None
