"""The Extended Cohn-Kanade data set, as its publishers lay it out."""

from pathlib import Path

from mien.commands.train.datasets.dataset import Clip, DataError, Dataset, FrameFile
from mien.commands.train.datasets.folders import stills_in
from mien.core.labels import NEUTRAL
from mien.core.text import counted

IMAGES, EMOTIONS = "cohn-kanade-images", "Emotion"
_LABELS = {1: "anger", 3: "disgust", 4: "fear", 5: "joy", 6: "sadness", 7: "surprise"}
"""By CK+'s own numbers, of which 2 is contempt."""


def read_ckplus(root: Path) -> Dataset:
    if not (root / EMOTIONS).is_dir():
        raise DataError(f"{root} holds CK+'s images but not its labels. Unpack the {EMOTIONS} folder there.")
    clips, left_out, others = [], [], 0
    for file in sorted((root / EMOTIONS).glob("*/*/S*_emotion.txt")):
        person, sequence = file.parts[-3:-1]
        name, label = f"{IMAGES}/{person}/{sequence}", _LABELS.get(_number(file.read_bytes(), file))
        if label is None:
            others += 1
        elif frames := _frames(root / name):
            clips.append(Clip(name, label, frames, person, ends_at_apex=True))
        else:
            left_out.append((name, "no frames"))
    unlabelled = sum(
        not any((root / EMOTIONS / folder.relative_to(root / IMAGES)).glob("S*_emotion.txt"))
        for folder in (root / IMAGES).glob("S*/[0-9]*")
    )
    reasons = {
        "they show contempt, which is not one of the six expressions": others,
        "CK+ gives them no label": unlabelled,
    }
    set_aside = [(counted(count, "sequence"), reason) for reason, count in reasons.items() if count]
    return Dataset(clips, left_out=left_out, onset=True, implied_labels=(NEUTRAL,), set_aside=set_aside)


def _frames(folder: Path) -> tuple[FrameFile, ...]:
    paths = stills_in(folder) if folder.is_dir() else ()
    return tuple(FrameFile(path, _number(path.stem.rpartition("_")[2], path)) for path in paths)


def _number(text: str | bytes, path: Path) -> int:
    try:
        return round(float(text))
    except ValueError, OverflowError:
        raise DataError(f"{path} is not as CK+ publishes it. Restore or remove it.") from None
