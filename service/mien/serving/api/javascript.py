"""Serves the JavaScript client as one module, which any site may import."""

import functools
import re
from pathlib import Path

from fastapi import APIRouter, Response

import mien
from mien import routes

_SOURCES = Path(mien.__file__).parent / "web" / "client"
_BETWEEN_FILES = re.compile(
    r"""
    ^import\ \{[^}]*\}\ from\ .*\n  # what a file takes from the others
    | ^export\ (?!\{)               # what it gives them
    | (?<=\})\ from\ "[^"]+"(?=;)   # where index.js finds what it makes public
    """,
    re.MULTILINE | re.VERBOSE,
)
_HEADERS = {"Access-Control-Allow-Origin": "*", "Cache-Control": "no-cache"}

router = APIRouter()


@router.get(routes.JAVASCRIPT_CLIENT, include_in_schema=False)
async def read_client() -> Response:
    return Response(_joined(), media_type="text/javascript", headers=_HEADERS)


@functools.cache
def _joined() -> str:
    index_first = sorted(_SOURCES.glob("*.js"), key=lambda path: (path.stem != "index", path))
    return "\n".join(_BETWEEN_FILES.sub("", path.read_text("utf-8")) for path in index_first)
