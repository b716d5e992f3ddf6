"""The clips and what their tables say of them. The labels of TALK are model-labelled."""

import csv
from dataclasses import dataclass
from pathlib import Path

from mien.core.labels import JOY, NEUTRAL

_HELD_OUT_SOURCES = ("mudouble/", "ControlNet/", "vico-challenge/", "Zulkhuu/", "FuxiVirtualHuman/")
"""The beginnings of the names in the column `repository`."""


def is_negative(label: str) -> bool:
    return label not in (NEUTRAL, JOY)


@dataclass(frozen=True, eq=False)
class Clip:
    path: Path
    row: dict[str, str]

    @property
    def held_out(self) -> bool:
        return self.row["repository"].startswith(_HELD_OUT_SOURCES)

    @property
    def is_calm(self) -> bool:
        """Nobody plainly shows a negative expression. Clips where that is unsure are not calm."""
        return self.row.get("negative") == "no"

    @property
    def acts_negative(self) -> bool:
        return is_negative(self.row.get("label", NEUTRAL))

    @property
    def smiles_ms(self) -> list[tuple[float, float]]:
        """When someone clearly smiles, from the first frame. Without times, the whole clip counts."""
        if self.row.get("smiles") != "clear":
            return []
        stretches = self.row["clear_smile_s"].split() or [f"0-{self.row['seconds']}"]
        return [(1000 * float(start), 1000 * float(end)) for start, end in (s.split("-") for s in stretches)]


def read_clips(*folders: Path) -> list[Clip]:
    clips = []
    for folder in folders:
        with (folder / "labels.csv").open(encoding="utf-8", newline="") as table:
            clips += [Clip(folder / row["file"], row) for row in csv.DictReader(table)]
    return clips
