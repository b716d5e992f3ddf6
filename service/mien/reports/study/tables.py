"""The headers and rows of the three tables of `mien analyze`. docs/columns.md defines each column."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass, fields

from mien.columns import Cell, Column, distinct, measures
from mien.core.labels import NEUTRAL
from mien.core.results import Verdict
from mien.reports.csv_text import LINE_END, csv_line
from mien.reports.study.design import DesignRow, cells_outside_windows
from mien.reports.study.episodes import Occurrence
from mien.reports.study.windows import WindowFinder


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
    """The columns for one model and one choice of options. `design` is the design's headings, if any."""

    labels: Sequence[str]
    columns: Sequence[Column]
    gestures: Sequence[str] = ()

    @property
    def expressions(self) -> list[str]:
        return [label for label in self.labels if label != NEUTRAL]

    def frame_header(self, design: Sequence[str] = ()) -> list[str]:
        return _with_design((column.name for column in self.columns), design)

    def summary_header(self, design: Sequence[str] = ()) -> list[str]:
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
        return _with_design([*own, "error"] if design else own, design)

    def episode_header(self, design: Sequence[str] = ()) -> list[str]:
        return _with_design(["file", *(field.name for field in fields(Occurrence))], design)

    def failure_line(self, file: str, error: str, row: DesignRow) -> str:
        """The summary's row for a design row that has no results."""
        empty: list[Cell] = [None] * (len(self.summary_header()) - 1)
        return csv_line([file, *empty, error, *row.cells])


def summary_line(file: str, face: FaceInWindow, row: DesignRow | None) -> str:
    verdict = astuple(face.verdict) if face.verdict else (None, None, None)
    no_error_and_design = (None, *row.cells) if row else ()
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
            *no_error_and_design,
        ]
    )


def frame_lines(frames: Iterable[tuple[float, str]], rows: Sequence[DesignRow]) -> Iterator[str]:
    """`frames` has each row's time and own cells. A row is repeated for each design row that holds it."""
    finder, endings = WindowFinder([row.window for row in rows]), [f",{csv_line(row.cells)}" for row in rows]
    outside = [f",{csv_line(cells_outside_windows(rows))}" if rows else LINE_END]
    for timestamp_ms, own in frames:
        for ending in [endings[index] for index in finder.at(timestamp_ms)] or outside:
            yield own + ending


def episode_lines(file: str, occurrences: Iterable[Occurrence], rows: Sequence[DesignRow]) -> Iterator[str]:
    """An episode is not cut, and is repeated for each design row whose window it reaches into."""
    outside = [cells_outside_windows(rows) if rows else ()]
    for each in occurrences:
        reached = [row.cells for row in rows if row.window.overlaps(each.start_ms, each.end_ms)]
        yield from (csv_line([file, *astuple(each), *cells]) for cells in reached or outside)


def _with_design(own: Iterable[str], design: Sequence[str]) -> list[str]:
    return distinct([*((name, "total") for name in own), *((name, "design") for name in design)])
