"""What a study costs beside plain `mien analyze`, and its memory as recordings get longer.

python -m benchmarks.study [--recordings 100] [--seconds 6] [--rounds 3] [--long-minutes 10] [--trials 3000]
"""

import argparse
import contextlib
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from benchmarks.speed.meter import spread
from tests.faces import CALM, SMILING, jpeg, story, write_video

STUDY = ["--design", "study.csv", "--summary", "summary.csv", "--report", "report", "--force"]
COMMANDS = {
    "plain": ["videos"],
    "plain, one face": ["videos", "--max-faces", "1"],
    "study": STUDY,
    "study, every table": [*STUDY, "--csv", "frames.csv", "--episodes", "episodes.csv"],
}
MEMORY_RECORDINGS = 2


def write_study(folder: Path, recording: Path, count: int, seconds: float) -> None:
    """Copies of one recording, each with three windows and a baseline of its own."""
    (folder / "videos").mkdir(parents=True)
    lines, third_ms = ["path,participant,condition,start_ms,end_ms,baseline"], round(1000 * seconds / 3)
    for number in range(count):
        video, rest = f"videos/{number}{recording.suffix}", f"{number}.jpg"
        shutil.copy(recording, folder / video)
        (folder / rest).write_bytes(jpeg(CALM))
        for place, condition in enumerate(("before", "film", "after")):
            lines.append(f"{video},P{number},{condition},{place * third_ms},{(place + 1) * third_ms},{rest}")
    (folder / "study.csv").write_text("\n".join(lines))


def measure(folder: Path, arguments: list[str]) -> tuple[float, float, float]:
    """Seconds of CPU time and by the clock, and the most megabytes that all its processes held at once."""
    cpu_before, began, peak = _children_cpu_s(), time.perf_counter(), 0
    command = psutil.Popen(
        [sys.executable, "-m", "mien", "analyze", *arguments], cwd=folder, stdout=subprocess.DEVNULL
    )
    while command.poll() is None:
        with contextlib.suppress(psutil.Error):
            peak = max(peak, sum(each.memory_info().rss for each in (command, *command.children())))
        time.sleep(0.1)
    if command.returncode:
        sys.exit(f"mien analyze {' '.join(arguments)} failed.")
    return _children_cpu_s() - cpu_before, time.perf_counter() - began, peak / 1e6


def _children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def compare_times(folder: Path, rounds: int) -> None:
    # They take turns, so that all share any slow spell.
    results = np.array([[measure(folder, each) for each in COMMANDS.values()] for _ in range(rounds)])
    print("| Command | CPU time | Against plain | By the clock | Against plain |\n" + "| --- " * 5 + "|")
    for name, (cpu_s, clock_s, _) in zip(COMMANDS, results.transpose(1, 2, 0), strict=True):
        cpu = f"{np.median(cpu_s):.1f} s | {spread(cpu_s / results[:, 0, 0])}"
        print(
            f"| {name} | {cpu} | {np.median(clock_s):.1f} s | {spread(clock_s / results[:, 0, 1])} |",
            flush=True,
        )


def compare_memory(scratch: Path, piece: Path, seconds: int, long_minutes: float) -> None:
    """Transport streams can be joined as they are."""
    print("\n| Length of each recording | Memory of the study with every table |\n| --- | --- |")
    for minutes in (long_minutes / 10, long_minutes):
        copies, folder = max(round(60 * minutes / seconds), 1), scratch / f"{minutes} minutes"
        (joined := scratch / "joined.ts").write_bytes(piece.read_bytes() * copies)
        write_study(folder, joined, MEMORY_RECORDINGS, copies * seconds)
        _, _, megabytes = measure(folder, COMMANDS["study, every table"])
        print(f"| {copies * seconds} s | {megabytes:.0f} MB |", flush=True)


def compare_trials(folder: Path, piece: Path, seconds: int, trials: int) -> None:
    """One recording with a window of half a second every tenth of one."""
    (folder / "videos").mkdir(parents=True)
    (folder / "videos/0.ts").write_bytes(piece.read_bytes() * (trials // 10 // seconds + 1))
    rows = (f"videos/0.ts,P0,c{trial % 4},{100 * trial},{100 * trial + 500}" for trial in range(trials))
    (folder / "study.csv").write_text("\n".join(["path,participant,condition,start_ms,end_ms", *rows]))
    plain_s, study_s = (measure(folder, COMMANDS[name])[0] for name in ("plain", "study, every table"))
    print(f"\nOne recording with {trials:,} windows and every table: {study_s / plain_s:.2f}× plain")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--recordings", type=int, default=100)
    parser.add_argument("--seconds", type=int, default=6)
    parser.add_argument("--rounds", type=int, default=3, help="0 leaves the times out")
    parser.add_argument("--long-minutes", type=float, default=10, help="0 leaves the memory out")
    parser.add_argument("--trials", type=int, default=3000, help="0 leaves the large design out")
    given = parser.parse_args()
    frames = story(*((who, 10 * given.seconds) for who in (CALM, SMILING, CALM)))
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        if given.rounds:
            recording = write_video(scratch / "piece.mp4", frames)
            write_study(scratch / "timed", recording, given.recordings, given.seconds)
            compare_times(scratch / "timed", given.rounds)
        piece = write_video(scratch / "piece.ts", frames)
        if given.long_minutes:
            compare_memory(scratch, piece, given.seconds, given.long_minutes)
        if given.trials:
            compare_trials(scratch / "trials", piece, given.seconds, given.trials)


if __name__ == "__main__":
    main()
