"""Calm speech: what must stay silent, the blinks, and winks that are put together from them."""

import cv2
import numpy as np

import mien
from benchmarks.accuracy.sets import Item
from benchmarks.gestures.blinks import Closures, blinks_in, found_in
from benchmarks.gestures.plays import Play, events_of, report, timed
from benchmarks.gestures.takes import filmed, video_frames
from mien.core.gestures.presets import PRESETS

_SILENT = ("mouth_open", "pucker", "wink_left", "wink_right", "eyes_closed")
_NEARBY_FRAMES = 8


def report_speech(plays: list[Play], teachers: list[Closures]) -> None:
    report(
        "No `mouth_open`, `pucker`, wink or `eyes_closed`",
        ((play.held_out, not any(play.starts[name] for name in _SILENT)) for play in plays),
    )
    report(
        "No preset but `blink`",
        (
            (play.held_out, not any(play.starts[name] for name in PRESETS if name != "blink"))
            for play in plays
        ),
    )
    pairs = [
        (play, play.intervals("blink"), blinks_in(theirs))
        for play, theirs in zip(plays, teachers, strict=True)
    ]
    report(
        "MediaPipe's blinks that `blink` reports",
        ((play.held_out, found) for play, ours, theirs in pairs for found in found_in(theirs, ours)),
    )
    report(
        "`blink` events that MediaPipe sees too",
        ((play.held_out, found) for play, ours, theirs in pairs for found in found_in(ours, theirs)),
    )


def report_held_eyes(analyzer: mien.Analyzer, clips: list[Item], teachers: list[Closures]) -> None:
    """From the frame that MediaPipe finds most shut, one eye or both are pasted into the most open nearby."""
    outcomes: dict[str, list[tuple[bool, bool]]] = {"wink": [], "eyes_closed": []}
    for clip, closures in zip(clips, teachers, strict=True):
        if not blinks_in(closures):
            continue
        frames, closure = [frame for _, frame in video_frames(clip.last)], np.array(closures)[:, 1]
        peak = closure.argmax()
        first = max(peak - _NEARBY_FRAMES, 0)
        opened, shut = frames[first + closure[first : peak + _NEARBY_FRAMES].argmin()], frames[peak]
        for name, sides, count in [
            ("wink_left", ["left"], 12),
            ("wink_right", ["right"], 12),
            ("eyes_closed", ["left", "right"], 30),
        ]:
            pictures = [opened] * 12 + [with_eyes_of(analyzer, opened, shut, sides)] * count + [opened] * 6
            events = events_of(analyzer, timed(filmed(pictures)), list(PRESETS))
            outcomes["wink" if len(sides) == 1 else name].append(
                (clip.held_out, [event.label for event in events] == [name, name])
            )
    report("One eye pasted shut gives that eye's wink, and nothing else", outcomes["wink"])
    report("Both give `eyes_closed`, and nothing else", outcomes["eyes_closed"])


def with_eyes_of(
    analyzer: mien.Analyzer, picture: np.ndarray, other: np.ndarray, sides: list[str]
) -> np.ndarray:
    points, mask = analyzer.image(other, points=True).faces[0].points, np.zeros(picture.shape, np.float32)
    for side in sides:
        inner, outer = (np.array(points[f"{side}_eye_{corner}"]) for corner in ("inner", "outer"))
        width = np.linalg.norm(outer - inner)
        cv2.ellipse(mask, ((inner + outer) / 2, (1.8 * width, 1.3 * width), 0), 1, cv2.FILLED)
    mask = cv2.GaussianBlur(mask, None, 0.1 * width)
    return cv2.blendLinear(other, picture, mask, 1 - mask)
