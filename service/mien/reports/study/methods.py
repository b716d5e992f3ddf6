"""A paragraph on the method, for a paper that reports the study."""

from collections import Counter
from collections.abc import Sequence
from importlib import metadata

from mien.core.catalog import SHIPPED_NAMES
from mien.core.options import VideoOptions
from mien.core.results import ModelInfo
from mien.reports.study.recordings import StudyRecording

_FEATURES = {
    "default": "the features of a small neural network",
    "lbp": "local binary patterns",
    "daf": "differential features of an active appearance model",
}
ACCURACY = {
    "default": ("89.0", "0.11"),
    "lbp": ("76.8", "0.11"),
    "daf": ("74.1", "0.37"),
}
"""From the manual: mean recall on CK+ stills, and invented episodes a minute of recorded conversation."""
_BASELINES = {
    "given": "a resting face that was supplied for it",
    "found": "its own resting or usual face, as found in the recording",
    "absent": "the average neutral face",
}
_PAPERS = (
    "Shan, Gong and McOwan (2006), Dynamic facial expression recognition using a Bayesian temporal manifold "
    "model; Cheon and Kim (2009), Natural facial expression recognition using differential-AAM and manifold "
    "learning."
)


def provenance(model: ModelInfo, options: VideoOptions) -> str:
    """A sentence that names the versions of mien and of the model, and the options."""
    chosen = options.model_dump(exclude={"model", "gestures"}, exclude_defaults=True)
    settings = [
        f"{name} {value:g}" if type(value) is float else f"{name} {value}" for name, value in chosen.items()
    ]
    settings += [f"gestures {' + '.join(options.gesture_names)}"] if options.gestures else []
    program = (
        f"Analysed by mien {metadata.version('mien')} with the model {model.name} (version {model.version})"
    )
    return program + (f". Options: {', '.join(settings)}." if settings else ", and default options.")


def methods_paragraph(model: ModelInfo, options: VideoOptions, recordings: Sequence[StudyRecording]) -> str:
    baselines = Counter(each.tracking.baseline for each in recordings)
    against = "; ".join(
        f"{_BASELINES[kind]} ({count} of {len(recordings)})" for kind, count in baselines.most_common()
    )
    return (
        f"{provenance(model, options)} Each aligned face was described by {_FEATURES[model.recipe]}, "
        "projected by supervised locality preserving projections, and classified by its nearest neighbours; "
        "a Bayesian filter combined the frames (Shan et al. 2006). "
        "Following Cheon and Kim (2009), each face was read against "
        f"{against or 'a baseline'}. Frames with a profile, a bowed head or a covered face were left out of "
        f"means and verdicts. {_accuracy(model)} The labels describe how a face looks, not what its owner "
        f"feels. References: {_PAPERS}"
    )


def _accuracy(model: ModelInfo) -> str:
    if model.name not in SHIPPED_NAMES:
        return "The model was trained for this use, and its accuracy is that of its own evaluation."
    recall, episodes = ACCURACY[model.name]
    return (
        f"By the project's own measurement, the model has a mean recall of {recall}% on the posed stills of "
        f"CK+, and reports {episodes} negative episodes a minute in model-labelled calm conversation. Mild "
        "expressions during speech are missed more often than posed ones."
    )
