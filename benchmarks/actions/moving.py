"""Levels over time: under sensor noise, in speech, in blinks and in winks."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from sklearn.metrics import roc_auc_score

import mien
from benchmarks.accuracy.plays import FPS, photo
from mien.core.actions import ACTIONS
from mien.core.face.finder import shared_finder
from mien.core.face.geometry import Face
from recipes.network.teacher import Scores, Teacher

_SENSOR_NOISE, _STEADY = 4, 0.03
_SHUT, _OPEN = 0.5, 0.25
"""The teacher's `eyeBlink`."""
_PUCKERED = 0.7
_SPEECH_FPS = 25


class Frame(NamedTuple):
    image: np.ndarray
    face: Face
    scores: Scores
    levels: dict[str, float]


def steadiness(analyzer: mien.Analyzer, photos: list[Path]) -> Iterator[str]:
    """The standard deviation of each level over the second of two seconds of one noisy photo."""
    rng, spreads = np.random.default_rng(0), []
    for image in map(photo, photos):
        session = analyzer.session(fps=FPS)
        noisy = (image + _SENSOR_NOISE * rng.standard_normal(image.shape, np.float32) for _ in range(2 * FPS))
        faces = [session.frame(frame.clip(0, 255).astype(np.uint8)).faces[0] for frame in noisy]
        spreads.append(np.std([list(face.actions.values()) for face in faces[FPS:]], axis=0))
    worst = np.max(spreads, axis=0)
    yield f"| Deviation of a level under noise, {len(photos)} photos: mean | {np.mean(spreads):.3f} |"
    yield f"| Photos on which no level deviates by 0.03 | {sum(np.max(spreads, axis=1) < _STEADY)} |"
    yield f"| The worst of any action on any photo | {worst.max():.3f}, `{ACTIONS[worst.argmax()]}` |"


def speech(analyzer: mien.Analyzer, teacher: Teacher, videos: list[Path]) -> Iterator[str]:
    clips = [list(_frames(analyzer, teacher, video)) for video in videos]
    frames = [frame for clip in clips for frame in clip]
    for action, score, least in (
        ("left_eye_close", "eyeBlink", _SHUT),
        ("right_eye_close", "eyeBlink", _SHUT),
        ("pucker", "mouthPucker", _PUCKERED),
    ):
        seen = [frame.scores[score] > least for frame in frames]
        area = roc_auc_score(seen, [frame.levels[action] for frame in frames])
        yield f"| AUC of `{action}` against the teacher, {sum(seen)} of {len(seen)} frames | {area:.2f} |"
    for action in ("jaw_drop", "pucker"):
        peaks = [max(frame.levels[action] for frame in clip) for clip in clips]
        median, highest = np.percentile(peaks, (50, 100))
        yield f"| Peak `{action}` of {len(clips)} clips: median; highest | {median:.2f}; {highest:.2f} |"
    shut, other = np.array([pair for clip in clips for pair in _winks(analyzer, clip)]).T
    right = sum((shut > 0.5) & (other < 0.5))
    yield f"| Spliced winks with only the shut eye over 0.5 | {right} of {len(shut)} |"
    yield f"| Their median level: shut eye; open eye | {np.median(shut):.2f}; {np.median(other):.2f} |"


def _frames(analyzer: mien.Analyzer, teacher: Teacher, video: Path) -> Iterator[Frame]:
    session = analyzer.session(fps=_SPEECH_FPS)
    for image, face in _video_faces(video):
        if (faces := session.frame(image).faces) and (scores := teacher.read(image, face)):
            yield Frame(image, face, scores, faces[0].actions)


def _video_faces(path: Path) -> Iterator[tuple[np.ndarray, Face]]:
    """Each frame that has a face, with its mesh."""
    finder, faces = shared_finder(), []
    with av.open(str(path)) as video:
        for frame in video.decode(video=0):
            image = frame.to_ndarray(format="gray")
            followed = [fit for face in faces if (fit := finder.follow(image, face.region, quickly=False))]
            faces = followed or finder.search(image, 1)[0]
            yield from ((image, face) for face in faces)


def _winks(analyzer: mien.Analyzer, clip: list[Frame]) -> Iterator[tuple[float, float]]:
    """Half of a clip's deepest blink beside half of the nearest open-eyed frame: both eyes' levels."""
    blinks = np.array([frame.scores["eyeBlink"] for frame in clip])
    deepest, opened = blinks.argmax(), np.flatnonzero(blinks < _OPEN)
    if blinks[deepest] < _SHUT or not len(opened):
        return
    blink, stare = clip[deepest], clip[opened[abs(opened - deepest).argmin()]]
    # The person's own left is the picture's right.
    on_left = np.arange(blink.image.shape[1]) > blink.face.anchors[:2, 0].mean()
    for half, shut, other in ((on_left, "left", "right"), (~on_left, "right", "left")):
        levels = analyzer.image(np.where(half, blink.image, stare.image)).faces[0].actions
        yield levels[f"{shut}_eye_close"], levels[f"{other}_eye_close"]
