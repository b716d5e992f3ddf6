import argparse
from itertools import islice
from pathlib import Path

import benchmarks.gestures
import mien
from benchmarks.accuracy.sets import speech_clips
from benchmarks.gestures import posed, speech, still
from benchmarks.gestures.blinks import teachers_closures
from benchmarks.gestures.plays import Play, events_of, timed
from benchmarks.gestures.takes import read_takes, video_frames
from mien.core.gestures.presets import PRESETS

PARTS = ("presets", "speech", "taught", "steadiness", "cost")


def heading(*columns: str) -> None:
    print(f"\n| {' | '.join(columns)} |\n{'| --- ' * len(columns)}|")


def main() -> None:
    parser = argparse.ArgumentParser(description=benchmarks.gestures.__doc__)
    for name in ("ckplus", "london", "speech", "task"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--cache", type=Path, default=Path(".cache/blinks"), help="keeps MediaPipe's answers")
    arguments = parser.parse_args()
    analyzer, parts = mien.Analyzer(), set(arguments.only)

    takes, clips = read_takes(arguments.ckplus), speech_clips(arguments.speech)

    def spoken(gestures: list) -> list[Play]:
        return [Play(clip.held_out, events_of(analyzer, video_frames(clip.last), gestures)) for clip in clips]

    def acted(gestures: list, step: int) -> list[Play]:
        return [
            Play(take.held_out, events_of(analyzer, islice(timed(take.frames()), 0, None, step), gestures))
            for take in takes
        ]

    if "presets" in parts:
        heading("CK+", "All", "Held-out half")
        posed.report_presets(takes, acted(list(PRESETS), step=1))
    if "speech" in parts:
        heading("Calm speech", "All", "Held-out speakers")
        closures = [teachers_closures(clip.last, arguments.task, arguments.cache) for clip in clips]
        speech.report_speech(spoken(list(PRESETS)), closures)
        speech.report_held_eyes(analyzer, clips, closures)
    if "taught" in parts:
        heading("Taught gestures", "All", "Held-out half")
        lessons = posed.teach(analyzer, takes)
        taught = [gesture for gesture in lessons.values() if gesture]
        # At 10 frames a second, since so many gestures take two sessions.
        posed.report_taught(lessons, takes, acted(taught, step=3), spoken(taught))
    if "steadiness" in parts:
        heading("A still face", "All", "Held-out half")
        still.report_steadiness(analyzer, arguments.london)
    if "cost" in parts:
        heading("Model", "A frame", "Actions add", "With all presets")
        still.report_cost()


if __name__ == "__main__":
    main()
