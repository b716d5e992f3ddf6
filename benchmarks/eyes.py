"""Gaze, blinks and hidden eyes, and how often each preset gesture fires in ordinary conversation.

    python -m benchmarks.eyes TALK LONDON face_landmarker.task

There is no true gaze here. It is compared with the camera, for people who look into it, and with
the irises of MediaPipe's face landmarker, which also taught the eye network. The first run needs `mediapipe`.
"""

import argparse
import math
from collections import Counter
from pathlib import Path
from statistics import mean, median

import cv2
import numpy as np

import mien
from benchmarks.accuracy.sets import london_pairs
from benchmarks.conversation.clips import Clip, read_clips
from benchmarks.conversation.plays import Play, as_file
from benchmarks.gestures.blinks import Interval, blinks_in, found_in, teachers_eyes
from mien.core.gestures.presets import PRESETS

_EYEWEAR = {
    "sunglasses": (0.4, 15, 0.95),
    "a patch": (0.36, 15, 1),
    "glare": (0.19, 245, 0.7),
    "clear glasses": (0, 0, 0),
}
"""The half-width of a lens in eye spans, its grey level and its opacity. The recipe draws otherwise."""
_MOVING_IRIS = 0.04
"""The spread, in widths of an eye, from which the teacher's irises move more than its noise."""


def blinks_of(play: Play) -> list[Interval]:
    times = [event.timestamp_ms for frame in play.frames for event in frame.events if event.label == "blink"]
    return list(zip(times[::2], times[1::2], strict=True))


def conversation_rows(plays: dict[Clip, Play], teachers: dict[Clip, list]) -> dict[str, str]:
    calm = [play for clip, play in plays.items() if clip.is_calm]
    minutes = sum(play.face_minutes for play in calm)
    starts = Counter(
        event.label
        for play in calm
        for frame in play.frames
        for event in frame.events
        if event.type == "gesture_started"
    )
    rows = {f"`{name}` a minute": f"{starts[name] / minutes:.2f}" for name in PRESETS}
    pairs = [
        (blinks_of(plays[clip]), blinks_in([row[:2] for row in teachers[clip]]))
        for clip in plays
        if clip in teachers
    ]
    found = [each for ours, theirs in pairs for each in found_in(theirs, ours)]
    true = [each for ours, theirs in pairs for each in found_in(ours, theirs)]
    rows["The teacher's blinks that are found"] = f"{mean(found):.0%} of {len(found)}"
    rows["Our blinks that it sees too"] = f"{mean(true):.0%} of {len(true)}"
    agreements = [
        r for clip in plays if clip in teachers and (r := _with_irises(plays[clip], teachers[clip]))
    ]
    rows["Eyes aside, correlation with its irises: median; least"] = (
        f"{median(agreements):.2f}; {min(agreements):.2f} ({len(agreements)} clips)"
    )
    for name, wears in (("with clear glasses", True), ("without", False)):
        faces = [
            face
            for clip, play in plays.items()
            if ("glasses" in clip.row["notes"]) == wears and "glare" not in clip.row["notes"]
            for face in play.faces
        ]
        rows[f"Frames with `eyes_hidden`, {name}"] = (
            f"{mean('eyes_hidden' in face.quality for face in faces):.1%}"
        )
    return rows


def _with_irises(play: Play, teacher: list) -> float | None:
    """For a clip in which they move."""
    irises = {round(ms): aside for ms, closure, aside in teacher if closure < 0.4}
    pairs = [
        (face.gaze.yaw - face.pose.yaw, irises[round(frame.timestamp_ms)])
        for frame in play.frames
        for face in frame.faces[:1]
        if face.gaze and round(frame.timestamp_ms) in irises
    ]
    if len(pairs) < 30 or np.std(pairs, axis=0)[1] < _MOVING_IRIS:
        return None
    return float(np.corrcoef(np.transpose(pairs))[0, 1])


def wearing(picture: np.ndarray, face: mien.FaceResult, kind: str) -> np.ndarray:
    eyes = [
        np.add(face.points[f"{side}_eye_outer"], face.points[f"{side}_eye_inner"]) / 2
        for side in ("left", "right")
    ]
    span, (size, shade, opacity) = math.dist(*eyes), _EYEWEAR[kind]
    lenses, framed = np.zeros(picture.shape, np.float32), picture.copy()
    for eye in eyes[: 1 if kind == "a patch" else 2]:
        cv2.ellipse(lenses, (eye, (2 * size * span, 1.4 * size * span), 0), opacity, cv2.FILLED)
        if kind != "a patch":
            cv2.ellipse(framed, (eye, (0.84 * span, 0.6 * span), 0), 20, 3)
    lenses = cv2.GaussianBlur(lenses, None, 1.5)
    return cv2.blendLinear(np.full_like(picture, shade), framed, lenses, 1 - lenses)


def portrait_rows(analyzer: mien.Analyzer, paths: list[Path]) -> dict[str, str]:
    pictures = [cv2.imread(path, cv2.IMREAD_GRAYSCALE) for path in paths]
    faces = [analyzer.image(picture, points=True).faces[0] for picture in pictures]
    errors = [math.hypot(face.gaze.yaw, face.gaze.pitch) for face in faces if face.gaze]
    rows = {"Gaze into the camera, mean error": f"{mean(errors):.1f}° ({len(errors)} of {len(faces)} photos)"}
    for kind in _EYEWEAR:
        worn = [
            face
            for each in zip(pictures, faces, strict=True)
            for face in analyzer.image(wearing(*each, kind)).faces
        ]
        flagged, readable = (
            sum("eyes_hidden" in face.quality for face in worn),
            sum(face.readable for face in worn),
        )
        rows[f"Drawn {kind}: flagged; readable"] = f"{flagged}; {readable} of {len(worn)}"
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("talk", "london", "task"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--tuning", action="store_true", help="score only what chose the settings")
    parser.add_argument("--cache", type=Path, default=Path(".cache/blinks"), help="keeps MediaPipe's answers")
    arguments = parser.parse_args()
    analyzer = mien.Analyzer()
    clips = [clip for clip in read_clips(arguments.talk) if not (arguments.tuning and clip.held_out)]
    alone = [clip for clip in clips if (clip.row["people"], clip.row["one_shot"]) == ("1", "yes")]
    teachers = {clip: teachers_eyes(clip.path, arguments.task, arguments.cache) for clip in alone}
    plays = {clip: as_file(analyzer, clip.path, gestures=list(PRESETS)) for clip in clips}
    people = [
        person for person in london_pairs(arguments.london) if not (arguments.tuning and person.held_out)
    ]
    columns = [
        conversation_rows({clip: play for clip, play in plays.items() if clip.held_out >= held_out}, teachers)
        | portrait_rows(
            analyzer, [path for each in people if each.held_out >= held_out for path in each.paths]
        )
        for held_out in ((False,) if arguments.tuning else (False, True))
    ]
    print("| Measure | All | Held out |\n| --- | --- | --- |")
    for name in columns[0]:
        print(f"| {name} | {' | '.join(column[name] for column in columns)} |")


if __name__ == "__main__":
    main()
