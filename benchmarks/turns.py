"""Calm and smiling faces at every angle of the head, as stills.

    python -m benchmarks.turns LONDON_TURNED POINTING

Half of the London people and seven of Pointing'04's ten were trained on, so only the others are scored.
"""

import argparse
import re
from collections import defaultdict
from pathlib import Path

import mien
from benchmarks.conversation.clips import is_negative
from mien.core.labels import JOY
from recipes.network.faces import pointing_people


def groups_of(london: Path, pointing: Path) -> dict[str, list[Path]]:
    groups = defaultdict(list)
    for person in sorted({path.name[:3] for path in london.glob("*.jpg")})[1::2]:
        for path in sorted(london.glob(f"{person}_*.jpg")):
            _, mood, _, angle = path.stem.split("_")
            groups[f"London, {mood}, {angle}"].append(path)
    for person in pointing_people(pointing)[1]:
        for path in sorted(pointing.glob(f"{person}*.jpg")):
            groups["Pointing, any angle"].append(path)
            if int(re.findall(r"[+-]\d+", path.stem)[0]) <= -30:
                groups["Pointing, bowed by 30° or more"].append(path)
    return groups


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("london", type=Path)
    parser.add_argument("pointing", type=Path)
    parser.add_argument("--model", default="default")
    arguments = parser.parse_args()
    analyzer = mien.Analyzer(arguments.model)
    print("| Photos | Found | Readable | Negative | Joy |\n| --- | --- | --- | --- | --- |")
    for name, paths in sorted(groups_of(arguments.london, arguments.pointing).items()):
        faces = [face for path in paths for face in analyzer.image(path, max_faces=1).faces]
        counts = (
            sum(face.readable for face in faces),
            sum(is_negative(face.label) for face in faces),
            sum(face.label == JOY for face in faces),
        )
        print(f"| {name} | {len(faces)} of {len(paths)} | {' | '.join(map(str, counts))} |", flush=True)


if __name__ == "__main__":
    main()
