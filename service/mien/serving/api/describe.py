"""`python -m mien.serving.api.describe FOLDER` writes openapi.json and asyncapi.json there."""

import json
from pathlib import Path

import typer

from mien.serving.api import schema
from mien.serving.api.app import create_app
from mien.serving.settings import Settings


def descriptions() -> dict[str, str]:
    """Each file's text, the same whatever the environment holds."""
    app = create_app(Settings.model_construct())
    documents = {"openapi.json": app.openapi(), "asyncapi.json": schema.asyncapi(app)}
    return {name: json.dumps(document, indent=2) + "\n" for name, document in documents.items()}


def write(folder: Path) -> None:
    """Write the OpenAPI description of the routes and the AsyncAPI description of the stream."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in descriptions().items():
        (folder / name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    typer.run(write)
