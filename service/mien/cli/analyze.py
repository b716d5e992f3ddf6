"""`mien analyze`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option


def analyze(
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
    max_faces: Annotated[int | None, Option(help="Follow at most this many faces.  [default: all]")] = None,
    fps: Annotated[float, Option(help="The frame rate of a --sequence.")] = 30,
    sample_fps: Annotated[float | None, Option(help="Analyse at most this many frames a second.")] = None,
    baseline: Annotated[Literal["auto", "off"], Option(help="Look for each person's resting face.")] = "auto",
    min_episode_ms: Annotated[
        float | None, Option(help="Ignore shorter expressions.  [default: 200]")
    ] = None,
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
    from mien.options import VideoOptions, checked

    flags = {
        "max_faces": max_faces,
        "fps": fps,
        "sample_fps": sample_fps,
        "baseline": baseline,
        "min_episode_ms": min_episode_ms,
    }
    options = checked(VideoOptions, {name: value for name, value in flags.items() if value is not None})
    if run(Request(paths, model, options, sequence, cropped, json, csv, summary, plot, annotate, force)):
        raise Exit(1)
