"""A recording's episodes and gestures, as its summary lists them, with the details that it lacks."""

from dataclasses import dataclass
from typing import Literal

from mien.columns import table_ms
from mien.core.results import (
    Episode,
    EventType,
    FaceSummary,
    FrameResult,
    GestureEpisode,
    LabelledTime,
    Summary,
)

OccurrenceKind = Literal["expression", "gesture"]


@dataclass(slots=True)
class Occurrence:
    """An episode or a gesture. Its fields are the columns of `--episodes`."""

    face_id: int
    kind: OccurrenceKind
    label: str
    start_ms: float
    peak_ms: float
    end_ms: float
    duration_ms: float
    confidence: float | None
    ended: int
    """0 if it was still under way at the recording's end."""


@dataclass(slots=True)
class _Peak:
    timestamp_ms: float
    score: float


class OccurrenceLog:
    """Notes episodes' confidences, gestures' peaks, and when each face was last seen."""

    def __init__(self) -> None:
        self._seen_ms: dict[int, float] = {}
        self._confidences: dict[tuple[int, EventType, float], float | None] = {}
        """Of each event, by its face, type and time."""
        self._peaks: dict[tuple[int, str | None], dict[float, _Peak]] = {}
        """By the face and the gesture's name, and then by its start."""

    def add(self, frame: FrameResult) -> None:
        for event in frame.events:
            if event.type in ("expression_started", "expression_ended"):
                self._confidences[event.face_id, event.type, event.timestamp_ms] = event.confidence
            elif event.type == "gesture_started":
                peak = _Peak(frame.timestamp_ms, event.confidence or 0.0)
                self._peaks.setdefault((event.face_id, event.label), {})[event.timestamp_ms] = peak
        for face in frame.faces:
            self._seen_ms[face.id] = frame.timestamp_ms
            for name, score in face.gestures.items():
                # Between two makings the score stays under the threshold, and so under the peak.
                latest = next(reversed(self._peaks.get((face.id, name), {}).values()), None)
                if latest and score > latest.score:
                    latest.timestamp_ms, latest.score = frame.timestamp_ms, score

    def occurrences(self, summary: Summary) -> list[Occurrence]:
        """In order of their start."""
        found = [self._of_episode(face, each) for face in summary.faces for each in face.episodes]
        found += [self._of_gesture(face, each) for face in summary.faces for each in face.gestures]
        return sorted(found, key=lambda each: (each.start_ms, each.face_id, each.kind, each.label))

    def _of_episode(self, face: FaceSummary, episode: Episode) -> Occurrence:
        if episode.end_ms is not None:
            confidence = self._confidences[face.id, "expression_ended", episode.end_ms]
        elif stretch := next(filter(lambda each: _is_stretch_of(episode, each), face.stretches or ()), None):
            confidence = round(stretch.confidence, 4)
        else:
            confidence = self._confidences.get((face.id, "expression_started", episode.start_ms))
        return self._occurrence(face, "expression", episode, episode.peak_ms, confidence)

    def _of_gesture(self, face: FaceSummary, gesture: GestureEpisode) -> Occurrence:
        peak = self._peaks[face.id, gesture.label][gesture.start_ms]
        score = max(peak.score, gesture.confidence or 0.0)
        return self._occurrence(face, "gesture", gesture, peak.timestamp_ms, score)

    def _occurrence(
        self,
        face: FaceSummary,
        kind: OccurrenceKind,
        listed: Episode | GestureEpisode,
        peak_ms: float,
        confidence: float | None,
    ) -> Occurrence:
        """What has not ended lasts until its face's last frame."""
        end_ms = self._seen_ms[face.id] if listed.end_ms is None else listed.end_ms
        # A blink is known for one only once it is over.
        start_ms, peak_ms, end_ms = map(table_ms, (listed.start_ms, min(peak_ms, end_ms), end_ms))
        duration_ms, ended = table_ms(end_ms - start_ms), int(listed.end_ms is not None)
        return Occurrence(
            face.id, kind, listed.label, start_ms, peak_ms, end_ms, duration_ms, confidence, ended
        )


def _is_stretch_of(episode: Episode, stretch: LabelledTime) -> bool:
    """In a close race a stretch counts as another label, and its confidence is then that label's."""
    return stretch.start_ms >= episode.start_ms and stretch.label == stretch.counts_as == episode.label
