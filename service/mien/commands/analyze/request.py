"""What `mien analyze` was asked to do."""

from dataclasses import dataclass
from pathlib import Path

from mien.core.options import VideoOptions


@dataclass(frozen=True, kw_only=True)
class Request:
    """Each field is the flag of that name."""

    paths: list[Path]
    design: Path | None
    model: str
    server: str | None
    jobs: int | None
    options: VideoOptions
    baseline_from: Path | None
    sequence: bool
    cropped: bool
    json: bool
    csv: Path | None
    summary: Path | None
    episodes: Path | None
    report: Path | None
    report_faces: bool
    plot: Path | None
    annotate: Path | None
    force: bool

    @property
    def report_page(self) -> Path | None:
        if self.report is None or (self.report.suffix == ".html" and not self.report.is_dir()):
            return self.report
        return self.report / "index.html"
