"""The headers and rows of the three tables of `mien analyze`. docs/columns.md defines each column."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass, fields

from mien.columns import Cell, Column, RowReader, distinct, measures, table_ms
from mien.core.labels import NEUTRAL
from mien.core.results import FrameResult, Verdict
from mien.reports.csv_text import LINE_END, csv_cells, csv_line
from mien.reports.study.design import cells_outside_windows
from mien.reports.study.episodes import Occurrence
from mien.reports.study.windows import Window, WindowFinder


@dataclass(frozen=True)
class FaceInWindow:
    """A row of the summary: one face, or all the tracks pooled, or no face."""

    face_id: int | None
    verdict: Verdict | None
    episodes: int
    time_ms: Sequence[float]
    duration_ms: float
    tracked_share: float
    onset_ms: float | None
    frame_count: int
    picture_ids: Sequence[int]
    means: Sequence[float | None]
    readable_share: float | None
    speaking_share: float | None
    on_screen_share: float | None
    blinks_per_min: float | None
    head_degrees_per_s: float | None
    counts: Sequence[int]
    """The episodes of each expression."""
    gestures: Sequence[tuple[int, float]]
    """The count of each, and its milliseconds."""
    doubts: Sequence[str]

    @property
    def label(self) -> str | None:
        return self.verdict.label if self.verdict else None


@dataclass(frozen=True)
class Tables:
    labels: Sequence[str]
    columns: Sequence[Column]
    gestures: Sequence[str] = ()
    design_headings: Sequence[str] = ()

    @property
    def expressions(self) -> list[str]:
        return [label for label in self.labels if label != NEUTRAL]

    def frame_header(self) -> list[str]:
        return self._with_design(column.name for column in self.columns)

    def summary_header(self) -> list[str]:
        own = [
            *("file", "face_id", "verdict", "confidence", "share", "episodes"),
            *(f"{label}_ms" for label in self.labels),
            *("duration_ms", "tracked_share", "onset_ms", "frame_count", "picture_ids"),
            *(f"mean_{column.name}" for column in measures(self.columns)),
            *("readable_share", "speaking_share", "on_screen_share", "blinks_per_min", "head_degrees_per_s"),
            *(f"{label}_count" for label in self.expressions),
            *(f"gesture_{name}_{total}" for name in self.gestures for total in ("count", "ms")),
            "doubts",
        ]
        return self._with_design([*own, "error"] if self.design_headings else own)

    def episode_header(self) -> list[str]:
        return self._with_design(["file", *(field.name for field in fields(Occurrence))])

    def summary_line(self, file: str, window: Window, face: FaceInWindow) -> str:
        verdict = astuple(face.verdict) if face.verdict else (None, None, None)
        no_error = [None] if self.design_headings else []
        return csv_line(
            [
                *(file, face.face_id, *verdict[:3], face.episodes, *face.time_ms),
                *(face.duration_ms, face.tracked_share, face.onset_ms, face.frame_count),
                " ".join(map(str, face.picture_ids)),
                *face.means,
                *(face.readable_share, face.speaking_share, face.on_screen_share),
                *(face.blinks_per_min, face.head_degrees_per_s, *face.counts),
                *(total for totals in face.gestures for total in totals),
                " ".join(face.doubts),
                *no_error,
                *window.cells,
            ]
        )

    def failure_line(self, file: str, window: Window, error: str) -> str:
        """A design row keeps its place in the summary even if it has no results."""
        own: list[Cell] = [None] * self.summary_header().index("error")
        return csv_line([file, *own[1:], error, *window.cells])

    def _with_design(self, own: Iterable[str]) -> list[str]:
        return distinct(
            [*((name, "total") for name in own), *((name, "design") for name in self.design_headings)]
        )


class FrameLines:
    """A recording's part of the frame table. A frame that two windows hold has its rows once for each."""

    def __init__(self, tables: Tables, file: str, windows: Sequence[Window]) -> None:
        self._reader, self._file, self._finder = RowReader(tables.columns), file, WindowFinder(windows)
        self._endings = {window.row: _ending(window.cells) for window in windows}
        self._outside = [_ending(cells_outside_windows(windows))]

    def of(self, frame: FrameResult) -> list[str]:
        endings = [self._endings[window.row] for window in self._finder.at(table_ms(frame.timestamp_ms))]
        rows = map(csv_cells, self._reader.rows(self._file, frame))
        return [row + ending for row in rows for ending in endings or self._outside]


def episode_lines(file: str, windows: Sequence[Window], occurrences: Iterable[Occurrence]) -> Iterator[str]:
    """Each is whole, and stands once for each window that it reaches into."""
    outside = [cells_outside_windows(windows)]
    for occurrence in occurrences:
        reached = [each.cells for each in windows if each.overlaps(occurrence.start_ms, occurrence.end_ms)]
        yield from (csv_line([file, *astuple(occurrence), *cells]) for cells in reached or outside)


def _ending(cells: Sequence[Cell]) -> str:
    return f",{csv_line(cells)}" if cells else LINE_END
