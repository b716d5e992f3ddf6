"""Results as spreadsheet rows."""

from collections.abc import Iterator

from mien.output.csv_text import Cell
from mien.results import Summary

Row = list[Cell]


def summary_header(labels: tuple[str, ...]) -> Row:
    times = [f"{label}_ms" for label in labels]
    return ["file", "face_id", "verdict", "confidence", "share", "episodes", *times]


def summary_rows(file: str, summary: Summary) -> Iterator[Row]:
    for face in summary.faces:
        verdict = face.verdict
        row: Row = [file, face.id, verdict.label, verdict.confidence, verdict.share]
        yield [*row, len(face.episodes), *face.time_ms.values()]
