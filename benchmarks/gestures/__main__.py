import argparse
from pathlib import Path

import mien
from benchmarks import gestures
from benchmarks.gestures import posed, speech, still
from benchmarks.gestures.blinks import teachers_closures
from benchmarks.gestures.plays import Play, events_of, timed
from benchmarks.gestures.takes import read_takes, video_frames
from mien.gestures.presets import PRESETS

PARTS = ("presets", "taught", "speech", "steadiness", "cost")


def heading(*columns: str) -> None:
    print(f"\n| {' | '.join(columns)} |\n{'| --- ' * len(columns)}|")


def main() -> None:
    parser = argparse.ArgumentParser(description=gestures.__doc__)
    for name in ("ckplus", "london", "speech", "task"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--cache", type=Path, default=Path(".cache/blinks"), help="keeps MediaPipe's answers")
    arguments = parser.parse_args()
    analyzer, parts = mien.Analyzer(), set(arguments.only)

    takes, videos = read_takes(arguments.ckplus), sorted(arguments.speech.glob("*.mp4"))
    lessons = posed.teach(analyzer, takes) if "taught" in parts else {}
    watched = [*PRESETS, *filter(None, lessons.values())]
    spoken = [
        Play(
            speech.speaker_of(video) not in speech.TRAINED_ON,
            events_of(analyzer, video_frames(video), watched),
        )
        for video in (videos if parts & {"speech", "taught"} else ())
    ]
    if "speech" in parts:
        heading("Calm speech", "All", "Speakers not trained on")
        closures = [teachers_closures(video, arguments.task, arguments.cache) for video in videos]
        speech.report_speech(spoken, closures)
        speech.report_held_eyes(analyzer, videos, closures)
    if parts & {"presets", "taught"}:
        heading("CK+", "All", "Held-out half")
        plays = [Play(take.held_out, events_of(analyzer, timed(take.frames()), watched)) for take in takes]
        posed.report_presets(takes, plays)
        if lessons:
            posed.report_taught(lessons, takes, plays, spoken)
    if "steadiness" in parts:
        heading("A still face", "All", "Held-out half")
        still.report_steadiness(analyzer, arguments.london)
    if "cost" in parts:
        heading("Model", "A frame", "Actions add", "With all presets")
        still.report_cost()


if __name__ == "__main__":
    main()
