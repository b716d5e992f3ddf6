"""The `mien` command. Commands import their machinery when they run, so that `--help` is quick."""

import io
import os
import sys
from typing import Annotated

import typer

from mien.commands.analyze.cli import analyze
from mien.commands.evaluate.cli import evaluate
from mien.commands.interrupts import exit_status, is_interrupt, listen_for_signals
from mien.commands.serve import serve
from mien.commands.train.cli import train
from mien.commands.watch.cli import watch
from mien.core.text import printable
from mien.errors import MienError

app = typer.Typer(
    help="Facial expression recognition in video.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(serve)
app.command()(analyze)
app.command()(watch)
app.command()(train)
app.command()(evaluate)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"mien {version('mien')}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


def main() -> None:
    # Work is spread over processes. Libraries' threads would only spin beside them, and slow every start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    # A letter that the locale lacks is then printed as an escape, as Python does on standard error.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # The server drains on these signals, with handlers of its own.
    if sys.argv[1:2] != ["serve"]:
        listen_for_signals()
    try:
        app()
    except BaseException as error:
        # A library that is interrupted may fail in any way as it cleans up.
        if is_interrupt(error):
            sys.exit(exit_status())
        if isinstance(error, MienError):
            sys.exit(printable(f"mien: {error}"))
        if isinstance(error, OSError):
            place = f"{error.filename}: " if error.filename else ""
            sys.exit(printable(f"mien: {place}{error.strerror or error}."))
        raise
