"""Levels against the action units that CK+'s coders gave to the last frame of each sequence."""

import csv
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

import mien
from benchmarks.accuracy.judges import pixels
from benchmarks.accuracy.sets import Item
from mien.core.actions import FACS_UNITS
from mien.core.face.finder import shared_finder
from mien.errors import InvalidRequestError
from recipes.network.teacher import Teacher

_BLENDSHAPES = {
    "inner_brow_raise": "browInnerUp",
    "outer_brow_raise": "browOuterUp",
    "brow_lower": "browDown",
    "eye_widen": "eyeWide",
    "cheek_raise": "cheekSquint",
    "lid_tighten": "eyeSquint",
    "nose_wrinkle": "noseSneer",
    "smile": "mouthSmile",
    "lip_corner_depress": "mouthFrown",
    "chin_raise": "mouthShrugLower",
    "lip_stretch": "mouthStretch",
    "lips_part": "lipGap",
    "upper_lip_raise": "mouthUpperUp",
    "pucker": "mouthPucker",
    "lip_press": "mouthPress",
    "jaw_drop": "jawOpen",
}
"""The teacher's score of the same meaning. The first twelve actions make the mean."""
_MAIN = 12

Levels = dict[str, float]


def coded_table(
    analyzer: mien.Analyzer, teacher: Teacher, ckplus: Path, pairs: list[Item], openface: Path | None
) -> Iterator[str]:
    held_out, everyone = np.array([pair.held_out for pair in pairs]), np.ones(len(pairs), bool)
    stills = [analyzer.image(pixels(pair.last)).faces[0].actions for pair in pairs]
    based = list(stills)
    for index, pair in enumerate(pairs):
        # A first frame that already smiles is refused as a baseline.
        with suppress(InvalidRequestError):
            based[index] = analyzer.image(pixels(pair.last), baseline_from=pair.paths[0]).faces[0].actions
    columns = {
        "mien, all people": (stills, everyone),
        "mien": (stills, held_out),
        "mien, with a baseline": (based, held_out),
        "Teacher": ([_taught(teacher, pair.last) for pair in pairs], held_out),
    } | ({"OpenFace": (_openface(openface, pairs), held_out)} if openface else {})
    codes = [_codes(ckplus, pair.last) for pair in pairs]

    yield f"| Action | Held-out faces with it | Median level there | {' | '.join(columns)} |"
    yield "| --- " * (3 + len(columns)) + "|"
    areas = []
    for action in _BLENDSHAPES:
        coded = np.array([bool(units & set(map(int, FACS_UNITS[action].split(",")))) for units in codes])
        areas.append([_area(action, coded, *column) for column in columns.values()])
        level = np.median([levels[action] for levels in np.array(stills)[coded & held_out]])
        yield f"| `{action}` | {sum(coded & held_out)} | {level:.2f} | {_cells(areas[-1])} |"
        if len(areas) == _MAIN:
            yield f"| **Mean of these twelve** | | | {_cells(np.mean(areas, axis=0), digits=3)} |"


def _area(action: str, coded: np.ndarray, readings: list[Levels], among: np.ndarray) -> float:
    if action not in readings[0]:
        return np.nan
    return roc_auc_score(coded[among], np.array([levels[action] for levels in readings])[among])


def _cells(areas: list[float], digits: int = 2) -> str:
    return " | ".join("" if np.isnan(area) else f"{area:.{digits}f}" for area in areas)


def _codes(ckplus: Path, frame: Path) -> set[int]:
    path = ckplus.joinpath("FACS", *frame.parts[-3:-1], f"{frame.stem}_facs.txt")
    return {int(unit) for unit in np.loadtxt(path, ndmin=2)[:, 0]}


def _taught(teacher: Teacher, path: Path) -> Levels:
    (face,), _ = shared_finder().search(pixels(path), 1)
    scores = teacher.read(pixels(path), face)
    return {action: scores[name] for action, name in _BLENDSHAPES.items()}


def _openface(table: Path, pairs: list[Item]) -> list[Levels]:
    """From a table of OpenFace's intensities, `AU01_r` and so on, with each frame's name in `img_name`."""
    with table.open(newline="") as file:
        rows = {row["img_name"]: row for row in csv.DictReader(file)}
    columns = {action: f"AU{FACS_UNITS[action].split(',')[0]:0>2}_r" for action in _BLENDSHAPES}
    return [
        {action: float(row[column]) for action, column in columns.items() if column in row}
        for row in (rows[pair.last.stem] for pair in pairs)
    ]
