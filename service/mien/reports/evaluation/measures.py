"""The ways in which a model is scored, by their keys in JSON, and what each means."""

from typing import NamedTuple


class Measure(NamedTuple):
    title: str
    unit: str
    """What it counts."""
    meaning: str


MEASURES = {
    "stills": Measure(
        "Stills",
        "picture",
        "Single pictures, each read with no knowledge of the person, as an uploaded photo is. A sequence "
        "that begins at rest adds its apex, the frame that shows the expression most. Each person with such "
        "a sequence also adds one first frame, as an example of neutral.",
    ),
    "pairs": Measure(
        "Apex, given the first frame",
        "sequence",
        "The apex of each sequence that begins at rest, read against the same person's resting face in the "
        "first frame. The model is asked which expression it is, so it answers neutral only if it sees no "
        "trace of one. That makes this an easier test than Stills.",
    ),
    "frames": Measure(
        "Frames, played in order",
        "frame",
        "Each sequence is played to the model as a live stream would be, and the label that it shows at "
        "every frame is scored. That label draws on the earlier frames too.",
    ),
    "frames_knn": Measure(
        "Frames, each alone",
        "frame",
        "The same frames, each given the commonest label among the training faces most like it, with no "
        "smoothing over time. It is here for comparison: the gap to the row above is what smoothing gains "
        "or costs.",
    ),
    "sequences": Measure(
        "Sequences, verdict",
        "sequence",
        "The verdict is the one label that the model gives to a whole sequence once it has been played. "
        "This is the row to quote for videos.",
    ),
    "sequences_knn": Measure(
        "Sequences, vote of frames",
        "sequence",
        "The same sequences, each given the expression that most of its frames show when read alone, not "
        "counting neutral. It is here for comparison with the verdict.",
    ),
}
SERVED = ("stills", "pairs", "frames", "sequences")
"""Those that score what users get, and not a simpler method for comparison."""
OF_FILES = ("stills", "pairs", "sequences")
"""Those with one answer for a file."""
