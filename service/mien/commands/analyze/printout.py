"""Results as lines for a person to read."""

from collections.abc import Iterable

from mien.core.results import FaceSummary, FrameResult, Summary
from mien.reports.study.summary import RecordingSummary
from mien.reports.study.windows import Window

_LISTED_EPISODES = 12


def describe_still(file: str, result: FrameResult) -> list[str]:
    lines = [f"{file}: {_count(len(result.faces), 'face')}"]
    for face in result.faces:
        box, flaws = face.box, "".join(f", {flaw.replace('_', ' ')}" for flaw in face.quality)
        place = f"{box.width}x{box.height} at {box.x},{box.y}"
        reading = f"{face.label} {face.verdict.confidence:.0%}" if face.readable else "not readable"
        lines.append(f"  face {face.id}: {reading} ({place}{flaws})")
    return lines


def describe_sequence(file: str, summary: Summary) -> list[str]:
    verdict = f", verdict {summary.verdict.label}" if summary.verdict else ""
    heading = f"{file}: {_count(summary.frame_count, 'frame')}, {_count(len(summary.faces), 'face')}{verdict}"
    return [heading, *(line for face in summary.faces for line in _describe_face(face))]


def describe_windows(windows: Iterable[Window], summary: RecordingSummary | None) -> list[str]:
    faces = summary.faces if summary else {}
    return [
        f"  window {window}: {faces[str(window)][0].label or 'no face'}"
        for window in windows
        if not window.is_whole and str(window) in faces
    ]


def _describe_face(face: FaceSummary) -> list[str]:
    verdict, seen_s = face.verdict, sum(face.time_ms.values()) / 1000
    support = f"confidence {verdict.confidence:.0%}, {verdict.share:.0%} of {seen_s:.1f} s"
    reading = f"{verdict.label} ({support})" if verdict.share else f"not readable ({seen_s:.1f} s)"
    lines = [f"  face {face.id}: {reading}"]
    for episode in face.episodes[:_LISTED_EPISODES]:
        end = "the end" if episode.end_ms is None else _clock(episode.end_ms)
        lines.append(
            f"    {_clock(episode.start_ms)} to {end}  {episode.label}, peak at {_clock(episode.peak_ms)}"
        )
    if len(face.episodes) > _LISTED_EPISODES:
        lines.append(f"    and {len(face.episodes) - _LISTED_EPISODES} more, which --json lists")
    return lines


def _clock(milliseconds: float) -> str:
    minutes, seconds = divmod(round(milliseconds / 1000, 2), 60)
    return f"{minutes:.0f}:{seconds:05.2f}"


def _count(number: int, noun: str) -> str:
    return f"{number or 'no'} {noun}{'' if number == 1 else 's'}"
