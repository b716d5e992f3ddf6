"""`mien analyze`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from mien.cli.session_flags import with_flags
from mien.options import VideoOptions


@with_flags(VideoOptions, leave_out=("model", "ttl_s"))
def analyze(
    options: VideoOptions,
    paths: Annotated[
        list[Path], Argument(metavar="FILE_OR_FOLDER...", help="Images, videos, or folders of them.")
    ],
    model: Annotated[
        str, Option(metavar="NAME_OR_FOLDER", help="default, lbp, daf or a trained folder.")
    ] = "default",
    sequence: Annotated[
        bool, Option("--sequence", help="Take each folder's images as one sequence.")
    ] = False,
    cropped: Annotated[bool, Option("--cropped", help="Each still is one face already.")] = False,
    json: Annotated[bool, Option("--json", help="Print a line of JSON for each input.")] = False,
    csv: Annotated[
        Path | None, Option(metavar="FILE", help="Write a row for each file, frame and face.")
    ] = None,
    summary: Annotated[
        Path | None, Option(metavar="FILE", help="Write a row for each file and face.")
    ] = None,
    plot: Annotated[Path | None, Option(help="Plot the posterior; for several inputs, a folder.")] = None,
    annotate: Annotated[
        Path | None, Option(help="Draw boxes and labels; for several inputs, a folder.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace outputs that exist.")] = False,
) -> None:
    """Analyse images and videos, with no server. Exits with 1 if any input failed."""
    from mien.batch.run import Request, run

    if run(Request(paths, model, options, sequence, cropped, json, csv, summary, plot, annotate, force)):
        raise Exit(1)
