"""Lists a recording's episodes, from its summary, and its gestures, from its events."""

from dataclasses import dataclass
from typing import Literal

from mien.columns import table_ms
from mien.core.results import Event, FaceResult, FrameResult, Summary

Kind = Literal["expression", "gesture"]


@dataclass(slots=True)
class Occurrence:
    """An episode or a gesture. Its fields are the columns of `--episodes`."""

    face_id: int
    kind: Kind
    label: str
    start_ms: float
    peak_ms: float
    end_ms: float
    duration_ms: float
    confidence: float | None
    ended: int
    """0 if it was still under way at the recording's end."""


@dataclass(slots=True)
class _Gesture:
    start_ms: float
    peak_ms: float
    score: float


@dataclass(slots=True)
class _Face:
    label: str
    seen_ms: float
    belief: float = 0.0
    """The sum of the posteriors of its present label, over `frames`."""
    frames: int = 0


class OccurrenceLog:
    def __init__(self) -> None:
        self._faces: dict[int, _Face] = {}
        self._confidences: dict[tuple[int, float], float | None] = {}
        self._under_way: dict[tuple[int, str], _Gesture] = {}
        self._gestures: list[Occurrence] = []

    def add(self, frame: FrameResult) -> None:
        for event in frame.events:
            self._note(event, frame.timestamp_ms)
        for face in frame.faces:
            self._follow(face, frame.timestamp_ms)

    def occurrences(self, summary: Summary) -> list[Occurrence]:
        """In order of their start. What has not ended lasts until its face's last frame."""
        found = list(self._gestures)
        for (face_id, name), gesture in self._under_way.items():
            found.append(_of_gesture(face_id, name, gesture, self._faces[face_id].seen_ms, ended=False))
        for face in summary.faces:
            for episode in face.episodes:
                end_ms, confidence = episode.end_ms, self._confidences.get((face.id, episode.end_ms or 0))
                if end_ms is None:
                    last = self._faces[face.id]
                    end_ms, confidence = last.seen_ms, round(last.belief / last.frames, 4)
                times = _times(episode.start_ms, episode.peak_ms, end_ms)
                ended = int(episode.end_ms is not None)
                found.append(Occurrence(face.id, "expression", episode.label, *times, confidence, ended))
        return sorted(found, key=lambda each: (each.start_ms, each.face_id, each.kind, each.label))

    def _note(self, event: Event, now_ms: float) -> None:
        key = event.face_id, event.label or ""
        match event.type:
            case "expression_ended":
                self._confidences[event.face_id, event.timestamp_ms] = event.confidence
            case "gesture_started":
                self._under_way[key] = _Gesture(event.timestamp_ms, now_ms, event.confidence or 0.0)
            case "gesture_ended":
                gesture = self._under_way.pop(key)
                gesture.score = event.confidence or gesture.score
                self._gestures.append(_of_gesture(*key, gesture, event.timestamp_ms, ended=True))
            case "face_lost":
                self._faces.pop(event.face_id, None)

    def _follow(self, face: FaceResult, now_ms: float) -> None:
        known = self._faces.get(face.id)
        if known is None or known.label != face.label:
            known = self._faces[face.id] = _Face(face.label, now_ms)
        known.seen_ms, known.frames = now_ms, known.frames + 1
        known.belief += face.posterior[face.label]
        for (face_id, name), gesture in self._under_way.items():
            if face_id == face.id and face.gestures[name] > gesture.score:
                gesture.peak_ms, gesture.score = now_ms, face.gestures[name]


def _of_gesture(face_id: int, name: str, gesture: _Gesture, end_ms: float, *, ended: bool) -> Occurrence:
    # A blink is known for one only once it is over.
    times = _times(gesture.start_ms, min(gesture.peak_ms, end_ms), end_ms)
    return Occurrence(face_id, "gesture", name, *times, gesture.score, int(ended))


def _times(start_ms: float, peak_ms: float, end_ms: float) -> tuple[float, float, float, float]:
    """With the duration."""
    start_ms, peak_ms, end_ms = map(table_ms, (start_ms, peak_ms, end_ms))
    return start_ms, peak_ms, end_ms, table_ms(end_ms - start_ms)
