"""`mien analyze`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Exit, Option

from mien.commands.session_flags import with_flags
from mien.core.options import VideoOptions


def _file(help_text: str) -> Any:
    return Option(metavar="FILE", help=help_text)


@with_flags(VideoOptions, leave_out=("model", "ttl_s"))
def analyze(
    options: VideoOptions,
    paths: Annotated[
        list[Path] | None, Argument(metavar="FILE_OR_FOLDER", help="Images, videos, or folders of them.")
    ] = None,
    design: Annotated[
        Path | None,
        _file("In place of the inputs, a CSV: path, participant, condition, start_ms, end_ms and more."),
    ] = None,
    baseline_from: Annotated[Path | None, _file("A picture or a short video of the person at rest.")] = None,
    model: Annotated[
        str, Option(metavar="NAME_OR_FOLDER", help="default, lbp, daf or a trained folder.")
    ] = "default",
    server: Annotated[
        str | None, Option(metavar="URL", help="Have this deployment analyse, with the key in MIEN_API_KEY.")
    ] = None,
    jobs: Annotated[
        int | None, Option(min=1, metavar="N", help="Inputs at a time: one a core, or 8 with --server.")
    ] = None,
    sequence: Annotated[
        bool, Option("--sequence", help="Take each folder's images as one sequence.")
    ] = False,
    cropped: Annotated[bool, Option("--cropped", help="Each still is one face already.")] = False,
    json: Annotated[bool, Option("--json", help="Print a line of JSON for each input.")] = False,
    csv: Annotated[Path | None, _file("Write a row for each frame and face.")] = None,
    summary: Annotated[Path | None, _file("Write a row for each input or design row, and face.")] = None,
    episodes: Annotated[Path | None, _file("Write a row for each episode and gesture.")] = None,
    report: Annotated[Path | None, Option(metavar="FOLDER", help="Write one page on the whole run.")] = None,
    report_faces: Annotated[
        bool, Option("--report-faces", help="Show in the report whose face was followed.")
    ] = False,
    plot: Annotated[
        Path | None, Option(help="Plot each label over time; for several inputs, a folder.")
    ] = None,
    annotate: Annotated[
        Path | None, Option(help="Draw boxes and labels; for several inputs, a folder.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace outputs that exist.")] = False,
) -> None:
    """Analyse images and videos, or a whole study. Exits with 1 if any input failed."""
    if bool(paths) == bool(design):
        raise BadParameter("Name either files and folders, or --design FILE.")
    from mien.commands.analyze.plan import AnalyzeRequest
    from mien.commands.analyze.run import run

    request = AnalyzeRequest(
        paths=paths or [],
        design=design,
        model=model,
        server=server,
        jobs=jobs,
        options=options,
        baseline_from=baseline_from,
        sequence=sequence,
        cropped=cropped,
        json=json,
        csv=csv,
        summary=summary,
        episodes=episodes,
        report=report,
        report_faces=report_faces,
        plot=plot,
        annotate=annotate,
        force=force,
    )
    if run(request):
        raise Exit(1)
