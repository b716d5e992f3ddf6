"""What was read from the data and yet is missing from some row of the scores, and why."""

from collections import Counter
from collections.abc import Iterator, Mapping

from mien.commands.evaluate.scores import Trial
from mien.commands.evaluate.trials import MIN_FRAMES
from mien.commands.train.corpus import Corpus
from mien.commands.train.datasets.dataset import Clip
from mien.core.labels import NEUTRAL
from mien.core.text import counted


def unscored(
    corpus: Corpus, labels: tuple[str, ...], trials: Mapping[str, list[Trial]]
) -> Iterator[tuple[str, str]]:
    """Counted from the trials that were made, so that each row's count and its omissions add up."""
    foreign = Counter(each.clip.label for each in corpus.recordings if each.clip.label not in labels)
    for label, count in foreign.items():
        yield f"{counted(count, 'example')} labelled {label}", "the model has no such label"

    sequences = [each for each in corpus.recordings if each.is_sequence and each.clip.label in labels]
    played = {trial.clip for trial in trials.get("sequences", [])}
    unplayed = [each for each in sequences if each.clip.name not in played]
    short = sum(len(each.frames) < MIN_FRAMES for each in unplayed)
    rising = [each for each in sequences if corpus.begins_at_rest(each)]
    faces = sum(len(each.faces) for each in sequences if each.clip.name in played)
    still_names = {each.clip.name for each in corpus.recordings if not each.is_sequence}
    resting = sum(
        trial.truth == NEUTRAL and trial.clip not in still_names for trial in trials.get("stills", [])
    )
    in_time, of_ends = "the rows of frames and sequences", "the rows of stills and apexes"
    groups = [
        (short, len(sequences), "sequence", in_time, "only a first and a last frame are there to play"),
        (len(unplayed) - short, len(sequences), "sequence", in_time, "the model gave no verdict"),
        (len(sequences) - len(rising), len(sequences), "sequence", of_ends, "they do not begin at rest"),
        (
            len(rising) - resting,
            len(rising),
            "first frame",
            "the row of stills",
            "one for each person is scored, so that neutral does not swamp the other labels"
            if NEUTRAL in labels
            else "the model has no label for a resting face",
        ),
        (
            faces - len(trials.get("frames", [])),
            faces,
            "played frame",
            "the rows of frames",
            "they have no label, or none that the model has",
        ),
    ]
    for count, total, noun, rows, reason in groups:
        if count > 0:
            yield f"{count:,} of {counted(total, noun)}, from {rows}", reason
    if sparse := sum(_lacks_most_frames(each.clip) for each in sequences if each.clip.name in played):
        yield (
            f"most frames of {counted(sparse, 'played sequence')}",
            "their numbers show that they are missing from the data, so the model has little to go on",
        )


def _lacks_most_frames(clip: Clip) -> bool:
    frames = clip.source
    return isinstance(frames, tuple) and 2 * len(frames) < frames[-1].number - frames[0].number + 1
