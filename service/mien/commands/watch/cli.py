"""`mien watch`."""

from typing import Annotated

from typer import Argument, Exit, Option

from mien.commands.session_flags import with_flags
from mien.commands.watch.options import WatchChoices


@with_flags(WatchChoices, leave_out=("fps", "points"))
def watch(
    options: WatchChoices,
    sources: Annotated[
        list[str],
        Argument(
            metavar="SOURCE",
            envvar="MIEN_WATCH_SOURCES",
            help="A webcam's number, an rtsp:// or http(s):// stream, or a video file. NAME=SOURCE names it.",
        ),
    ],
    webhook: Annotated[
        str | None,
        Option(
            metavar="URL",
            envvar="MIEN_WEBHOOK_URL",
            help="Post each event here, signed if MIEN_WEBHOOK_SECRET is set.",
        ),
    ] = None,
    server: Annotated[
        str | None, Option(metavar="URL", help="Analyse on this mien server, with the key in MIEN_API_KEY.")
    ] = None,
    model: Annotated[
        str, Option(metavar="NAME_OR_FOLDER", help="default, lbp, daf, a trained folder or a server's model.")
    ] = "default",
    json: Annotated[bool, Option("--json", help="Print a line of JSON for each event.")] = False,
) -> None:
    """Watch cameras, and report faces, expressions and gestures as they start and end."""
    from mien.commands.watch.run import WatchRequest, run

    if not run(
        WatchRequest(sources=sources, options=options, model=model, server=server, webhook=webhook, json=json)
    ):
        raise Exit(1)
