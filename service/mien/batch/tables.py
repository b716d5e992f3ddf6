"""Results as spreadsheet rows."""

from collections.abc import Iterator

from mien.results import FrameResult, Summary

Row = list[str | float]


def frame_header(labels: tuple[str, ...]) -> Row:
    fixed = "file seq timestamp_ms face_id label intensity x y width height yaw pitch roll quality baseline"
    return [*fixed.split(), *map(as_text, labels)]


def frame_rows(file: str, result: FrameResult) -> Iterator[Row]:
    for face in result.faces:
        box, pose = face.box, face.pose
        row: Row = [as_text(file), result.seq, round(result.timestamp_ms, 3), face.id, as_text(face.label)]
        row += [face.intensity, box.x, box.y, box.width, box.height, pose.yaw, pose.pitch, pose.roll]
        yield [*row, " ".join(face.quality), face.baseline, *face.posterior.values()]


def summary_header(labels: tuple[str, ...]) -> Row:
    times = [as_text(f"{label}_ms") for label in labels]
    return ["file", "face_id", "verdict", "confidence", "share", "episodes", *times]


def summary_rows(file: str, summary: Summary) -> Iterator[Row]:
    for face in summary.faces:
        verdict = face.verdict
        row: Row = [as_text(file), face.id, as_text(verdict.label), verdict.confidence, verdict.share]
        yield [*row, len(face.episodes), *face.time_ms.values()]


def as_text(cell: str) -> str:
    """Keep a spreadsheet from running a file name or a label as a formula."""
    return f"'{cell}" if cell.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r", "\n")) else cell
