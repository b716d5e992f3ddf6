"""The `mien` command. Commands import their machinery when they run, so that `--help` is quick."""

import os
import sys

import typer

from mien.cli.analyze import analyze
from mien.cli.evaluate import evaluate
from mien.cli.serve import serve
from mien.cli.train import train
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
app.command()(train)
app.command()(evaluate)


def main() -> None:
    # Work is spread over processes. BLAS threads would only spin beside them, and slow every start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        app()
    except (MienError, OSError) as error:
        sys.exit(f"mien: {error}")
