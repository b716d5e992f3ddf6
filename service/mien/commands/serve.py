"""`mien serve`."""

from typing import Annotated

from typer import Option


def serve(
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535)] = 8000,
    workers: Annotated[int, Option(min=1, help="Processes; more than one needs MIEN_REDIS_URL.")] = 1,
) -> None:
    """Serve the API and the live page. Other settings are MIEN_* environment variables."""
    from mien.serving.processes.run import run

    run(host, port, workers)
