"""The study of docs/study.md, and `mien analyze` called in the test's own process."""

import csv
import re
from pathlib import Path
from unittest import mock

from mien.commands.analyze import run
from tests.commands import call_mien
from tests.faces import CALM, SMILING, jpeg, story, write_video

DOCS = Path(__file__).parent.parent / "docs"
FRAME_MS = 250
A4 = {"width": 688, "height": 1017}
"""What a page leaves within the reports' margins, in CSS pixels."""


def snippet(language, opening=""):
    guide = (DOCS / "study.md").read_text("utf-8")
    return re.search(rf"```{language}\n({opening}.*?)```", guide, re.DOTALL)[1]


def write_recording(path, *parts):
    """At four frames a second."""
    frames = [frame[::2, ::2] for frame in story(*parts)]
    path.parent.mkdir(parents=True, exist_ok=True)
    return write_video(path, frames, times_ms=[FRAME_MS * index for index in range(len(frames))])


def write_guide_study(folder):
    """Both smile from 11 s, and the second is out of view from 6 s to 8 s."""
    write_recording(folder / "videos/p01.mp4", (CALM, 44), (SMILING, 12), (CALM, 4))
    write_recording(folder / "videos/p02.mp4", (CALM, 24), (None, 8), (CALM, 12), (SMILING, 16))
    write_recording(folder / "neutral/p02.mp4", (CALM, 4))
    (folder / "neutral/p01.jpg").write_bytes(jpeg(CALM))
    (folder / "study.csv").write_text(snippet("csv"))


def analyze(*arguments):
    """With no workers, each of which would take most of a second to start."""
    with mock.patch.object(run, "_count_workers", return_value=0):
        return call_mien("analyze", *arguments)


def rows(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
