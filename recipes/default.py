"""Rebuilds model_store/default round its network: python -m recipes.default FER2013_FOLDER

`recipes.network` makes the network. This fits the manifold and its gallery, and needs no PyTorch.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import typer
from scipy import sparse
from scipy.spatial import KDTree
from scipy.special import softmax

from mien.commands.train.embedding import Block, ManifoldPlan, fit_projection
from mien.commands.train.fitting import DWELL_S, balanced_weights
from mien.core.actions import ACTIONS
from mien.core.arrays import Floats
from mien.core.features.network import ExpressionNetwork
from mien.core.labels import LABELS, NEUTRAL
from mien.core.manifest import NETWORK
from mien.core.manifold.gallery import tapered
from mien.core.model import Model, ModelSettings
from mien.core.model_files import write_model
from mien.core.temporal.allowance import Allowance
from mien.core.temporal.filter import FilterSettings, dwell_transitions
from recipes.network.faces import fer_faces

SETTINGS = ModelSettings(
    recipe="default",
    labels=LABELS,
    k=12,
    taper=True,
    filter=FilterSettings(memory_s=0.15, sharpness=1.3, lead=0.3),
    vote="soft",
    gain=3.5,
    allowance=Allowance(talk=0.3, smile_in_talk=0.15),
)
OFFSETS = {
    "neutral": -0.72,
    "anger": 0.4,
    "disgust": 0.68,
    "fear": 0.66,
    "joy": 0.15,
    "sadness": -0.28,
    "surprise": 0.08,
}
"""Added to the logits. The FER+ taggers call many a stern face neutral, where a laboratory would not."""
CONFIDENCE = 1.8
"""The network learned from split votes and blended faces, so it is right more often than it says."""
SIGNS = {
    "anger": {"brow_lower": 0.8, "lid_tighten": 0.4, "lip_press": 0.8, "chin_raise": 0.3},
    "disgust": {"nose_wrinkle": 1.0, "upper_lip_raise": 0.8, "brow_lower": 0.5, "lid_tighten": 0.2},
    "fear": {
        "inner_brow_raise": 0.4,
        "outer_brow_raise": 0.1,
        "brow_lower": 0.3,
        "eye_widen": 0.5,
        "lip_stretch": 0.8,
    },
    "joy": {"smile": 1.0, "cheek_raise": 0.4},
    "sadness": {"inner_brow_raise": 0.6, "brow_lower": 0.2, "lip_corner_depress": 1.0, "chin_raise": 0.3},
    "surprise": {"inner_brow_raise": 0.3, "outer_brow_raise": 0.5, "eye_widen": 0.5, "jaw_drop": 0.3},
}
"""The actions by which the FACS literature describes each expression, the most telling weighed most."""
LOGITS_PER_SIGN = 4.3
"""What a change in those actions from a person's rest adds to the network's own opinion."""
AT_REST = {
    "neutral": 1.2,
    "anger": 0.1,
    "disgust": 0.5,
    "fear": 0.4,
    "joy": 0.98,
    "sadness": -0.1,
    "surprise": -0.2,
}
"""Added to the mean logits of the web photos that people call neutral. A face that is really at rest looks
calmer than those, and they lie so far from some labels that a mild change would reach another first."""
_OPEN_MOUTH = {"lips_part": 0.3, "jaw_drop": 0.3}
"""It tells no expression from another, but makes any of them stronger."""
_STRONGEST = 99.9
"""The percentile of an expression's faces that has an intensity of 1."""
_MOST_PER_LABEL = 2500
_CLEARLY_NEUTRAL = 0.75
_GALLERY_POINTS = 2048
"""With fitted votes, twice as many are no more accurate."""
_PROBES = 120_000
_VOTE_ROUNDS = 40


class Answers(NamedTuple):
    """The network's, a row for each face, and the share of its taggers who chose each label."""

    features: Floats
    logits: Floats
    actions: Floats
    votes: Floats


def fit(network: bytes, answers: Answers, seed: int = 0) -> Model:
    random = np.random.default_rng(seed)
    logits = _centred(answers.logits + _by_label(OFFSETS))
    classes = logits.argmax(axis=1)
    weights = balanced_weights(softmax(CONFIDENCE * logits, axis=1))[classes]

    # SLPP is given the directions that the network's classifier reads. A PCA would also keep those that
    # carry actions and covers, and neighbours would then be alike in those.
    plan = ManifoldPlan((Block(len(LABELS), len(LABELS)),), ridge=0.3)
    axes = fit_projection(logits.astype(np.float32), classes, weights, plan, len(LABELS) - 1).astype(float)
    centre = np.average(logits, axis=0, weights=weights)
    with_one = np.column_stack([answers.features, np.ones(len(logits))])
    affine, *_ = np.linalg.lstsq(with_one, (logits - centre) @ axes)

    rest = logits[answers.votes[:, LABELS.index(NEUTRAL)] > _CLEARLY_NEUTRAL].mean(axis=0)
    rest += _centred(_by_label(AT_REST))
    probes = _places_that_faces_reach(logits, rest, weights, random)
    points, votes = _gallery((probes - centre) @ axes, softmax(CONFIDENCE * probes, axis=1), random)
    arrays = {
        "projection": affine[:-1].astype(np.float32),
        "offset": affine[-1],
        "points": points.astype(np.float32),
        "votes": votes.astype(np.float32),
        "rest": (rest - centre) @ axes,
        "prior": np.full(len(LABELS), 1 / len(LABELS)),
        "transitions": dwell_transitions(len(LABELS), DWELL_S),
        "action_steps": LOGITS_PER_SIGN * _centred(_by_action(SIGNS)) @ axes,
        "action_strengths": _strengths(answers.actions, classes),
    }
    return Model(SETTINGS, arrays, network)


def _places_that_faces_reach(
    logits: Floats, rest: Floats, weights: Floats, random: np.random.Generator
) -> Floats:
    """Real faces, and their changes from rest made fainter, amplified and blended."""
    first, second = (
        logits[random.choice(len(logits), _PROBES, p=weights / weights.sum())] - rest for _ in "12"
    )
    scale, blend = random.uniform(0.3, 2.0, (_PROBES, 1)), random.uniform(0, 1, (_PROBES, 1)) ** 3
    scale[: _PROBES // 3], blend[: _PROBES // 3] = 1, 0
    return random.permutation(rest + scale * (first + blend * second))


def _gallery(places: Floats, shares: Floats, random: np.random.Generator) -> tuple[Floats, Floats]:
    """Points, thickest where labels meet, with the votes that make their neighbourhoods say `shares`.

    A point that votes only for what is true at its own place blurs every border towards the commoner label.
    """
    doubt = 1.15 - shares.max(axis=1)
    _, distinct = np.unique(places, axis=0, return_index=True)
    chosen = random.choice(
        distinct, _GALLERY_POINTS, replace=False, p=doubt[distinct] / doubt[distinct].sum()
    )
    points, votes = places[chosen], shares[chosen] + 1e-3
    distances, nearest = KDTree(points).query(places, SETTINGS.k + 1)
    weights = tapered(distances**2)
    weights /= weights.sum(axis=1, keepdims=True)
    rows = np.repeat(np.arange(len(places)), SETTINGS.k + 1)
    pooling = sparse.csr_array((weights.ravel(), (rows, nearest.ravel())), (len(places), len(points)))
    for _ in range(_VOTE_ROUNDS):
        # Expectation-maximisation for a mixture whose weights are known.
        votes *= pooling.T @ (shares / (pooling @ votes + 1e-9))
        votes /= votes.sum(axis=1, keepdims=True)
    return points, votes


def _strengths(actions: Floats, classes: Floats) -> Floats:
    strengths = _by_action({label: _OPEN_MOUTH | signs for label, signs in SIGNS.items()})
    for label in map(LABELS.index, SIGNS):
        strengths[:, label] /= np.percentile(actions[classes == label] @ strengths[:, label], _STRONGEST)
    return strengths


def _centred(logits: Floats) -> Floats:
    return logits - logits.mean(axis=-1, keepdims=True)


def _by_label(amounts: dict[str, float]) -> Floats:
    return np.array([amounts.get(label, 0.0) for label in LABELS])


def _by_action(signs: dict[str, dict[str, float]]) -> Floats:
    """(actions, labels)."""
    return np.array([[signs.get(label, {}).get(action, 0.0) for label in LABELS] for action in ACTIONS])


def main(fer: Path, folder: Path = Path("model_store/default")) -> None:
    network = (folder / NETWORK).read_bytes()
    run, faces = ExpressionNetwork(network), fer_faces(fer, _MOST_PER_LABEL)
    outputs = [run(real.image, real.face)[:3] for real in faces]
    answers = Answers(*map(np.array, zip(*outputs, strict=True)), np.array([real.votes for real in faces]))
    write_model(fit(network, answers), folder)
    print(f"Fitted {folder} to {len(faces):,} faces.")


if __name__ == "__main__":
    typer.run(main)
