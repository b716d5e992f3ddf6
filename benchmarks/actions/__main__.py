import argparse
from itertools import chain
from pathlib import Path

import mien
from benchmarks import actions
from benchmarks.accuracy.sets import ck_pairs, london_pairs, speech_clips
from benchmarks.actions.coded import coded_table
from benchmarks.actions.moving import speech, steadiness
from recipes.network.teacher import Teacher


def main() -> None:
    parser = argparse.ArgumentParser(description=actions.__doc__)
    for name in ("ckplus", "london", "speech", "teacher"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--openface", type=Path, help="a table of OpenFace's output for the same frames")
    parser.add_argument("--model", default="default")
    arguments = parser.parse_args()
    analyzer, teacher = mien.Analyzer(arguments.model), Teacher(arguments.teacher)
    photos = [path for pair in london_pairs(arguments.london) if pair.held_out for path in pair.paths]
    videos = [clip.last for clip in speech_clips(arguments.speech) if clip.held_out]
    for line in chain(
        coded_table(analyzer, teacher, arguments.ckplus, ck_pairs(arguments.ckplus), arguments.openface),
        ["", "| Measure | Result |", "| --- | --- |"],
        steadiness(analyzer, photos),
        speech(analyzer, teacher, videos),
    ):
        print(line, flush=True)


if __name__ == "__main__":
    main()
